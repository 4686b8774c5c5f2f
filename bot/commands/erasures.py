"""The second half of /forget: telling a chat that it is done only once its words are off disk."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from bot import texts
from bot.texts import erasures
from runtime.messages import Inbound, Outbound
from runtime.store.archive import Scrub
from runtime.store.base import Store, StoreError, retry_until_stored
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock
from runtime.system.tasks import TaskSet, cancel

log = logging.getLogger(__name__)

# Seconds of real time, like SQLite's own busy timeout: the wait is for another program.
POLL = 0.25
POLLS_BEFORE_TELLING = 12
_MARK, _WAITING = "erasure:", "waiting"


class Erasures:
    """Waits until a forgotten chat's text is off the disk, and then tells the chat.

    An erasure that is held up goes on in the background, across restarts too.
    """

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._outbox = Outbox(store, clock)
        self._tasks = TaskSet("an erasure")
        self._waiting: dict[str, asyncio.Task[None]] = {}

    async def start(self, serves: Callable[[str], bool]) -> None:
        for mark, state in (await self._store.marks(_MARK)).items():
            if state == _WAITING and serves(session_id := mark.removeprefix(_MARK)):
                self._wait(session_id, self._store.archive.scrub(session_id))

    async def close(self) -> None:
        await self._tasks.close()

    async def finish(self, command: Inbound) -> None:
        """Answer the /forget command. Call this once the chat's rows are deleted.

        If the command stayed in the inbox, it would erase the chat again at the next start.
        """
        session_id = command.session_id
        if session_id in self._waiting:  # this erasure covers the earlier one
            await cancel(self._waiting.pop(session_id))
            await self._mark(session_id, "")
        scrub = self._store.archive.scrub(session_id)
        for _ in range(POLLS_BEFORE_TELLING):
            if await _is_finished(scrub):
                await self._outbox.reply(command, texts.FORGOTTEN)
                return
            await asyncio.sleep(POLL)
        log.warning("%s: erased, but a reader, a full disk or a reply keeps copies", session_id)
        await self._mark(session_id, _WAITING)
        await self._outbox.reply(command, erasures.DELAYED)
        self._wait(session_id, scrub)

    def _wait(self, session_id: str, scrub: Scrub) -> None:
        async def wait() -> None:
            while not await _is_finished(scrub):  # noqa: ASYNC110 - SQLite has no event for it
                await asyncio.sleep(POLL)
            now = await retry_until_stored(
                partial(self._store.archive.snapshot, session_id), self._clock
            )
            told = erasures.FINISHED if now.entries.count else texts.FORGOTTEN
            await self._outbox.post_once(_MARK + session_id, "", [Outbound(session_id, told)])
            del self._waiting[session_id]

        self._waiting[session_id] = self._tasks.start(wait())

    async def _mark(self, session_id: str, state: str) -> None:
        await retry_until_stored(
            partial(self._store.set_marks, {_MARK + session_id: state}), self._clock
        )


async def _is_finished(scrub: Scrub) -> bool:
    try:
        return await scrub.attempt()
    except StoreError:
        return False
