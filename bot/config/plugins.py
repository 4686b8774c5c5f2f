"""The settings model with a table for each installed channel plug-in."""

from functools import cache
from typing import Any

from pydantic import create_model

from bot.config.settings import Channels, Settings
from channels.plugins import CHANNEL_PLUGINS
from channels.settings import BaseChannelSettings


@cache
def settings_model() -> type[Settings]:
    """`Settings` with a field per channel plug-in, whose table is then loaded like Telegram's."""
    if not CHANNEL_PLUGINS.names:
        return Settings
    working = CHANNEL_PLUGINS.working
    tables: dict[str, Any] = {
        name: (
            (working[name].settings_class if name in working else BaseChannelSettings) | None,
            None,
        )
        for name in CHANNEL_PLUGINS.names
    }
    channels = create_model("Channels", __base__=Channels, **tables)
    return create_model("Settings", __base__=Settings, channels=(channels, channels()))


def channels_with_token() -> list[str]:
    """The channels that require a `token`, which `<NAME>_BOT_TOKEN` may give."""
    plugins = (
        name
        for name, channel in CHANNEL_PLUGINS.working.items()
        if (token := channel.settings_class.model_fields.get("token")) and token.is_required()
    )
    return [*Channels.model_fields, *plugins]


def drop_unreadable_keys(data: dict[str, Any]) -> None:
    """Of a broken plug-in's table, keep the keys that every channel has. The rest has no model."""
    channels = data.get("channels")
    for name in set(CHANNEL_PLUGINS.names) - set(CHANNEL_PLUGINS.working):
        if isinstance(channels, dict) and isinstance(table := channels.get(name), dict):
            channels[name] = {
                k: v for k, v in table.items() if k in BaseChannelSettings.model_fields
            }
