"""The Discord channel."""

import asyncio
import io
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import discord
from discord.http import Route

from channels.base import (
    ChatUnreachable,
    FetchFailed,
    InLanguageOf,
    MenuItem,
    Piece,
    Receive,
    SendFailed,
    SendLater,
    SendRefused,
    Span,
)
from channels.discord.attachments import download
from channels.discord.backfill import Backfill
from channels.discord.backlog import Backlog
from channels.discord.client import (
    NO_EMBEDS,
    NO_PINGS,
    OUTAGES,
    SILENT,
    Client,
    describe,
    is_refusal,
    retry_after,
)
from channels.discord.cursors import Cursors
from channels.discord.gateway import GatewayConnection
from channels.discord.incoming import read_message
from channels.discord.interactions import acknowledge, components, read_interaction
from channels.discord.logins import UNPACED, USUAL, LoginLimiter
from channels.discord.membership import look_up
from channels.discord.menu import register
from channels.files import plain_name
from channels.markdown import for_discord, literal_for_discord, mentions
from channels.membership import Membership
from channels.outbox.pacing import Pacer, Rate
from channels.settings import DiscordSettings
from runtime.address import Address, PersonId
from runtime.messages import Attachment, Button, File, Mention
from runtime.store.base import Store
from runtime.system.clock import Clock
from runtime.system.workers import KeyedWorkers

MOST_PEOPLE = 100  # Discord takes a bot that opens direct chats in bulk for a spammer
_SESSION_ID = re.compile(r"discord:(@?)([0-9]{1,20})")  # with "@", a person
# Discord allows about five messages in five seconds in a channel, and 50 requests a second in all.
_CHANNEL_RATE = Rate(interval=1, burst=5)
_OVERALL_RATE = Rate(interval=1 / 40, burst=10)
_OPEN_DM_BUCKET = 0  # the pacer's id for requests that open a direct chat
_MESSAGES = "/channels/{channel_id}/messages"
_MESSAGE = _MESSAGES + "/{id}"
_WAIT_FOR_STORE = 2.0  # of the three seconds that Discord allows for an interaction's receipt
_UNKNOWN_MESSAGE = 10008
_UNREACHABLE_CODES = (10003, 50001, 50007)  # unknown channel, no access, blocked by the person


class DiscordChannel:
    """The `Channel` for Discord. It owns the client, the gateway connection and the backfill."""

    name = "discord"

    def __init__(
        self,
        settings: DiscordSettings,
        clock: Clock,
        store: Store,
        admins: Iterable[str] = (),
        menu: Sequence[MenuItem] = (),
        *,
        not_stored_yet: str = "",
        in_language_of: InLanguageOf = nullcontext,
    ) -> None:
        """`not_stored_yet` is the receipt for an interaction that the store is slow to take."""
        self._settings = settings
        self._store = store
        self._menu = menu
        self._not_stored_yet = not_stored_yet
        self._in_language_of = in_language_of
        logins = LoginLimiter(USUAL if settings.rate_limit else UNPACED, store, clock)
        self._gateway = GatewayConnection(settings.gateway_url, logins, clock)
        self._cursors = Cursors(store, clock)
        self._backlog = Backlog(self._cursors, clock)
        self._backfill = Backfill(
            _people(settings, admins), self._open_direct, self._cursors, self._backlog, clock
        )
        self._pacer = Pacer(clock, _OVERALL_RATE, enabled=settings.rate_limit)
        self._client: Client | None = None
        self._login = asyncio.Lock()
        self._background: KeyedWorkers[Callable[[], Awaitable[None]]] = KeyedWorkers(
            lambda call: call()
        )

    @property
    def problem(self) -> str | None:
        return self._gateway.problem or self._backlog.problem or self._backfill.problem

    @property
    def bot_name(self) -> str:
        return self._client.user.display_name if self._client and self._client.user else ""

    def owns(self, session_id: str) -> bool:
        return Address.parse(session_id).platform == self.name

    async def run(self, receive: Receive) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._backlog.deliver(receive))
                tasks.create_task(self._backfill.run())
                tasks.create_task(self._cursors.keep_saved())
                tasks.create_task(self._gateway.run(self._ready_client))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None  # callers look for a plain `StartError`
        finally:
            await self._backlog.flush(receive)

    def split(self, text: str) -> list[str]:
        return literal_for_discord(text)

    def render(self, markdown: str) -> list[Piece]:
        return for_discord(markdown)

    def render_for(self, mention: Mention, text: str, markdown: bool) -> list[Piece]:
        return mentions.for_discord(mention, text, markdown)

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
        reply_to: str = "",
    ) -> None:
        # Not the library's `send`, which wants buttons as a view that it keeps in memory.
        body = _new_message(text, key, SILENT if silent else 0)
        body["components"] = components(buttons)
        if users := [span.user for span in spans if span.user]:
            body["allowed_mentions"] = {"parse": [], "users": users}
        if reply_to:
            body["message_reference"] = {"message_id": reply_to, "fail_if_not_exists": False}
        async with self._connection_for(session_id) as (client, channel):
            await self._pacer.wait(channel, _CHANNEL_RATE)
            await client.http.request(Route("POST", _MESSAGES, channel_id=channel), json=body)

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        upload = discord.File(io.BytesIO(file.data), plain_name(file.name))
        text = "".join(self.split(caption)[:1])
        async with self._connection_for(session_id) as (client, channel):
            await self._pacer.wait(channel, _CHANNEL_RATE)
            await client.get_partial_messageable(channel).send(text, file=upload, nonce=key)

    async def show_typing(self, session_id: str) -> None:
        async with self._connection_for(session_id) as (client, channel):
            if self._pacer.spare(_side_bucket(channel), _CHANNEL_RATE):
                await client.unqueued(Route("POST", "/channels/{id}/typing", id=channel))

    def has_room_for_preview(self, session_id: str) -> bool:
        address = _SESSION_ID.fullmatch(session_id)
        return self._pacer.has_spare(int(address[2]) if address else 0, _CHANNEL_RATE)

    async def preview(
        self, session_id: str, piece: Piece, handle: str, *, lasting: bool = False
    ) -> str | None:
        async with self._connection_for(session_id) as (client, channel):
            if not self._pacer.spare(channel, _CHANNEL_RATE):
                return None
            if handle:
                route = Route("PATCH", _MESSAGE, channel_id=channel, id=handle)
                body = {"content": piece.text} | NO_PINGS
            else:
                route = Route("POST", _MESSAGES, channel_id=channel)
                flags = SILENT | NO_EMBEDS  # half a link must not unfurl
                body = _new_message(piece.text, secrets.token_hex(12), flags)
            return str((await client.unqueued(route, body))["id"])

    async def withdraw(self, session_id: str, handle: str) -> None:
        async with self._connection_for(session_id) as (client, channel):
            await self._pacer.wait(_side_bucket(channel), _CHANNEL_RATE)
            try:
                await client.unqueued(Route("DELETE", _MESSAGE, channel_id=channel, id=handle))
            except discord.HTTPException as error:
                if error.code != _UNKNOWN_MESSAGE:
                    raise

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        try:
            client = await self._logged_in()
        except (discord.LoginFailure, *OUTAGES) as error:
            raise FetchFailed(f"cannot log in ({describe(error)})") from error
        return await download(client, attachment, limit)

    async def membership(self, session_id: str, person: str) -> Membership:
        async with self._connection_for(session_id) as (client, channel):
            return await look_up(client, channel, int(PersonId.parse(person).user))

    async def close(self) -> None:
        await self._background.close()
        if self._client is not None:
            await self._client.close()

    def _connected(self) -> None:
        self._gateway.connected()
        if self._menu and self._client:
            self._background.submit(
                "menu", partial(register, self._menu, self._client, self._store)
            )

    def _interacted(self, client: Client, raw: Any) -> None:
        incoming, stored = read_interaction(client, raw), asyncio.Event()
        # An interaction that is not queued is not acknowledged, so Discord tells its sender that it
        # failed.
        if incoming and self._backfill.add_aside(client, incoming, int(raw["id"]), stored=stored):
            self._background.submit(
                incoming.message.key, partial(self._confirm, client, raw, stored)
            )

    async def _confirm(self, client: Client, raw: Any, stored: asyncio.Event) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(stored.wait(), _WAIT_FOR_STORE)
        with self._in_language_of(f"discord:{raw['channel_id']}"):
            warning = "" if stored.is_set() else str(self._not_stored_yet)
        await acknowledge(client, raw, warning=warning)

    @asynccontextmanager
    async def _connection_for(self, session_id: str) -> AsyncIterator[tuple[Client, int]]:
        """Yield the client and the channel's id. Errors become `SendLater` or `SendRefused`."""
        address = _SESSION_ID.fullmatch(session_id)
        if address is None:
            raise SendRefused(f"{session_id} is not the id of a Discord channel")
        try:
            client = await self._logged_in()
        except (discord.LoginFailure, *OUTAGES) as error:
            raise SendLater(f"cannot log in ({describe(error)})", retry_after(error)) from error
        try:
            number = int(address[2])
            yield client, await self._open_direct(number) if address[1] else number
        except OUTAGES as error:
            raise _as_send_error(error) from error

    async def _logged_in(self) -> Client:
        """Sends need a login but no gateway, so whichever comes first logs in."""
        async with self._login:
            if self._client is None:
                client = Client(
                    self._connected,
                    self._backfill,
                    self._interacted,
                    self._settings.proxy,
                    read=read_message,
                )
                await client.sign_in(self._settings)
                self._client = client
            return self._client

    async def _ready_client(self) -> Client:
        client = await self._logged_in()
        await self._cursors.load(client.own_id)
        return client

    async def _open_direct(self, person: int) -> int:
        client = await self._logged_in()
        await self._pacer.wait(_OPEN_DM_BUCKET, _CHANNEL_RATE)
        return (await client.create_dm(discord.Object(person))).id


def _as_send_error(error: Exception) -> SendLater | SendRefused:
    reason, answer = describe(error), error if isinstance(error, discord.HTTPException) else None
    if answer and is_refusal(answer):
        return ChatUnreachable(reason) if answer.code in _UNREACHABLE_CODES else SendRefused(reason)
    if isinstance(error, discord.RateLimited) or (answer and answer.status in (401, 429)):
        return SendLater(reason, retry_after(error))
    return SendFailed(reason, retry_after(error))


def _new_message(text: str, nonce: str, flags: int) -> dict[str, Any]:
    """Discord drops a second message with the same nonce, so it is safe to repeat."""
    return {"content": text, "nonce": nonce, "enforce_nonce": True, "flags": flags} | NO_PINGS


def _side_bucket(channel: int) -> int:
    """A second id for the pacer, since Discord counts typing and deleting apart from messages."""
    return -channel


def _people(settings: DiscordSettings, admins: Iterable[str]) -> list[int]:
    """The people whose direct chats are backfilled, even if they have never written."""
    ours = [who.user for who in map(PersonId.parse, sorted(admins)) if who.platform == "discord"]
    ids = ours + sorted(settings.allow_from)
    return [int(person) for person in dict.fromkeys(ids) if person.isdecimal()][:MOST_PEOPLE]
