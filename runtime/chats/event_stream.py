"""The one stream on which events reach their subscribers."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from runtime.events import Occurrence

BACKLOG = 10_000


class EventStream:
    """Publishing never waits. A subscriber that falls `BACKLOG` behind loses its oldest events."""

    def __init__(self) -> None:
        self._backlogs: dict[asyncio.Event, deque[Occurrence]] = {}
        self._watchers: list[Callable[[Occurrence], None]] = []
        self._closed = False

    def publish(self, occurrence: Occurrence) -> None:
        for wake, backlog in self._backlogs.items():
            backlog.append(occurrence)
            wake.set()
        for watcher in self._watchers:
            watcher(occurrence)

    def watch(self, watcher: Callable[[Occurrence], None]) -> None:
        """Have `watcher` called as each event is published. It must be quick, and never raise."""
        self._watchers.append(watcher)

    def subscribe(self) -> AsyncIterator[Occurrence]:
        """Every event from now until `close`."""
        wake = asyncio.Event()
        self._backlogs[wake] = deque(maxlen=BACKLOG)
        return self._follow(wake)

    def close(self) -> None:
        self._closed = True
        for wake in self._backlogs:
            wake.set()

    async def _follow(self, wake: asyncio.Event) -> AsyncIterator[Occurrence]:
        backlog = self._backlogs[wake]
        try:
            while backlog or not self._closed:
                if backlog:
                    yield backlog.popleft()
                else:
                    wake.clear()
                    await wake.wait()
        finally:
            del self._backlogs[wake]
