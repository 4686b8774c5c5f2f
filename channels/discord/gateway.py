"""Keeps the gateway connected, and resumes so that a short outage loses no message.

`Client.connect` is not used: it crashes if the very first connection fails, ends on one event
that it cannot parse, and reconnects without a pause to a server that keeps hanging up.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from channels.discord.client import OUTAGES, UNREADABLE, Client, describe, retry_after
from channels.discord.logins import LoginLimiter
from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)

_BAD_TOKEN = (
    "Discord rejected the bot's token. Use Reset Token on the Bot page of the Developer Portal, "
    "and put the new one in DISCORD_BOT_TOKEN or channels.discord.token."
)
_NO_INTENT = (
    "Discord does not let this bot read messages. Turn on Message Content Intent on the Bot page "
    "of the Developer Portal, then start again."
)
_TOO_MANY_SERVERS = "Discord wants this bot sharded, which Longthread cannot do. Use fewer servers."
_REMEDIES = {4004: _BAD_TOKEN, 4011: _TOO_MANY_SERVERS, 4014: _NO_INTENT}
_IDENTIFY_GAP = 5  # seconds that Discord wants between new sessions
_NORMAL_CLOSE, _RESUMABLE_CLOSE = 1000, 4000


class GatewayConnection:
    """The websocket's connect, resume and back-off loop, which `DiscordChannel` runs."""

    def __init__(self, url: str, logins: LoginLimiter, clock: Clock) -> None:
        self.problem: str | None = "not connected yet"
        self._url = URL(url)
        self._logins = logins
        self._booked = False  # a login counts once, however many tries fail to reach Discord
        self._clock = clock
        self._backoff = Backoff(clock)
        self._resumable: DiscordWebSocket | None = None  # the last socket, if it can be resumed

    def connected(self) -> None:
        log.info("Discord: connected")
        self.problem = None
        self._backoff.reset()

    async def run(self, logged_in: Callable[[], Awaitable[Client]]) -> None:
        try:
            while True:
                await self._step(logged_in)
        finally:
            self.problem = "stopped"

    async def _step(self, logged_in: Callable[[], Awaitable[Client]]) -> None:
        wait = 0.0
        try:
            client = await logged_in()
            if not self._resumable:
                await self._book_login(client)
            socket = await self._open(client)
            self._booked = False
            await self._listen(socket)
        except StoreError as error:
            self._report_problem(
                f"cannot connect without the store ({error}); retrying", logging.ERROR
            )
        except discord.LoginFailure:
            raise StartError(_BAD_TOKEN) from None
        except discord.ConnectionClosed as closed:
            if closed.code != _NORMAL_CLOSE:
                unknown = f"Discord refused the connection (code {closed.code}). Update discord.py."
                raise StartError(_REMEDIES.get(closed.code, unknown)) from None
            self._report_problem("the gateway hung up; reconnecting", logging.INFO)
        except ReconnectWebSocket:  # routine: Discord moves its connections every few hours
            self._report_problem("the gateway hung up; reconnecting", logging.INFO)
        except OUTAGES as error:
            self._report_problem(f"cannot connect ({describe(error)}); retrying", logging.WARNING)
            wait = retry_after(error) or 0
        await self._backoff.pause(max(wait, 0 if self._resumable else _IDENTIFY_GAP))

    async def _book_login(self, client: Client) -> None:
        while not self._booked and (wait := await self._logins.book(client.own_id)):
            self._report_problem(
                f"too many logins lately; waiting up to {wait:.0f} s, so that Discord does not "
                "reset the token. Find out why the daemon keeps restarting or reconnecting",
                logging.WARNING,
            )
            await self._clock.sleep_until(self._clock.now() + wait)
        self._booked = True

    def _report_problem(self, problem: str, level: int) -> None:
        self.problem = problem
        log.log(level, "Discord: %s", problem)

    async def _open(self, client: Client) -> DiscordWebSocket:
        last = self._resumable
        url = last.gateway if last else self._url
        if last:
            last.gateway = self._url  # for the next try, should the session's own host be gone
        async with asyncio.timeout(60):
            return await DiscordWebSocket.from_client(
                client,
                initial=True,  # or the library adds a pause of its own
                gateway=url,
                resume=last is not None,
                session=last.session_id if last else None,
                sequence=last.sequence if last else None,
            )

    async def _listen(self, socket: DiscordWebSocket) -> None:
        code = _RESUMABLE_CLOSE
        try:
            while True:
                try:
                    await socket.poll_event()
                except UNREADABLE:
                    log.exception("Discord: skipped an event that could not be read")
        except asyncio.CancelledError:
            code = _NORMAL_CLOSE  # shows the bot as offline at once
            raise
        finally:
            self._resumable = socket if socket.session_id and code != _NORMAL_CLOSE else None
            with suppress(TimeoutError):  # a dead peer never answers the close
                async with asyncio.timeout(2):
                    await socket.close(code)
