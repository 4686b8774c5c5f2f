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

RECONNECT_EVERY = 0.5  # seconds of real time: the wait is for another program


class Standby:
    """Waits for the lead, and serves /healthz meanwhile."""

    def __init__(self, url: str, gateway: GatewaySettings) -> None:
        self.has_waited = False
        self._url = url
        self._gateway = gateway
        self._problem = ""  # why the database cannot be reached

    @asynccontextmanager
    async def leading(self) -> AsyncIterator["Postgres"]:
        """Yield a connection that holds the daemon's lock, however long that takes.

        Raises `StartError` for a newer schema, or if the very first connection fails, since that
        is likely to be a wrong URL.
        """
        database = None if self.has_waited else await self._lead_at_once()
        if not database:
            self.has_waited = True
            async with standing_by(self._gateway, self._health):
                while not (database := await self._wait_on_a_connection()):  # noqa: ASYNC110
                    await asyncio.sleep(RECONNECT_EVERY)
        try:
            log.info("Leading on %s", database.name)
            yield database
        finally:
            self.has_waited = True
            await database.close()

    async def _lead_at_once(self) -> "Postgres | None":
        async with AsyncExitStack() as unless_leading:
            database = await connect_postgres(self._url)
            unless_leading.push_async_callback(database.close)
            with suppress(StoreError):
                await database.version()
                await database.hold_while_alive()
                if await database.try_lock(DAEMON):
                    unless_leading.pop_all()
                    return database
        return None

    async def _wait_on_a_connection(self) -> "Postgres | None":
        """None if the connection fails first."""
        try:
            database = await connect_postgres(self._url)
        except StartError as error:
            self._failed(str(error))
            return None
        async with AsyncExitStack() as unless_leading:
            unless_leading.push_async_callback(database.close)
            try:
                await database.hold_while_alive()
                await database.version()
                self._problem = ""
                if not await database.try_lock(DAEMON):
                    log.info("Standing by, while another daemon leads on %s", database.name)
                    await database.wait_for_lock(DAEMON)
            except StoreError as error:
                self._failed(f"{error}.")
                return None
            unless_leading.pop_all()
        return database

    def _failed(self, problem: str) -> None:
        if problem != self._problem:
            log.error("%s Trying again.", problem)
        self._problem = problem

    async def _health(self) -> dict[str, str | None]:
        return {"store": "cannot be reached; the log says why" if self._problem else None}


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
