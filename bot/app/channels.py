"""Building the configured channels. A client library is imported only if its platform is used."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from bot.commands import menu
from bot.config.settings import Channels
from bot.texts.delivery import NOT_STORED_YET, STALE_BUTTON
from bot.texts.language import ENGLISH
from channels.base import Channel, InLanguageOf
from channels.plugins import CHANNEL_PLUGINS, build_plugin_channel
from runtime.store.base import Store
from runtime.system.clock import Clock


def build_channels(
    settings: Channels,
    clock: Clock,
    store: Store,
    admins: Iterable[str] = (),
    *,
    language: str = ENGLISH,
    in_language_of: InLanguageOf = nullcontext,
) -> list[Channel]:
    channels: list[Channel] = []
    if settings.telegram:
        # For Telegram Passport and for httpx's command line, the library would load 13 MB more.
        with _as_if_missing("cryptography", "httpx._main"):
            from channels.telegram.channel import TelegramChannel

        channels.append(
            TelegramChannel(
                settings.telegram,
                clock,
                store,
                menu(language),
                stale_button=STALE_BUTTON,
                in_language_of=in_language_of,
            )
        )
    if settings.discord:
        from channels.discord.channel import DiscordChannel

        channels.append(
            DiscordChannel(
                settings.discord,
                clock,
                store,
                admins,
                menu(language),
                not_stored_yet=NOT_STORED_YET,
                in_language_of=in_language_of,
            )
        )
    for name, keys in settings.configured().items():
        if name in CHANNEL_PLUGINS.names:
            channels.append(build_plugin_channel(name, keys, clock, menu(language)))
    return channels


@contextmanager
def _as_if_missing(*modules: str) -> Iterator[None]:
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None fails an import
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
