"""The second half of /forget: telling a chat that it is done only once its words are off disk."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bot import texts
from bot.texts import erasures
from bot.texts.language import ENGLISH, speaking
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
_BEFORE_MEMBER = "\n"


class Erasures:
    """Waits until a forgotten chat's or member's text is off the disk, and then tells the chat.

    An erasure that is held up goes on in the background, across restarts too. Its mark is named
    after the session, and for /forget me also after the member.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        language_of: Callable[[str], str] = lambda _: ENGLISH,
    ) -> None:
        self._store = store
        self._clock = clock
        self._language_of = language_of
        self._outbox = Outbox(store, clock)
        self._tasks = TaskSet("an erasure")
        self._waiting: dict[str, asyncio.Task[None]] = {}  # by mark

    async def start(self, serves: Callable[[str], bool]) -> None:
        for mark, state in (await self._store.marks(_MARK)).items():
            session_id, _, member = mark.removeprefix(_MARK).partition(_BEFORE_MEMBER)
            if state == _WAITING and serves(session_id):
                self._wait(session_id, member, self._store.archive.scrub(session_id))

    async def close(self) -> None:
        await self._tasks.close()

    async def finish(self, command: Inbound, member: str = "") -> None:
        """Answer the /forget command. Call this once the chat's or the member's rows are deleted.

        If the command stayed in the inbox, it would erase them again at the next start.
        """
        session_id, mark = command.session_id, _mark(command.session_id, member)
        if mark in self._waiting:  # this erasure covers the earlier one
            await cancel(self._waiting.pop(mark))
            await self._set(mark, "")
        scrub = self._store.archive.scrub(session_id)
        for _ in range(POLLS_BEFORE_TELLING):
            if await self._is_finished(session_id, scrub):
                await self._reply(command, erasures.MEMBER_FORGOTTEN if member else texts.FORGOTTEN)
                return
            await asyncio.sleep(POLL)
        log.warning("%s: erased, but a reader, a full disk or a reply keeps copies", session_id)
        await self._set(mark, _WAITING)
        await self._reply(command, erasures.MEMBER_DELAYED if member else erasures.DELAYED)
        self._wait(session_id, member, scrub)

    def reindex(self, session_id: str) -> None:
        """Rebuild in the background the index that /forget me drops, or a question would wait."""

        async def rebuild() -> None:
            with suppress(StoreError):  # the next search does what is left
                _, last_id = await self._store.outline(session_id)
                await self._store.index.matches(session_id, (), 0, last_id)

        self._tasks.start(rebuild())

    def _wait(self, session_id: str, member: str, scrub: Scrub) -> None:
        mark = _mark(session_id, member)

        async def wait() -> None:
            while not await self._is_finished(session_id, scrub):  # noqa: ASYNC110 - it has no event
                await asyncio.sleep(POLL)
            now = await retry_until_stored(
                partial(self._store.archive.snapshot, session_id), self._clock
            )
            told = erasures.FINISHED if now.entries.count else texts.FORGOTTEN
            with speaking(self._language_of(session_id)):
                post = Outbound(session_id, str(erasures.MEMBER_FORGOTTEN if member else told))
            await self._outbox.post_once(mark, "", [post])
            del self._waiting[mark]

        self._waiting[mark] = self._tasks.start(wait())

    async def _is_finished(self, session_id: str, scrub: Scrub) -> bool:
        try:
            await self._store.finish_deleting(session_id)
            return await scrub.attempt()
        except StoreError:
            return False

    async def _reply(self, command: Inbound, text: str) -> None:
        asked = command.ref if command.in_group else ""
        await self._outbox.reply(command, Outbound(command.session_id, str(text), reply_to=asked))

    async def _set(self, mark: str, state: str) -> None:
        await retry_until_stored(partial(self._store.set_marks, {mark: state}), self._clock)


def _mark(session_id: str, member: str) -> str:
    return _MARK + session_id + (_BEFORE_MEMBER + member if member else "")
