"""Time, as something that is passed in."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol


class Clock(Protocol):
    """The source of the time and of sleeps. Tests pass in a clock that they control."""

    def now(self) -> float:
        """Seconds since the Unix epoch."""

    async def sleep(self, seconds: float) -> None: ...

    async def sleep_until(self, moment: float) -> None:
        """Return once `now` has reached the moment."""


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def sleep_until(self, moment: float) -> None:
        # In steps, because a sleep does not follow a suspended machine or a corrected clock.
        while (left := moment - self.now()) > 0:
            await self.sleep(min(left, 30))


class Backoff:
    """Pauses that double from one second up to `longest`."""

    def __init__(self, clock: Clock, longest: float = 30.0) -> None:
        self._clock = clock
        self._longest = longest
        self._next = 1.0

    async def pause(self, at_least: float = 0.0) -> None:
        seconds, self._next = self._next, min(self._next * 2, self._longest)
        await self._clock.sleep(max(seconds, at_least))

    def reset(self) -> None:
        self._next = 1.0


@asynccontextmanager
async def deadline(clock: Clock, moment: float) -> AsyncIterator[None]:
    """`asyncio.timeout_at`, on our clock."""
    async with asyncio.timeout(None) as limit:

        async def expire() -> None:
            await clock.sleep_until(moment)
            limit.reschedule(0)

        timer = asyncio.create_task(expire())
        try:
            yield
        finally:
            timer.cancel()
            await asyncio.wait([timer])
