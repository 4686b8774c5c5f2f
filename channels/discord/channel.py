"""The Discord channel."""

import asyncio
import io
import re
from collections.abc import Awaitable, Callable

import discord

from channels.base import Receive, SendLater, SendRefused
from channels.discord.backlog import Backlog
from channels.discord.client import OUTAGES, Client, describe, retry_after
from channels.discord.gateway import Gateway
from channels.discord.incoming import read_message
from channels.files import plain_name
from channels.pacing import Pacer, Rate
from channels.settings import DiscordSettings
from channels.split import first_piece, split_text
from runtime.clock import Clock
from runtime.messages import File

_LIMIT = 2000
_SESSION_ID = re.compile(r"discord:([0-9]{1,20})")
# Discord allows about five messages in five seconds in a channel, and 50 requests a second in all.
_CHANNEL = Rate(interval=1, burst=5)
_OVERALL = Rate(interval=1 / 40, burst=10)


class DiscordChannel:
    name = "discord"

    def __init__(self, settings: DiscordSettings, clock: Clock) -> None:
        self._settings = settings
        self._gateway = Gateway(settings.gateway_url, clock)
        self._backlog = Backlog(clock)
        self._pacer = Pacer(clock, _OVERALL) if settings.rate_limit else None
        self._client: Client | None = None
        self._login = asyncio.Lock()

    @property
    def problem(self) -> str | None:
        return self._gateway.problem

    def owns(self, session_id: str) -> bool:
        return session_id.startswith(f"{self.name}:")

    async def run(self, receive: Receive) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._backlog.deliver(receive))
                tasks.create_task(self._gateway.run(self._logged_in))
        except ExceptionGroup as failed:
            raise failed.exceptions[0] from None  # callers look for a plain `StartError`
        finally:
            await self._backlog.flush(receive)

    def split(self, text: str) -> list[str]:
        return split_text(text, _LIMIT)

    async def send(self, session_id: str, text: str, *, silent: bool, key: str) -> None:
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
        channel = int(address[1])
        try:
            client = await self._logged_in()
        except (discord.LoginFailure, *OUTAGES) as error:
            raise SendLater(f"cannot log in ({describe(error)})", retry_after(error)) from error
        if self._pacer:
            await self._pacer.wait(channel, _CHANNEL)
        try:
            await post(client.get_partial_messageable(channel))
        except OUTAGES as error:
            if _is_refusal(error):
                raise SendRefused(describe(error)) from error
            raise SendLater(describe(error), retry_after(error)) from error

    async def _logged_in(self) -> Client:
        """Sends need a login but no gateway, so whichever comes first logs in."""
        async with self._login:
            if self._client is None:
                client = Client(self._gateway.connected, self._take)
                await client.sign_in(self._settings)
                self._client = client
            return self._client

    def _take(self, message: discord.Message) -> None:
        me = self._client.user if self._client else None
        if me and (incoming := read_message(message, me.id)):
            self._backlog.add(incoming)


def _is_refusal(error: Exception) -> bool:
    # Discord's own refusals carry an error code. A proxy's 403 or 404 page has none.
    # A 413 is final whoever sends it.
    return (
        isinstance(error, discord.HTTPException)
        and (error.code != 0 or error.status == 413)
        and error.status < 500
        and error.status not in (401, 429)
    )
