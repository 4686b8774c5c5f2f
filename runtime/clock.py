"""Time, as something that is passed in."""

import asyncio
import time
from typing import Protocol


class Clock(Protocol):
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
