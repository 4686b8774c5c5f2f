"""The queue of messages to be stored. A cursor moves past a message only once it is stored."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass

from channels.base import UNSTORED, Incoming, Receive
from channels.discord.cursors import Cursors
from runtime.store.base import StoreError
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)

_BATCH = 100
_LAST_TRY_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Arrival:
    """A message, an edit or an interaction that waits to be stored."""

    channel: int
    id: int
    incoming: Incoming | None  # None for an ignored message, which still moves the cursor
    nothing_missed: bool = False  # no channel has a gap before this message
    # The key of an edit or an interaction. No history holds those, so they move no cursor, and
    # their `id` says only when they happened.
    aside: str = ""
    stored: asyncio.Event | None = None  # set once the arrival is stored

    @property
    def order(self) -> tuple[int, str]:
        return self.id, self.aside


class Backlog:
    """Holds arrivals from `Backfill` until the inbox has stored them, then moves the cursors."""

    def __init__(self, cursors: Cursors, clock: Clock) -> None:
        self.problem: str | None = None
        self._cursors = cursors
        self._waiting: list[Arrival] = []
        self._stored = 0
        self._arrived = asyncio.Event()
        self._progress = asyncio.Event()
        self._backoff = Backoff(clock)

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, arrival: Arrival) -> None:
        self._waiting.append(arrival)
        self._arrived.set()

    async def stored(self) -> None:
        """Wait until the arrivals that are queued now are stored. Later arrivals do not count."""
        goal = self._stored + len(self._waiting)
        while self._stored < goal:
            self._progress.clear()
            await self._progress.wait()

    async def deliver(self, receive: Receive) -> None:
        """Hand messages over in the order they came, until cancelled."""
        while True:
            await self._arrived.wait()
            try:
                await self._drain(receive)
            except StoreError as error:
                self.problem = UNSTORED
                log.error("Discord: holding %d unstored messages: %s", len(self._waiting), error)
                await self._backoff.pause()

    async def flush(self, receive: Receive) -> None:
        """A last, short try at shutdown. The inbox drops, by its key, a message stored twice."""
        try:
            async with asyncio.timeout(_LAST_TRY_SECONDS):
                await self._drain(receive)
        except (StoreError, TimeoutError):
            log.error("Discord: %d unstored messages are left for the next start", len(self))
        with suppress(TimeoutError):  # a cursor that lags loses nothing
            async with asyncio.timeout(_LAST_TRY_SECONDS):
                await self._cursors.save()

    async def _drain(self, receive: Receive) -> None:
        while batch := self._waiting[:_BATCH]:
            if messages := [arrival.incoming for arrival in batch if arrival.incoming]:
                await receive(messages)
            for arrival in batch:
                if arrival.stored:
                    arrival.stored.set()
                if not arrival.aside:
                    self._cursors.move(
                        arrival.channel, arrival.id, everywhere=arrival.nothing_missed
                    )
            del self._waiting[: len(batch)]
            self._stored += len(batch)
            self._progress.set()
            self._backoff.reset()
            self.problem = None
        self._arrived.clear()
