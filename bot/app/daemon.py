"""Running an `App` until it is stopped."""

import asyncio
from functools import partial

from bot.app.app import App
from bot.app.wiring import TURN_GRACE, open_app
from bot.config.reload import reloaded
from bot.config.settings import Settings
from runtime.system.clock import Clock


class Daemon:
    """Opens an `App` and listens, for `longthread run` and `chat`.

    It exists before the app is open, so a reload that comes early can wait for the start.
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
        self._open = partial(open_app, settings, clock, console_only=console_only, grace=grace)
        self._started = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled, or until the console's input ends."""
        async with self._open() as self.app:
            self._started.set()
            await self.app.listen()

    async def started(self) -> None:
        await self._started.wait()

    async def reload(self, read: Settings) -> list[str]:
        """Returns the sections whose changes wait for a restart."""
        await self.started()
        await self.app.reload(read)
        return reloaded(self.app.settings, read)[1]

    async def settled(self) -> None:
        await self.app.idle()
