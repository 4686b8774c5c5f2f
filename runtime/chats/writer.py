"""Getting a chat's changes into the store: each once, in order, whatever is cancelled."""

import asyncio
from collections import deque

from runtime.chats.services import Services
from runtime.store.base import Change, retry_until_stored


class ChangeWriter:
    """Queues one chat's changes, commits them in order, and publishes their events.

    /stop may cancel a write that is under way or waiting out a full disk. The next write then
    finishes that change first.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._unstored: deque[Change] = deque()
        self._attempt: asyncio.Task[None] | None = None  # commits `_unstored[0]`; never cancelled

    async def write(self, change: Change) -> None:
        self._unstored.append(change)
        while self._unstored:
            await retry_until_stored(self._commit_first, self._services.clock)
            for occurrence in self._unstored.popleft().events:
                self._services.events.publish(occurrence)

    async def _commit_first(self) -> None:
        commit = self._services.store.commit
        attempt = self._attempt = self._attempt or asyncio.create_task(commit(self._unstored[0]))
        await asyncio.wait([attempt])
        self._attempt = None
        attempt.result()
