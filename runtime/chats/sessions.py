"""The sessions that are in memory."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sys import getsizeof

from runtime.chats.services import ChatSetup, Services
from runtime.chats.session import Session
from runtime.events import SHUTDOWN

IDLE_SESSIONS = 128
IDLE_BYTES = 20_000_000  # of their views in all; a view may hold 16 MB of images


class Sessions:
    """Holds the sessions in use and the most recent idle ones. Any other is read back on demand."""

    def __init__(self, services: Services, setup: Callable[[str], ChatSetup]) -> None:
        self._services = services
        self._setup = setup
        self._busy: dict[str, Session] = {}
        self._users: Counter[str] = Counter()
        self._idle: dict[str, Session] = {}  # least recently used first
        self._sizes: dict[str, int] = {}  # of the idle ones

    @contextmanager
    def use(self, session_id: str) -> Iterator[Session]:
        session = self._busy.get(session_id) or self._idle.pop(session_id, None)
        session = session or Session(session_id, self._setup(session_id), self._services)
        self._sizes.pop(session_id, None)
        self._busy[session_id] = session
        self._users[session_id] += 1
        compactor = session.compactor
        try:
            yield session
        finally:
            if session.compactor and session.compactor is not compactor:
                # A compaction that was started here goes on using the session.
                session.compactor.task.add_done_callback(lambda _: self._release(session_id))
            else:
                self._release(session_id)

    async def settle(self) -> None:
        """Wait for the running compactions."""
        if tasks := [s.compactor.task for s in self._busy.values() if s.compactor]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await asyncio.gather(*(s.interrupt_compaction(SHUTDOWN) for s in self._busy.values()))
        for session in self._busy.values():
            if session.compactor:
                # A finished compaction may be stuck committing to a full disk.
                session.compactor.task.cancel()
        await self.settle()

    def detached(self, session_id: str) -> Session:
        """An uncached session, for a chat that another process may serve or that is only read."""
        return Session(session_id, self._setup(session_id), self._services)

    def _release(self, session_id: str) -> None:
        self._users[session_id] -= 1
        if not self._users[session_id]:
            del self._users[session_id]
            session = self._busy.pop(session_id)
            if not session.is_empty:  # `sessions import` may fill an empty one from another process
                self._keep_idle(session)

    def _keep_idle(self, session: Session) -> None:
        if (size := _size(session)) > IDLE_BYTES:  # it would only push all the others out
            return
        self._idle[session.id], self._sizes[session.id] = session, size
        while len(self._idle) > IDLE_SESSIONS or sum(self._sizes.values()) > IDLE_BYTES:
            oldest = next(iter(self._idle))
            del self._idle[oldest], self._sizes[oldest]


def _size(session: Session) -> int:
    """About how many bytes its chat holds. A pruned entry still has its whole text."""
    if not (chat := session.loaded):
        return 0
    size = 0
    for entry in (*chat.history.to_model_messages(), *chat.waiting):
        size += max(getsizeof(entry.text), 4 * entry.tokens)
        if entry.reasoning:
            size += len(entry.reasoning.data)
        for image in entry.images:
            size += len(image.data)
    return size
