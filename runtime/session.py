"""A session: everything that can be done to one chat."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from runtime.chat import Chat
from runtime.compactor import Compactor
from runtime.context.compaction import State, plan, plan_if_due
from runtime.context.preamble import stamp
from runtime.context.view import View, ViewRecord, split_turns
from runtime.loop import OutOfSteps, run_turn
from runtime.messages import Entry, Inbound, Kind
from runtime.providers.base import Completion, ProviderError
from runtime.services import ChatSetup, Services
from runtime.state import SessionState
from runtime.store.base import insist
from runtime.turn import ChatTurn, trace_id_of

log = logging.getLogger(__name__)


class Compacting(Enum):
    """What came of asking for a compaction."""

    STARTED = auto()
    ALREADY = auto()
    SKIPPED = auto()
    OFF = auto()


@dataclass(frozen=True, slots=True)
class Status:
    model: str
    tokens: int
    budget: int
    messages: int
    cap: int
    turns: int
    has_summary: bool
    has_gap: bool
    state: SessionState
    compaction: State | None


class Session:
    def __init__(self, session_id: str, setup: ChatSetup, services: Services) -> None:
        self.id = session_id
        self.answering: Inbound | None = None
        self.compactor: Compactor | None = None
        self._setup = setup
        self._services = services
        self._chat: Chat | None = None
        self._between_turns = asyncio.Lock()  # held by whatever changes the chat
        self._stopper: asyncio.Timeout | None = None

    async def answer(self, message: Inbound) -> None:
        async with self._between_turns:
            turn: ChatTurn | None = None
            result: Completion | Exception | None = None
            stopper = asyncio.timeout(None)  # `stop` makes it expire
            try:
                self.answering, self._stopper = message, stopper
                async with stopper, self._services.turn_slots:
                    turn = ChatTurn(await self._load(), message)
                    result = await run_turn(turn)
            except Exception as error:
                if not stopper.expired():
                    result = error
                    expected = isinstance(error, ProviderError | OutOfSteps)
                    log.error("%s: turn failed: %r", self.id, error, exc_info=not expected)
            finally:
                self.answering = self._stopper = None
            chat = await self._load()
            await (turn or ChatTurn(chat, message)).finish(result)
            if isinstance(result, Completion):
                self._compact_if_due(chat)

    async def overhear(self, message: Inbound) -> None:
        """Keep a message as context for the next turn."""
        async with self._between_turns:
            chat = await self._load()
            preamble = stamp(message.at, message.speaker, self._setup.zone)
            entry = _entry(chat, Kind.CONTEXT, message, preamble)
            chat.waiting.append(entry)
            await chat.commit(entries=[entry], done=message)

    async def reset(self, command: Inbound, reply: str) -> None:
        """Start from an empty view. The transcript keeps everything."""
        async with self._between_turns:
            await self.interrupt_compaction("the chat was reset")
            chat = await self._load()
            marker = _entry(chat, Kind.RESET, command)
            chat.view = View(
                ViewRecord(chat.view.record.epoch + 1, marker.id, summarised_through=marker.id)
            )
            chat.history.reset()
            chat.waiting.clear()
            old = chat.state
            notices = replace(old.notices, trims=replace(old.notices.trims, untold=0))
            chat.state = SessionState(scale=old.scale, notices=notices)
            await chat.commit(entries=[marker], reply=reply, done=command)

    async def compact(
        self, command: Inbound, focus: str, reply: Callable[[Compacting], str]
    ) -> None:
        async with self._between_turns:
            chat = await self._load()
            outcome = self._start_compaction(chat, focus)
            await chat.commit(reply=reply(outcome), done=command)

    async def stop(self) -> bool:
        """Cancel the running turn and compaction. False if there was neither."""
        stopper = self._stopper
        if stopper and not stopper.expired():
            stopper.reschedule(0)
        return await self.interrupt_compaction("stopped") or stopper is not None

    async def interrupt_compaction(self, reason: str) -> bool:
        return self.compactor is not None and await self.compactor.interrupt(reason)

    async def status(self) -> Status:
        chat = await self._load()
        view, limits = chat.view, chat.limits
        return Status(
            model=self._setup.agent.model.info.model,
            tokens=limits.size(view.messages),
            budget=limits.budget,
            messages=chat.history.message_count(),
            cap=limits.profile.structured_cap,
            turns=len(split_turns(view.entries)),
            has_summary=view.summary is not None,
            has_gap=view.has_gap,
            state=chat.state,
            compaction=self.compactor.state if self.compactor else None,
        )

    @property
    def compacting(self) -> bool:
        return self.compactor is not None and self.compactor.state.running

    def _start_compaction(self, chat: Chat, focus: str) -> Compacting:
        if chat.limits.profile.compaction.strategy == "off":
            return Compacting.OFF
        if self.compacting:
            return Compacting.ALREADY
        if not (todo := plan(chat.view, chat.limits)):
            return Compacting.SKIPPED
        self.compactor = Compactor(chat, self._between_turns, todo, manual=True, focus=focus)
        return Compacting.STARTED

    def _compact_if_due(self, chat: Chat) -> None:
        if self.compacting or self._services.clock.now() < chat.state.compact_not_before:
            return
        if todo := plan_if_due(chat.view, chat.limits, chat.state.last_compaction):
            self.compactor = Compactor(chat, self._between_turns, todo, manual=False)

    async def _load(self) -> Chat:
        if self._chat is None:
            stored = await insist(lambda: self._services.store.load(self.id), self._services.clock)
            # /status does not wait its turn, and may have loaded the chat meanwhile.
            self._chat = self._chat or Chat(self.id, self._setup, self._services, stored)
        return self._chat


def _entry(chat: Chat, kind: Kind, message: Inbound, preamble: str = "") -> Entry:
    return Entry(
        kind,
        message.text,
        id=chat.next_id(),
        at=message.at,
        source=message.sender,
        trace_id=trace_id_of(message),
        speaker=message.speaker,
        preamble=preamble,
    )
