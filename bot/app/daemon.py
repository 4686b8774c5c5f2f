"""Running an `App` until it is stopped."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bot.app.app import App
from bot.app.standby import LeaderClock, Standby
from bot.app.wiring import TURN_GRACE, open_app
from bot.config.files import ConfigError
from bot.config.reload import reloaded
from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.store.engines import connect_postgres
from runtime.system.clock import Clock

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres

log = logging.getLogger(__name__)


class Daemon:
    """Opens an `App` and listens, for `longthread run` and `chat`.

    It exists before the app is open, so a reload that comes early can wait for the start. On
    PostgreSQL it opens a new app each time that it takes the lead.
    """

    app: App  # once it has started

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        *,
        console_only: str | None = None,
        grace: float = TURN_GRACE,
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._console_only = console_only
        self._open = partial(open_app, console_only=console_only, grace=grace)
        self._started = asyncio.Event()
        self._stopped = asyncio.Event()

    async def run(self, *, reread: Callable[[], Settings] | None = None) -> None:
        """Until cancelled, or until the console's input ends.

        `reread` gives the current configuration, which may have changed while it stood by.
        """
        if not (url := self._settings.store.url):
            await self._serve(self._clock)
        elif self._console_only:
            await self._chat_on(await connect_postgres(url.get_secret_value()))
        else:
            standby = Standby(url.get_secret_value(), self._settings.gateway)
            while True:
                async with standby.leading() as database:
                    if reread and standby.has_waited:
                        self._catch_up(reread)
                    if await self._serve_while_connected(database):
                        return
                log.warning("Lost the connection to %s, and the lead with it", database.name)

    async def started(self) -> None:
        await self._started.wait()

    async def stopped(self) -> None:
        """Until the app that has started stops listening."""
        await self._stopped.wait()

    async def reload(self, read: Settings) -> list[str]:
        """Returns the sections whose changes wait for a restart."""
        await self.started()
        await self.app.reload(read)
        self._settings, _ = reloaded(self._settings, read)
        return reloaded(self.app.settings, read)[1]

    async def settled(self) -> None:
        await self.app.idle()

    def _catch_up(self, reread: Callable[[], Settings]) -> None:
        try:
            self._settings, _ = reloaded(self._settings, reread())
        except ConfigError as error:
            log.error("Keeping the running configuration:\n%s", error)

    async def _serve(self, clock: Clock, database: "Postgres | None" = None) -> None:
        async with self._open(self._settings, clock, database=database) as self.app:
            self._stopped.clear()
            self._started.set()
            try:
                await self.app.listen()
            finally:
                self._started.clear()
                self._stopped.set()

    async def _chat_on(self, database: "Postgres") -> None:
        try:
            if not await self._serve_while_connected(database):
                raise StartError(f"Lost the connection to {database.name}.")
        finally:
            await database.close()

    async def _serve_while_connected(self, database: "Postgres") -> bool:
        """False if the connection was lost, and the app closed for it."""
        serving = asyncio.create_task(self._serve(LeaderClock(self._clock, database), database))
        lost = asyncio.create_task(database.lost.wait())
        try:
            await asyncio.wait([serving, lost], return_when=asyncio.FIRST_COMPLETED)
        finally:
            lost.cancel()
            serving.cancel()
            # Unlike `wait`, this passes on a second cancellation, which cuts the closing short.
            [outcome] = await asyncio.gather(serving, return_exceptions=True)
        if isinstance(outcome, Exception) and not database.is_lost:
            raise outcome
        return not database.is_lost
