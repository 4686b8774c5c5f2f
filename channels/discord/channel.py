"""The Discord channel."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence

import discord

from channels.base import MenuItem, Piece, Receive, SendLater, SendRefused, Span
from channels.discord.backfill import Backfill
from channels.discord.backlog import Backlog
from channels.discord.client import OUTAGES, Client, describe, is_refusal, retry_after
from channels.discord.cursors import Cursors
from channels.discord.gateway import Gateway
from channels.discord.logins import UNPACED, USUAL, Logins
from channels.files import plain_name
from channels.markdown import for_discord
from channels.pacing import Pacer, Rate
from channels.settings import DiscordSettings
from channels.split import first_piece, split_text
from runtime.clock import Clock
from runtime.messages import Button, File
from runtime.store.base import Store

MOST_PEOPLE = 100  # Discord takes a bot that opens direct chats in bulk for a spammer
_LIMIT = 2000
_SESSION_ID = re.compile(r"discord:(@?)([0-9]{1,20})")  # with "@", a person
# Discord allows about five messages in five seconds in a channel, and 50 requests a second in all.
_CHANNEL = Rate(interval=1, burst=5)
_OVERALL = Rate(interval=1 / 40, burst=10)
_OPENING = 0  # opening direct chats is paced as if it were a channel


class DiscordChannel:
    name = "discord"

    def __init__(
        self,
        settings: DiscordSettings,
        clock: Clock,
        store: Store,
        admins: Iterable[str] = (),
        menu: Sequence[MenuItem] = (),
    ) -> None:
        self._settings = settings
        logins = Logins(USUAL if settings.rate_limit else UNPACED, store, clock)
        self._gateway = Gateway(settings.gateway_url, logins, clock)
        self._cursors = Cursors(store, clock)
        self._backlog = Backlog(self._cursors, clock)
        self._backfill = Backfill(
            _people(settings, admins), self._open_direct, self._cursors, self._backlog, clock
        )
        self._pacer = Pacer(clock, _OVERALL) if settings.rate_limit else None
        self._client: Client | None = None
        self._login = asyncio.Lock()

    @property
    def problem(self) -> str | None:
        return self._gateway.problem or self._backlog.problem or self._backfill.problem

    def owns(self, session_id: str) -> bool:
        return session_id.startswith(f"{self.name}:")

    async def run(self, receive: Receive) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._backlog.deliver(receive))
                tasks.create_task(self._backfill.run())
                tasks.create_task(self._cursors.keep_saved())
                tasks.create_task(self._gateway.run(self._prepared))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None  # callers look for a plain `StartError`
        finally:
            await self._backlog.flush(receive)

    def split(self, text: str) -> list[str]:
        return split_text(text, _LIMIT)

    def render(self, markdown: str) -> list[Piece]:
        return for_discord(markdown)

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
    ) -> None:
        await self._deliver(session_id, lambda place: place.send(text, nonce=key, silent=silent))

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        upload = discord.File(io.BytesIO(file.data), plain_name(file.name))
        text = first_piece(caption, _LIMIT)
        await self._deliver(session_id, lambda place: place.send(text, file=upload, nonce=key))

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    async def _deliver(
        self, session_id: str, post: Callable[[discord.PartialMessageable], Awaitable[object]]
    ) -> None:
        address = _SESSION_ID.fullmatch(session_id)
        if address is None:
            raise SendRefused(f"{session_id} is not the id of a Discord channel")
        try:
            client = await self._logged_in()
        except (discord.LoginFailure, *OUTAGES) as error:
            raise SendLater(f"cannot log in ({describe(error)})", retry_after(error)) from error
        try:
            channel = await self._open_direct(int(address[2])) if address[1] else int(address[2])
            if self._pacer:
                await self._pacer.wait(channel, _CHANNEL)
            await post(client.get_partial_messageable(channel))
        except OUTAGES as error:
            if is_refusal(error):
                raise SendRefused(describe(error)) from error
            raise SendLater(describe(error), retry_after(error)) from error

    async def _logged_in(self) -> Client:
        """Sends need a login but no gateway, so whichever comes first logs in."""
        async with self._login:
            if self._client is None:
                client = Client(self._gateway.connected, self._backfill)
                await client.sign_in(self._settings)
                self._client = client
            return self._client

    async def _prepared(self) -> Client:
        client = await self._logged_in()
        await self._cursors.load(client.own_id)
        return client

    async def _open_direct(self, person: int) -> int:
        client = await self._logged_in()
        if self._pacer:
            await self._pacer.wait(_OPENING, _CHANNEL)
        return (await client.create_dm(discord.Object(person))).id


def _people(settings: DiscordSettings, admins: Iterable[str]) -> list[int]:
    """Whose direct chats to look in, even if they have never written."""
    ids = [admin.removeprefix("discord:") for admin in sorted(admins)] + sorted(settings.allow_from)
    return [int(person) for person in dict.fromkeys(ids) if person.isdecimal()][:MOST_PEOPLE]
