"""Building the configured channels. A client library is imported only if its platform is used."""

from collections.abc import Iterable

from bot.commands import menu
from bot.config.settings import Channels
from channels.base import Channel
from runtime.clock import Clock
from runtime.store.base import Store


def build_channels(
    settings: Channels, clock: Clock, store: Store, admins: Iterable[str] = ()
) -> list[Channel]:
    channels: list[Channel] = []
    if settings.telegram:
        from channels.telegram.channel import TelegramChannel

        channels.append(TelegramChannel(settings.telegram, clock, store, menu()))
    if settings.discord:
        from channels.discord.channel import DiscordChannel

        channels.append(DiscordChannel(settings.discord, clock, store, admins, menu()))
    return channels
