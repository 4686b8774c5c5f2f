"""discord.py's client, set up to cache little, ping nobody and report events in order."""

import logging
import re
from collections.abc import Callable
from typing import Any, Protocol

import aiohttp
import discord
from discord.http import Route, json_or_text
from pydantic import SecretStr

from channels.salvage import salvaged
from channels.settings import DiscordSettings
from runtime.system.proxy import connector

log = logging.getLogger(__name__)

# The library has no error of its own for a payload of the wrong shape, such as a proxy's web page.
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)
OUTAGES = (OSError, aiohttp.ClientError, discord.HTTPException, discord.RateLimited, *UNREADABLE)
NO_PINGS: dict[str, Any] = {"allowed_mentions": {"parse": []}}
NO_EMBEDS, EPHEMERAL, SILENT = 1 << 2, 1 << 6, 1 << 12  # a message's flags
_FORWARDED = ("content", "attachments", "embeds", "sticker_items", "mentions")
_OPENING_TOO_FAST = 40003  # opening direct chats too fast: temporary, though not a 429


class Listener(Protocol):
    """What `Client` reports gateway events to, in their order. `Backfill` implements it."""

    def new_session(self, client: "Client") -> None: ...

    def server_appeared(self, client: "Client", server: discord.Guild) -> None: ...

    def said(self, client: "Client", message: discord.Message) -> None: ...

    def edited(self, client: "Client", message: discord.Message) -> None: ...


class Client(discord.Client):
    """The library's client, with its event dispatch replaced by direct calls to a `Listener`."""

    def __init__(
        self,
        on_connected: Callable[[], None],
        listener: Listener,
        on_interaction: Callable[["Client", Any], None] = lambda client, raw: None,
        proxy: SecretStr | None = None,
        *,
        read: Callable[[discord.Message, int], object] = lambda message, me: None,
    ) -> None:
        """`read` is tried on each parsed message, since the library checks no field's type."""
        # These would warn, at every start, that libraries for voice channels are missing.
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            connector=connector(proxy, limit=0),
            max_messages=None,
            guild_ready_timeout=0,  # nothing here waits for `on_ready`
            max_ratelimit_timeout=30,  # the library's minimum; the outbox does longer waits
            http_trace=_failing_sends_at_once(),
        )
        self._on_connected = on_connected
        self._listener = listener
        self._read = read
        self._connection.parsers.update(
            # The library's own event for this comes from a task, after later messages or never.
            GUILD_CREATE=self._add_server,
            MESSAGE_CREATE=self._add_message,
            MESSAGE_UPDATE=self._update_message,
            INTERACTION_CREATE=lambda raw: on_interaction(self, raw),
        )

    @property
    def own_id(self) -> int:
        return self._connection.self_id or 0

    def parse_message(self, raw: Any) -> discord.Message:
        """Parse as much of the message as possible.

        Raises `UNREADABLE` if its sender or chat is unclear.
        """
        try:
            return self._parse_whole(raw)
        except UNREADABLE as error:
            message = salvaged(_minimal_message(raw), raw, self._parse_whole)
            log.warning("Discord: read only a part of message %s: %r", message.id, error)
            return message

    def _parse_whole(self, raw: Any) -> discord.Message:
        channel, _ = self._connection._get_guild_channel(raw)
        data = _unwrapped(raw)
        message = discord.Message(state=self._connection, channel=channel, data=data)  # type: ignore[arg-type]
        self._read(message, self.own_id)
        return message

    def anonymous(self, seconds: float) -> aiohttp.ClientSession:
        """A session on the same connections, and so the same proxy, that sends no token."""
        return aiohttp.ClientSession(
            connector=self.http.connector,
            connector_owner=False,
            headers={"User-Agent": self.http.user_agent},
            timeout=aiohttp.ClientTimeout(total=seconds),
        )

    async def unqueued(self, route: Route, body: object = None) -> Any:
        """A request that bypasses the library's rate limiter, so its 429 delays no real send.

        The request is repeated at once if the connection breaks, so it must be safe to repeat.
        """
        try:
            return await self._request(route, body)
        except aiohttp.ClientConnectionError:
            return await self._request(route, body)

    async def _request(self, route: Route, body: object) -> Any:
        headers = {"Authorization": f"Bot {self.http.token}"}
        async with (
            self.anonymous(10) as http,
            http.request(route.method, route.url, json=body, headers=headers) as response,
        ):
            data = await json_or_text(response)
        if response.status == 429 and isinstance(data, dict):
            raise discord.RateLimited(float(data["retry_after"]))
        if response.status >= 300:
            raise discord.HTTPException(response, data)
        return data

    def _add_message(self, raw: Any) -> None:
        message = self.parse_message(raw)
        # The bot's own ephemeral receipts carry no server id, and would look like direct messages.
        if not message.flags.ephemeral:
            self._listener.said(self, message)

    def _update_message(self, raw: Any) -> None:
        if raw.get("edited_timestamp"):  # a pin, or a link that unfurls, does not set it
            self._listener.edited(self, self.parse_message(raw))

    def _add_server(self, raw: Any) -> None:
        self._connection.parse_guild_create(raw)
        if (server := self.get_guild(int(raw["id"]))) and not server.unavailable:
            self._listener.server_appeared(self, server)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        # The library would start a task per event, with no owner and no promise of order.
        if event == "connect":
            self._listener.new_session(self)
            self._on_connected()
        elif event == "resumed":
            self._on_connected()

    async def sign_in(self, settings: DiscordSettings) -> None:
        """Log in, or close: a failed login leaves a client that cannot be used again."""
        Route.BASE = settings.api_base_url  # the library has no setting per client
        try:
            await self.login(settings.token.get_secret_value())
        except BaseException:
            await self.close()
            raise


def _failing_sends_at_once() -> aiohttp.TraceConfig:
    """On a 5xx the library would repeat a send for 25 seconds. The outbox has its own schedule."""

    async def check(
        _session: object, _context: object, call: aiohttp.TraceRequestEndParams
    ) -> None:
        if call.response.status >= 500 and call.method == "POST" and call.url.name == "messages":
            async with call.response as response:
                raise discord.DiscordServerError(response, await json_or_text(response))

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(check)
    return trace


def _minimal_message(raw: Any) -> dict[str, Any]:
    """Who wrote a message and where, and nothing else."""
    author = {key: raw["author"][key] for key in ("id", "bot", "system") if key in raw["author"]}
    return {key: raw[key] for key in ("id", "channel_id", "guild_id", "type") if key in raw} | {
        "author": author | {"username": "", "discriminator": "0", "avatar": None},
        "content": "",
        "mentions": [],
        "mention_roles": [],
    }


def _unwrapped(raw: Any) -> Any:
    """A forward or a thread's starter has no content, so copy that of the message it wraps."""
    inner = {}
    if quoted := raw.get("referenced_message"):
        raw = raw | {"referenced_message": _unwrapped(quoted)}
        if raw["type"] == discord.MessageType.thread_starter_message.value:
            inner = raw["referenced_message"]
    if snapshots := raw.get("message_snapshots"):
        inner = snapshots[0]["message"]
    return raw | {key: inner[key] for key in _FORWARDED if key in inner}


def describe(error: Exception) -> str:
    """One short line, even if the error holds a proxy's whole web page."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:200].rstrip(": ")


def is_refusal(error: Exception) -> bool:
    # Discord's own refusals carry an error code. A proxy's 403 or 404 page has none.
    # A 413 is final whoever sends it.
    return (
        isinstance(error, discord.HTTPException)
        and (error.code not in (0, _OPENING_TOO_FAST) or error.status == 413)
        and error.status < 500
        and error.status not in (401, 429)
    )


def retry_after(error: Exception) -> float | None:
    if isinstance(error, discord.RateLimited):
        return error.retry_after
    if isinstance(error, discord.HTTPException):
        header = error.response.headers.get("Retry-After", "")
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
            return float(header)
    return None
