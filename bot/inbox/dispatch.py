"""From the inbox to each chat's worker."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from bot import texts
from bot.auth.access import is_admin, is_allowed
from bot.commands import COMMANDS, control, parse_command
from bot.commands.base import CommandCall
from bot.config.settings import Settings
from bot.inbox.backlog import DiskBacklog
from bot.inbox.batching import Batcher
from bot.inbox.outage import PostponedChats, PostponedMessage
from bot.parts import Parts
from channels.base import Incoming
from runtime.agents.spend import Meter
from runtime.chats import edits
from runtime.chats.chat import Chat
from runtime.chats.postponing import Postponed
from runtime.chats.services import Services
from runtime.chats.session import Session
from runtime.chats.sessions import Sessions
from runtime.chats.turn import is_begun
from runtime.errors import Unreadable
from runtime.messages import Inbound, Outbound
from runtime.store.base import Change, StoreError, retry_until_stored
from runtime.system.trace import tracing
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

MOST_CRASHES = 3
STABLE_AFTER = 10.0
ALONE_FOR = 3.0


async def _retry_waiting(parked: PostponedMessage, call: CommandCall, chat: Chat) -> str:
    """The message that waits is tried next, as if it were new. It needs no second turn."""
    if not (call.may_act_for_all or parked.message.sender == call.message.sender):
        return texts.admins_only("retry", call.message.sender)
    if not is_begun(chat, parked.message):
        return texts.NOTHING_TO_RETRY
    parked.postponed.at_least_until = 0
    chat.update(postponed="")
    return ""


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        services: Services,
        sessions: Sessions,
        meter: Meter,
        serves: Callable[[str], bool],
        parts: Parts | None = None,
    ) -> None:
        self.parts = parts or Parts(settings, services.store, services.clock)
        self._services = services
        self._sessions = sessions
        self._meter = meter
        self._serves = serves
        self._last_tries = asyncio.Lock()
        self._in_order: KeyedWorkers[Inbound] = KeyedWorkers(self._handle_in_order)
        self._at_once: KeyedWorkers[Inbound] = KeyedWorkers(self._handle)
        self._batcher = Batcher(self._in_order, services, admits=self._admits)
        self._overflow = DiskBacklog(self._in_order, services)
        self._outages = PostponedChats(self._in_order, services.clock)

    async def start(self) -> None:
        """Take up what an earlier run left."""
        unfinished = await self._services.store.unfinished()
        if run := self._services.run:
            run.prune(unfinished)
        self.submit(self._recounted(unfinished))

    async def accept(self, messages: Sequence[Inbound], outbound: Sequence[Outbound]) -> None:
        self.submit(await self._services.store.accept(messages, outbound))

    def waiting(self, session_id: str) -> int:
        return self._overflow.waiting(session_id)

    def asked(self, session_id: str, sender: str) -> int:
        """How many of this person's messages wait for an answer in this chat."""
        return self._overflow.asked(session_id, sender)

    async def settled(self, session_id: str) -> None:
        await self._at_once.settled(session_id)
        await self._in_order.settled(session_id)

    async def idle(self) -> None:
        await self._at_once.idle()
        await self._in_order.idle()

    async def close(self, grace: float) -> None:
        await self._in_order.close(grace)
        await self._at_once.close()
        await self._outages.close()

    def submit(self, messages: Sequence[Inbound]) -> None:
        """Queue messages that are in the inbox."""
        in_order = []
        # A message of a channel that is not running waits in the store.
        for message in messages:
            if not self._serves(message.session_id):
                continue
            name = parse_command(message.text)[0] if message.addressed else ""
            if name == "stop":  # were it to wait at all, it could stop a turn that came after it
                self._at_once.submit(message.key, message)
            elif name in COMMANDS and COMMANDS[name].at_once:
                self._at_once.submit(message.session_id, message)
            else:
                in_order.append(message)
        self._batcher.submit(self._overflow.fitting(in_order))
        self._outages.arrived(in_order)

    def _recounted(self, messages: list[Inbound]) -> list[Inbound]:
        run = self._services.run
        return list(map(run.recounted, messages)) if run else messages

    async def _handle_in_order(self, message: Inbound) -> None:
        try:
            await self._handle(message)
        except Exception:  # the backlog on disk must still be read
            log.exception("Unexpected failure in %s", message.session_id)
        self._batcher.submit(self._recounted(await self._overflow.next_page(message.session_id)))

    async def _handle(self, message: Inbound) -> None:
        with tracing(message.session_id, message.trace_id):
            if message.crashes >= MOST_CRASHES:
                await self._set_aside(message)
            elif message.crashes == MOST_CRASHES - 1:
                # Whatever is under way at a crash is blamed for it. So the last try waits for the
                # daemon to prove stable, and starts beside no other suspect.
                await self._services.clock.sleep(STABLE_AFTER)
                await self._last_tries.acquire()
                with ExitStack() as alone:
                    alone.callback(self._last_tries.release)
                    alone.callback(
                        asyncio.get_running_loop().call_later(ALONE_FOR, alone.close).cancel
                    )
                    await self._try(message)
            else:
                await self._try(message)

    async def _try(self, message: Inbound) -> None:
        with self._sessions.use(message.session_id) as session:
            try:
                parked = self._outages.take(message)
                if parked and await self._called_off(parked, session):
                    return
                if parked and parked.is_early(self._services.clock.now(), await session.chat()):
                    self._outages.park(message, parked.postponed)
                    return
                message = await self._batcher.gather(message, session)
                await self._route(message, session)
            except Postponed as postponed:
                uncount = partial(self._services.store.count_crashes, message, message.crashes)
                await retry_until_stored(uncount, self._services.clock)
                self._outages.park(message, postponed)
            except asyncio.CancelledError:
                with suppress(StoreError):  # a shutdown is no crash; `RunMarker` tells it too
                    await self._services.store.count_crashes(message, message.crashes)
                raise
            except Exception as error:
                # Left unfinished, it would fail again at every start and never be answered.
                log.exception("%s: a message could not be handled", session.id)
                await self._finish(message, texts.failure(error) if message.addressed else None)

    async def _called_off(self, parked: PostponedMessage, session: Session) -> bool:
        """Finish a message that waited, if a command has since stopped it or taken it back."""
        chat = await session.chat()
        if not is_begun(chat, parked.message):
            queue = self._in_order.queue(session.id)
            erased = {m.key for m in parked.overtaken} if chat.is_empty else set()
            for message in [m for m in queue if m.key in erased]:
                queue.remove(message)
            await self._finish(replace(parked.message, also_done=tuple(erased)), None)
            return True
        if parked.stopped:
            await session.abandon(parked.message)
        return parked.stopped

    async def _set_aside(self, message: Inbound) -> None:
        session_id = message.session_id
        log.error("%s: setting aside %s after %d crashes", session_id, message.key, message.crashes)
        if message.crashes == MOST_CRASHES:  # should loading the chat crash too, skip it next time
            await self._services.note_attempt(message)
            with self._sessions.use(session_id) as session:
                await session.edit(lambda chat: edits.leave_out(chat, message), done=None)
        told = Outbound(session_id, texts.set_aside(message.text))
        await self._commit(Change(session_id, outbound=[told], set_aside=message))

    async def _route(self, message: Inbound, session: Session) -> None:
        name, words = parse_command(message.text)
        by_admin = is_admin(message.sender, self.parts.settings)
        call = CommandCall(message, words, by_admin, session, self._meter, self.parts)
        if not message.addressed:
            await self._batcher.overhear(message, session)
        elif not await self._admits(message):
            # A turn that a restart had cut off must not go on with the next message.
            await session.edit(lambda chat: edits.leave_out(chat, message), done=message)
        elif not name:
            with self.parts.previews.following(session.id) as draft:
                await session.answer(message, draft, self._prepare, may_wait=call.may_wait)
        elif name == "stop" and (parked := self._outages.waiting(session.id)):
            may = call.may_act_for_all or parked.message.sender == message.sender
            if may:
                self._outages.stop(parked)
                await control.stop(call)
            await self._finish(message, texts.STOPPED if may else texts.NOT_YOURS_TO_STOP)
        elif name == "retry" and (parked := self._outages.waiting(session.id)):
            await session.edit(partial(_retry_waiting, parked, call), done=message)
        elif not (command := COMMANDS.get(name)):
            await self._finish(message, texts.unknown_command(name))
        elif command.shared and not call.may_act_for_all:
            await self._finish(message, texts.admins_only(name, message.sender))
        else:
            if name != "stop":
                await self._services.note_attempt(message)
            if reply := await command.run(call):
                await self._finish(message, reply)

    async def _prepare(self, message: Inbound, chat: Chat) -> Inbound:
        if not await self._admits(message):  # it may have waited long for a free turn slot
            raise Unreadable("")
        return await self.parts.intake.prepare(message, chat)

    async def _admits(self, message: Inbound) -> bool:
        """Whether the reception would still let it in, by the lists and pairings as they are."""
        parts, sender = self.parts, message.sender
        incoming = Incoming(message, message.places, message.roles)
        if sender.startswith("job:") or is_allowed(incoming, parts.settings):
            return True
        if message.places:
            check = partial(parts.door.is_approved, sender)
        else:  # stored by a release that did not keep them
            caller = parts.people.caller(message.session_id, sender, message.in_group)
            check = partial(parts.people.still_allowed, caller)
        if not (admitted := await retry_until_stored(check, self._services.clock)):
            log.info(
                "%s: dropped %s: %s is no longer allowed", message.session_id, message.key, sender
            )
        return admitted

    async def _finish(self, message: Inbound, reply: str | Outbound | None) -> None:
        post = Outbound(message.session_id, reply) if isinstance(reply, str) else reply
        await self._commit(
            Change(message.session_id, outbound=[post] if post else [], done=message)
        )

    async def _commit(self, change: Change) -> None:
        await retry_until_stored(lambda: self._services.store.commit(change), self._services.clock)
