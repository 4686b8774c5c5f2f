"""Loading all plug-ins at the start, so that a broken one is named before anyone needs it."""

import logging
from typing import Any

from bot.commands.plugins import COMMAND_PLUGINS, add_plugin_commands
from channels.plugins import CHANNEL_PLUGINS
from runtime.plugins import Plugin
from runtime.providers.plugins import PROVIDER_PLUGINS
from runtime.tools.plugins import TOOL_PLUGINS

log = logging.getLogger(__name__)


def installed_plugins() -> list[Plugin[Any]]:
    return [*TOOL_PLUGINS.all, *COMMAND_PLUGINS.all, *PROVIDER_PLUGINS.all, *CHANNEL_PLUGINS.all]


def load_plugins() -> None:
    """Call it before the channels are built, which take the menu of commands."""
    for plugin in installed_plugins():
        log.log(logging.ERROR if plugin.fault else logging.INFO, "%s", plugin)
    add_plugin_commands()
