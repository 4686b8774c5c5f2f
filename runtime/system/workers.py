"""A worker per key, alive only while it has work."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import Generic, TypeVar

from runtime.system.tasks import cancel

log = logging.getLogger(__name__)
T = TypeVar("T")


class KeyedWorkers(Generic[T]):
    """Items with the same key are handled one at a time, in order; keys run side by side."""

    def __init__(self, handle: Callable[[T], Awaitable[None]]) -> None:
        self._handle = handle
        self._queues: dict[str, deque[T]] = {}
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._paused: set[str] = set()
        self.closed = False

    def submit(self, key: str, item: T) -> None:
        if self.closed:
            return
        self._queues.setdefault(key, deque()).append(item)
        self._wake(key)

    def pause(self, key: str) -> None:
        """Start no more of this key's items until `resume`.

        Only the key's handler may call this.
        """
        self._paused.add(key)

    def resume(self, key: str) -> None:
        self._paused.discard(key)
        if key in self._queues and not self.closed:
            self._wake(key)

    def _wake(self, key: str) -> None:
        if key not in self._workers and key not in self._paused:
            # A worker outlives the turn that woke it, so it must not inherit that turn's trace.
            self._workers[key] = asyncio.create_task(self._work(key), name=key, context=Context())

    def waiting(self, key: str) -> int:
        return len(self._queues.get(key, ()))

    def is_busy(self, key: str) -> bool:
        return key in self._queues

    def queue(self, key: str) -> deque[T]:
        """The items that wait behind the current one. The key's handler may remove items."""
        return self._queues[key]

    async def settled(self, key: str) -> None:
        """Wait until this key has nothing left to do, or is paused."""
        while worker := self._workers.get(key):
            await asyncio.wait([worker])

    async def idle(self, grace: float | None = None) -> None:
        """Wait until nothing is left to do, or for `grace` seconds."""
        try:
            async with asyncio.timeout(grace):
                while self._workers:
                    await asyncio.wait(self._workers.values())
        except TimeoutError:
            log.info("%d chats have work left for the next start", len(self._workers))

    async def close(self, grace: float = 0) -> None:
        """Start nothing more, and cancel what has not finished within `grace` seconds.

        Whatever is dropped here is still in the store.
        """
        self.closed = True
        if grace:
            await self.idle(grace)
        await cancel(*self._workers.values())

    async def _work(self, key: str) -> None:
        queue = self._queues[key]
        try:
            while queue and not self.closed and key not in self._paused:
                try:
                    await self._handle(queue.popleft())
                except Exception:
                    log.exception("Unexpected failure in %s", key)
        finally:
            del self._workers[key]
            if not queue or self.closed:
                del self._queues[key]
