"""Chat commands from other packages."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot import texts
from bot.commands import COMMANDS
from bot.commands.base import Command, CommandCall
from channels.outbox.splitting import units
from runtime.plugins import PluginGroup, PluginRefused

LONGEST_DESCRIPTION = 100  # Discord's limit


@dataclass(frozen=True, slots=True)
class PluginCommand:
    """A plug-in's chat command. `Router` calls `run`, and posts the text that it returns."""

    description: str  # for /help and the platforms' menus
    run: Callable[[CommandCall], Awaitable[str]]
    takes_words: bool = False  # Discord's menu then offers a field for the arguments


def _accept(name: str, command: object) -> PluginCommand:
    if not isinstance(command, PluginCommand):
        raise PluginRefused("it is not a PluginCommand")
    # A platform refuses the whole menu for one bad item.
    text = command.description
    if not (text.strip() and text.isprintable() and units(text) <= LONGEST_DESCRIPTION):
        raise PluginRefused(
            f"its description must be one line of 1 to {LONGEST_DESCRIPTION} characters"
        )
    return command


COMMAND_PLUGINS = PluginGroup("command", frozenset(COMMANDS), _accept)


def add_plugin_commands() -> None:
    """Not done on import, since a plug-in itself imports this package."""
    for name, command in COMMAND_PLUGINS.working.items():
        COMMANDS[name] = Command(partial(_answer, command), takes_words=command.takes_words)
        texts.COMMAND_HELP[name] = command.description


async def _answer(command: PluginCommand, call: CommandCall) -> str:
    """Run the command with a timeout, and always return a reply.

    The chat's queue waits for the command, and only a reply takes it out of the inbox.
    """
    async with asyncio.timeout(call.app.settings.tools.timeout):
        reply = await command.run(call)
    return str(reply or "").strip() or texts.COMMAND_DONE
