"""One compaction, run in the background while its chat goes on."""

import asyncio
import logging
from dataclasses import replace

from runtime.chat import Chat
from runtime.context.compaction import Plan, State, Thresholds
from runtime.context.summary import summary_entry
from runtime.context.view import split_turns
from runtime.events import CompactBoundary, CompactCompleted, CompactFailed, CompactStarted
from runtime.messages import Entry, Kind
from runtime.store.base import insist
from runtime.summariser import BadSummary, Summariser

log = logging.getLogger(__name__)

RETRY_DELAY = 2.0
FIRST_BACK_OFF = 60.0
LONGEST_BACK_OFF = 3600.0


class Compactor:
    def __init__(
        self, chat: Chat, between_turns: asyncio.Lock, plan: Plan, *, manual: bool, focus: str = ""
    ) -> None:
        self.state = State.STARTED
        self._chat = chat
        self._between_turns = between_turns
        self._plan = plan
        self._manual = manual
        self._focus = focus
        self._attempt = 1
        self.task = asyncio.create_task(self._run(), name=f"compact {chat.id}")

    async def interrupt(self, reason: str) -> bool:
        """End it, if it is still running, and leave the view as it is."""
        if not self.state.running:
            return False
        self.state = self.state.to(State.INTERRUPTED)
        self.task.cancel()
        await asyncio.wait([self.task])
        await self._chat.report(self._failure(reason))
        return True

    async def _run(self) -> None:
        chat, plan = self._chat, self._plan
        trimmed = await self._trimmed()
        while True:
            await chat.report(CompactStarted(self._attempt, self._manual))
            summariser = Summariser(chat.setup.agent, chat.limits, plan, trimmed, self._focus)
            try:
                text = await summariser.write(self._attempt)
            except Exception as error:
                if not isinstance(error, BadSummary):
                    log.exception("%s: unexpected failure in a compaction", chat.id)
                if not await self._retry(str(error)):
                    return None
            else:
                async with self._between_turns:
                    return await self._apply(text, [*trimmed, *plan.entries])

    async def _trimmed(self) -> list[Entry]:
        """The turns that left the view since the last summary."""
        services, record = self._chat.services, self._plan.view.record
        if not self._plan.view.has_gap:
            return []
        span = record.summarised_through, record.trimmed_through
        entries = await insist(lambda: services.store.entries(self._chat.id, *span), services.clock)
        return [
            entry
            for entry in entries
            if entry.kind in (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT)
            and not record.hides(entry.id)
        ]

    async def _retry(self, reason: str) -> bool:
        chat, clock = self._chat, self._chat.services.clock
        self.state = self.state.to(State.RETRYING)
        if self._attempt < chat.setup.agent.profile.compaction.max_attempts:
            await chat.report(self._failure(reason))
            await clock.sleep(RETRY_DELAY * self._attempt)
            self._attempt += 1
            self.state = self.state.to(State.STARTED)
            return True
        async with self._between_turns:
            self.state = self.state.to(State.FAILED)
            failures = chat.state.failed_compactions
            pause = min(LONGEST_BACK_OFF, FIRST_BACK_OFF * 2 ** min(failures, 10))
            chat.state = replace(
                chat.state, failed_compactions=failures + 1, compact_not_before=clock.now() + pause
            )
            await chat.commit(events=[self._failure(reason)])
        return False

    def _failure(self, reason: str) -> CompactFailed:
        return CompactFailed(self.state, self._attempt, self._manual, reason)

    async def _apply(self, text: str, covered: list[Entry]) -> None:
        chat, plan = self._chat, self._plan
        before, limits = chat.view, chat.limits
        if before.record.epoch != plan.view.record.epoch:
            self.state = self.state.to(State.INTERRUPTED)
            await chat.report(self._failure("the view was replaced"))
            return
        self.state = self.state.to(State.COMPLETED)
        source = chat.setup.agent.model.name
        entry = summary_entry(text, chat.next_id(), chat.services.clock.now(), source)
        chat.view = after = before.summarised(entry, plan.through)
        chat.state = replace(
            chat.state,
            compactions=chat.state.compactions + 1,
            last_compaction=entry.id,
            failed_compactions=0,
            compact_not_before=0.0,
        )
        completed = CompactCompleted(
            manual=self._manual,
            summarized_turns=len(split_turns(covered)),
            summarized_message_count=len(covered),
            kept_turns=len(split_turns(after.entries)),
            kept_message_count=len(after.entries),
            first_at=covered[0].at,
            last_at=covered[-1].at,
            pre_compact_token_count=limits.size(before.messages),
            post_compact_token_count=limits.size(after.messages),
            will_retrigger_next_turn=Thresholds.of(after, limits).reached_by(after.entries),
        )
        boundary = CompactBoundary(plan.through, (entry.id,))
        await chat.commit(entries=[entry], events=[boundary, completed])
