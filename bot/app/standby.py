"""Taking turns with the other daemons on one PostgreSQL database: one leads, the rest stand by."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from bot.config.gateway import GatewaySettings
from bot.gateway import standing_by
from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.engines import connect_postgres
from runtime.store.lock import DAEMON
from runtime.system.clock import Clock

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres

log = logging.getLogger(__name__)

# Seconds of real time: the waits are for other programs.
ASK_EVERY = 0.2
RECONNECT_EVERY = 0.5


class Standby:
    """Waits for the lead, and serves /healthz meanwhile."""

    def __init__(self, url: str, gateway: GatewaySettings) -> None:
        self.has_waited = False
        self._url = url
        self._gateway = gateway
        self._has_connected = False
        self._problem: str | None = None

    @asynccontextmanager
    async def leading(self) -> AsyncIterator["Postgres"]:
        """Yield a connection that holds the daemon's lock, however long that takes.

        Raises `StartError` for a newer schema, or if the very first connection fails, since that
        is likely to be a wrong URL.
        """
        self.has_waited = self._has_connected
        async with AsyncExitStack() as waiting:
            database = await self._try_once()
            if not database:
                await waiting.enter_async_context(standing_by(self._gateway, self._health))
            while not database:
                await asyncio.sleep(RECONNECT_EVERY if self._problem else 0)
                database = await self._try_once(patiently=True)
        try:
            yield database
        finally:
            await database.close()

    async def _try_once(self, *, patiently: bool = False) -> "Postgres | None":
        """Connect and ask for the lock. `patiently` goes on asking while the connection lasts."""
        try:
            database = await connect_postgres(self._url)
        except StartError as error:
            if not self._has_connected:
                raise
            if str(error) != self._problem:
                log.error("%s Trying again.", error)
            self._problem = str(error)
            return None
        self._has_connected, self._problem = True, None
        async with AsyncExitStack() as unless_leading:
            unless_leading.push_async_callback(database.close)
            with suppress(StoreError):
                await database.version()
                await database.hold_while_alive()
                if patiently:
                    self.has_waited = True
                    log.info("Standing by, until no other daemon leads on %s", database.name)
                while not (leads := await database.try_lock(DAEMON)) and patiently:  # noqa: ASYNC110
                    await asyncio.sleep(ASK_EVERY)
                if leads:
                    log.info("Leading on %s", database.name)
                    unless_leading.pop_all()
                    return database
                return None
        self._problem = "The connection was lost."
        return None

    async def _health(self) -> dict[str, str | None]:
        return {"store": self._problem and "cannot be reached; the log says why"}


class LeaderClock:
    """A clock whose sleepers wake only while the daemon leads.

    Whatever is sent has just waited either for the store or for the clock, as pacing, retries and
    previews do. Both check the lock first, so a daemon that thaws sends none of what it had queued.
    """

    def __init__(self, clock: Clock, database: "Postgres") -> None:
        self._clock = clock
        self._database = database

    def now(self) -> float:
        return self._clock.now()

    async def sleep(self, seconds: float) -> None:
        await self._clock.sleep(seconds)
        await self._end_unless_leading()

    async def sleep_until(self, moment: float) -> None:
        await self._clock.sleep_until(moment)
        await self._end_unless_leading()

    async def _end_unless_leading(self) -> None:
        if not await self._database.is_connected():
            raise asyncio.CancelledError  # as the app's closing is about to do
