"""From the inbox to each chat's worker."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from bot import texts
from bot.commands import COMMANDS, parse_command
from bot.config.requested import requesting
from bot.inbox.backlog import DiskBacklog
from bot.inbox.batching import Batcher
from bot.inbox.outage import PostponedChats, PostponedMessage
from bot.inbox.routing import Router
from runtime.chats.postponing import Postponed
from runtime.chats.services import Services
from runtime.chats.session import Session
from runtime.chats.sessions import Sessions
from runtime.chats.turn import is_begun
from runtime.messages import Inbound, Outbound
from runtime.store.base import StoreError, retry_until_stored
from runtime.system.trace import tracing
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

MOST_CRASHES = 3
STABLE_AFTER = 10.0
ALONE_FOR = 3.0


class Inbox:
    """Queues the stored messages, and runs one worker for each chat that has some.

    It counts crashes against a message, and holds a chat back during a provider's outage.
    """

    def __init__(
        self, services: Services, sessions: Sessions, router: Router, serves: Callable[[str], bool]
    ) -> None:
        self._services = services
        self._sessions = sessions
        self._router = router
        self._serves = serves
        self._at_work: dict[str, Session] = {}  # by the key of the message that each is handling
        self._last_tries = asyncio.Lock()
        self._in_order: KeyedWorkers[Inbound] = KeyedWorkers(self._handle_in_order)
        self._at_once: KeyedWorkers[Inbound] = KeyedWorkers(self._handle)
        self._batcher = Batcher(self._in_order, services, admits=router.admits)
        self._backlog = DiskBacklog(self._in_order, services)
        self.postponed = PostponedChats(self._in_order, services.clock)

    async def start(self) -> None:
        """Queue the messages that an earlier run left unfinished."""
        unfinished = await self._services.store.unfinished()
        if run := self._services.run:
            run.prune(unfinished)
        self.submit(self._recounted(unfinished))

    async def accept(self, messages: Sequence[Inbound], outbound: Sequence[Outbound]) -> None:
        self.submit(await self._services.store.accept(messages, outbound))

    def waiting(self, session_id: str) -> int:
        return self._backlog.waiting(session_id)

    def asked(self, session_id: str, sender: str) -> int:
        """How many of this person's messages wait for an answer in this chat."""
        return self._backlog.asked(session_id, sender)

    def stop_turns_of(self, person: str) -> None:
        """End their running and postponed turns. What is queued is checked when it comes up."""
        for session in self._at_work.values():
            if session.answering and session.answering.sender == person:
                session.stop()
        for entry in self.postponed.of_sender(person):
            self.postponed.stop(entry)

    async def reread(self, session_id: str) -> None:
        """Match a chat's queue to the store, after an erasure. For the chat's worker only."""
        queue, postponed = self._in_order.queue(session_id), self.postponed.waiting(session_id)
        keys = [message.key for message in queue]
        read = partial(self._services.store.unfinished, keys=keys)
        stored = {m.key: m for m in await retry_until_stored(read, self._services.clock)}
        for message in [m for m in queue if m.key in keys]:
            if now := stored.get(message.key):
                queue[queue.index(message)] = replace(now, crashes=message.crashes)
            elif not (postponed and postponed.message.key == message.key):  # which ends itself
                queue.remove(message)

    async def settled(self, session_id: str) -> None:
        await self._at_once.settled(session_id)
        await self._in_order.settled(session_id)

    async def idle(self) -> None:
        await self._at_once.idle()
        await self._in_order.idle()

    async def close(self, grace: float) -> None:
        await self._in_order.close(grace)
        await self._at_once.close()
        await self.postponed.close()

    def submit(self, messages: Sequence[Inbound]) -> None:
        """Queue messages that are in the inbox."""
        in_order = []
        # A message of a channel that is not running waits in the store.
        for message in messages:
            if not self._serves(message.session_id):
                continue
            name = parse_command(message.text)[0] if message.addressed else ""
            if name == "stop":  # its own worker: if it waited, it could stop a later turn
                self._at_once.submit(message.key, message)
            elif name in COMMANDS and COMMANDS[name].at_once:
                self._at_once.submit(message.session_id, message)
            else:
                in_order.append(message)
        self._batcher.submit(self._backlog.take_fitting(in_order))
        self.postponed.retry_on_arrival(in_order)

    def _recounted(self, messages: list[Inbound]) -> list[Inbound]:
        run = self._services.run
        return list(map(run.recounted, messages)) if run else messages

    async def _handle_in_order(self, message: Inbound) -> None:
        try:
            await self._handle(message)
        except Exception:  # the backlog on disk must still be read
            log.exception("Unexpected failure in %s", message.session_id)
        self._batcher.submit(self._recounted(await self._backlog.next_page(message.session_id)))

    async def _handle(self, message: Inbound) -> None:
        session_id = message.session_id
        with tracing(session_id, message.trace_id), self._router.in_language_of(session_id):
            if message.crashes >= MOST_CRASHES:
                await self._set_aside(message)
            elif message.crashes == MOST_CRASHES - 1:
                # A crash is counted against every message that is being handled. So a message's
                # last try waits until the daemon has proved stable, and no two last tries start
                # within `ALONE_FOR` seconds of each other, unless the first has ended.
                await self._services.clock.sleep(STABLE_AFTER)
                await self._last_tries.acquire()
                with ExitStack() as alone:
                    alone.callback(self._last_tries.release)
                    alone.callback(
                        asyncio.get_running_loop().call_later(ALONE_FOR, alone.close).cancel
                    )
                    await self._process(message)
            else:
                await self._process(message)

    async def _process(self, message: Inbound) -> None:
        with self._sessions.use(message.session_id) as session:
            self._at_work[key := message.key] = session
            try:
                entry = self.postponed.take(message)
                if entry and await self._finish_if_cancelled(entry, session):
                    return
                if entry and entry.is_early(self._services.clock.now(), await session.chat()):
                    self.postponed.postpone(message, entry.postponed)
                    return
                message = await self._batcher.gather(message, session)
                if message.addressed:
                    with requesting(session.id, message.agent):
                        await self._router.route(message, session)
                else:
                    await self._batcher.overhear(message, session)
            except Postponed as postponed:
                uncount = partial(self._services.store.count_crashes, message, message.crashes)
                await retry_until_stored(uncount, self._services.clock)
                self.postponed.postpone(message, postponed)
            except asyncio.CancelledError:
                with suppress(StoreError):  # a shutdown is no crash; `RunMarker` also records that
                    await self._services.store.count_crashes(message, message.crashes)
                raise
            except Exception as error:
                # If the message stayed in the inbox, it would fail again at every start and never
                # be answered.
                log.exception("%s: a message could not be handled", session.id)
                await self._services.outbox.reply(
                    message, texts.failure(error) if message.addressed else None
                )
            finally:
                self._at_work.pop(key, None)

    async def _finish_if_cancelled(self, entry: PostponedMessage, session: Session) -> bool:
        """Finish a postponed message if a command has since stopped or removed its turn."""
        chat = await session.chat()
        if not is_begun(chat, entry.message):
            queue = self._in_order.queue(session.id)
            erased = {m.key for m in entry.overtaken} if chat.is_empty else set()
            for message in [m for m in queue if m.key in erased]:
                queue.remove(message)
            await self._services.outbox.reply(replace(entry.message, also_done=tuple(erased)), None)
            return True
        if entry.stopped:
            await session.abandon(entry.message)
        return entry.stopped

    async def _set_aside(self, message: Inbound) -> None:
        session_id = message.session_id
        log.error("%s: setting aside %s after %d crashes", session_id, message.key, message.crashes)
        if message.crashes == MOST_CRASHES:  # should loading the chat crash too, skip it next time
            await self._services.note_attempt(message)
            with self._sessions.use(session_id) as session:
                await session.leave_out(message, done=False)
        await self._services.outbox.set_aside(message, texts.set_aside(message.text))
