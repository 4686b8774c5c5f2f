"""A session: what may happen to one chat, and in which order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from enum import Enum, auto

from runtime.agents.draft import Draft
from runtime.agents.loop import EXPECTED_FAILURES, run_turn
from runtime.chats.chat import Chat
from runtime.chats.compactor import Compactor
from runtime.chats.postponing import Postponed
from runtime.chats.services import ChatSetup, Services
from runtime.chats.turn import ChatTurn, begin, is_begun
from runtime.context.compaction import plan, plan_if_due
from runtime.events import SHUTDOWN, CompactSkipped
from runtime.messages import Inbound, Outbound
from runtime.providers.base import Completion
from runtime.store.base import retry_until_stored

log = logging.getLogger(__name__)

Prepare = Callable[[Inbound, Chat], Awaitable[Inbound]]  # opens the attachments


class CompactionStart(Enum):
    """What came of asking for a compaction."""

    STARTED = auto()
    ALREADY = auto()
    SKIPPED = auto()
    OFF = auto()


class Session:
    """Loads a `Chat`, and lets one turn, command or finished compaction change it at a time."""

    def __init__(self, session_id: str, setup: ChatSetup, services: Services) -> None:
        self.id = session_id
        self.answering: Inbound | None = None
        self.compactor: Compactor | None = None
        self._setup = setup
        self._services = services
        self._chat: Chat | None = None
        self._between_turns = asyncio.Lock()  # held by whatever changes the chat
        self._stop_scope: asyncio.Timeout | None = None

    @property
    def compacting(self) -> bool:
        return self.compactor is not None and self.compactor.state.running

    @property
    def is_empty(self) -> bool:
        return self._chat is None or self._chat.is_empty

    @property
    def loaded(self) -> Chat | None:
        return self._chat

    async def chat(self) -> Chat:
        """The chat, loaded on first use. It is for reading: changes go through `edit`."""
        if self._chat is None:
            stored = await retry_until_stored(
                lambda: self._services.store.load(self.id), self._services.clock
            )
            refresh = self._services.refresh
            setup = await refresh(self.id, stored.state.provider) if refresh else self._setup
            chat = Chat(self.id, setup, self._services, stored)
            await chat.share_notes()
            # /status runs outside the chat's queue, and may have loaded the chat meanwhile.
            self._chat = self._chat or chat
        return self._chat

    async def current_chat(self) -> Chat:
        """`chat`, after it has taken up any reload. It does not wait for a turn under way."""
        if not self._between_turns.locked():
            async with self._changing():
                pass
        return await self.chat()

    async def answer(
        self,
        message: Inbound,
        draft: Draft | None = None,
        prepare: Prepare | None = None,
        *,
        may_wait: bool = False,
    ) -> None:
        """Run the message's turn, and commit its reply.

        With `may_wait`, a long outage raises `Postponed`. Then call again later, or call `abandon`.
        """
        if postponed := await self._answer(message, draft, prepare, may_wait):
            raise postponed

    async def abandon(self, message: Inbound) -> None:
        """End a postponed turn, as `stop` ends a running one."""
        async with self._changing():
            await ChatTurn(await self.chat(), message).finish(None)

    async def _answer(
        self, message: Inbound, draft: Draft | None, prepare: Prepare | None, may_wait: bool
    ) -> Postponed | None:
        async with self._changing():
            turn: ChatTurn | None = None
            result: Completion | Exception | None = None
            stop_scope = asyncio.timeout(None)  # `stop` makes it expire
            try:
                self.answering, self._stop_scope = message, stop_scope
                async with stop_scope, self._services.turn_slots:
                    await self._services.note_attempt(message)
                    chat = await self.chat()
                    if not is_begun(chat, message):
                        await begin(chat, await prepare(message, chat) if prepare else message)
                    turn = ChatTurn(chat, message)
                    turn.draft = draft or turn.draft
                    result = await run_turn(turn)
            except Exception as error:
                if not stop_scope.expired():
                    result = error
                    expected = isinstance(error, EXPECTED_FAILURES)
                    log.error("%s: turn failed: %r", self.id, error, exc_info=not expected)
            finally:
                self.answering = self._stop_scope = None
            if draft:
                draft.outcome = result
            if may_wait and turn and (postponed := await turn.postpone(result)):
                return postponed
            chat = await self.chat()
            await (turn or ChatTurn(chat, message)).finish(result)
            if isinstance(result, Completion):
                self._compact_if_due(chat)
            return None

    async def overhear(self, message: Inbound) -> None:
        """Keep a message as context for the next turn."""

        async def keep(chat: Chat) -> None:
            chat.overhear(message)

        await self.edit(keep, done=message)

    async def leave_out(self, message: Inbound, *, done: bool) -> None:
        """Take out of the view a turn that a restart or a crash cut off and that won't resume."""

        async def change(chat: Chat) -> None:
            chat.leave_out_unfinished(message)

        await self.edit(change, message if done else None)

    async def edit(
        self, change: Callable[[Chat], Awaitable[str | Outbound | None]], done: Inbound | None
    ) -> None:
        """Change the chat between turns, and commit that with the reply that `change` returns."""
        async with self._changing():
            chat = await self.chat()
            epoch = chat.view.record.epoch
            reply = await change(chat)
            if chat.view.record.epoch != epoch:
                await self.interrupt_compaction("the view was replaced")
            await chat.commit(reply or "", done)

    async def retry(
        self, command: Inbound, draft: Draft | None = None, *, may_wait: bool = False
    ) -> bool:
        """Take back the last turn and answer its message again. False if there is none."""

        async def ask_again(chat: Chat) -> str:
            # One commit holds both halves, so a restart cannot take back a second turn.
            if not is_begun(chat, command) and (asked := await chat.undo(command)):
                said = replace(command, text=asked.text, images=asked.images, at=asked.at)
                said = replace(said, quoted=asked.quoted, quoted_from=asked.quoted_from)
                said = replace(said, sender=asked.source, speaker=asked.speaker, attachments=())
                await begin(chat, said)
            return ""

        await self.edit(ask_again, done=None)
        if begun := is_begun(await self.chat(), command):
            await self.answer(command, draft, may_wait=may_wait)
        return begun

    def stop(self) -> bool:
        """Cancel the running turn. False if there is none."""
        stop_scope = self._stop_scope
        if stop_scope and not stop_scope.expired():
            stop_scope.reschedule(0)
        return stop_scope is not None

    async def interrupt_compaction(self, reason: str) -> bool:
        return self.compactor is not None and await self.compactor.interrupt(reason)

    def compact(self, chat: Chat, asked_by: str, focus: str) -> CompactionStart:
        """Start a compaction now. Call it within `edit`."""
        if chat.limits.profile.compaction.strategy == "off":
            return CompactionStart.OFF
        if self.compacting:
            return CompactionStart.ALREADY
        if not (todo := plan(chat.view, chat.limits)):
            chat.skip_compaction(CompactSkipped(manual=True))
            return CompactionStart.SKIPPED
        self.compactor = Compactor(chat, self._between_turns, todo, asked_by, focus)
        return CompactionStart.STARTED

    async def summarise_gap(self) -> None:
        """Start a compaction of only the turns that have left the view with no summary."""
        async with self._changing():
            chat = await self.chat()
            is_off = chat.limits.profile.compaction.strategy == "off"
            todo = plan(chat.view, chat.limits) if chat.view.has_gap else None
            if todo and not (is_off or self.compacting):
                todo = replace(todo, through=chat.view.record.trimmed_through, entries=())
                self.compactor = Compactor(chat, self._between_turns, todo)

    def _compact_if_due(self, chat: Chat) -> None:
        if self.compacting or self._services.clock.now() < chat.state.compact_not_before:
            return
        state = chat.state
        if todo := plan_if_due(
            chat.view, chat.limits, state.last_compaction, lag=state.summary_lag
        ):
            self.compactor = Compactor(chat, self._between_turns, todo)

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[None]:
        async with self._between_turns:
            try:
                if self._chat:
                    await self._chat.refresh()
                yield
            except BaseException:
                # Memory may now hold uncommitted changes, so the chat is reloaded from the store.
                self._chat = None
                await self.interrupt_compaction(SHUTDOWN)
                raise
