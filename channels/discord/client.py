"""discord.py's client, set up to cache little, ping nobody and report events in order."""

import re
from collections.abc import Callable
from typing import Any

import aiohttp
import discord
from discord.http import Route

from channels.settings import DiscordSettings

# The library has no error of its own for a payload of the wrong shape, such as a proxy's web page.
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)
OUTAGES = (OSError, aiohttp.ClientError, discord.HTTPException, discord.RateLimited, *UNREADABLE)


class Client(discord.Client):
    def __init__(
        self, on_connected: Callable[[], None], on_said: Callable[[discord.Message], None]
    ) -> None:
        # These would warn, at every start, that libraries for voice channels are missing.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0,  # nothing here waits for `on_ready`
            max_ratelimit_timeout=30,  # the least it takes; longer waits are the outbox's
        )
        self._on_connected = on_connected
        self._on_said = on_said

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # The library would start a task per event, with no owner and no promise of order.
        if event == "message":
            self._on_said(args[0])
        elif event in ("connect", "resumed"):
            self._on_connected()

    async def sign_in(self, settings: DiscordSettings) -> None:
        """Log in, or close: a failed login leaves a client that cannot be used again."""
        Route.BASE = settings.api_base_url  # the library has no setting per client
        try:
            await self.login(settings.token.get_secret_value())
        except BaseException:
            await self.close()
            raise


def describe(error: Exception) -> str:
    """One short line, even if the error holds a proxy's whole web page."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:200].rstrip(": ")


def retry_after(error: Exception) -> float | None:
    if isinstance(error, discord.RateLimited):
        return error.retry_after
    if isinstance(error, discord.HTTPException):
        header = error.response.headers.get("Retry-After", "")
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
            return float(header)
    return None
