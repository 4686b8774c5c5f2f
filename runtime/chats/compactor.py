"""One compaction, run in the background while its chat goes on."""

import asyncio
import logging

from runtime.agents.hooks import HookEvent, run_hooks
from runtime.agents.spend import CapReached
from runtime.chats.chat import Chat
from runtime.chats.summariser import BadSummary, Summariser
from runtime.context.compaction import CompactionState, Plan
from runtime.context.digest import digest
from runtime.context.limits import total
from runtime.context.summary import summary_text
from runtime.events import CompactFailed, CompactSkipped, CompactStarted
from runtime.messages import Entry, Kind
from runtime.store.base import retry_until_stored
from runtime.store.ledger import Payer, Purpose
from runtime.system.tasks import cancel
from runtime.tokens import estimate_tokens

log = logging.getLogger(__name__)

RETRY_DELAY = 2.0
FIRST_BACK_OFF = 60.0
LONGEST_BACK_OFF = 3600.0
MOST_TRIMMED = 2000  # entries; summarising all of a long imported log could cost millions of tokens
_IN_TURNS = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT)


class Compactor:
    """The background task of one compaction: hooks, the summary with retries, and the commit.

    `Session` starts it. It changes the chat only while it holds the `between_turns` lock.
    """

    def __init__(
        self,
        chat: Chat,
        between_turns: asyncio.Lock,
        plan: Plan,
        asked_by: str = "",
        focus: str = "",
    ) -> None:
        """`asked_by` is who sent /compact, and pays for it beside the chat."""
        self.state = CompactionState.STARTED
        self._chat = chat
        self._between_turns = between_turns
        self._plan = plan
        self._manual = bool(asked_by)
        self._payer = Payer(chat.id, Purpose.COMPACTION, asked_by)
        self._attempt = 1
        self._outages = 0
        self._facts: list[str] = []
        self.task = asyncio.create_task(self._run(focus), name=f"compact {chat.id}")

    async def interrupt(self, reason: str) -> bool:
        """Cancel the compaction and leave the view as it is. False if it is not running."""
        if not self.state.running:
            return False
        self.state = self.state.to(CompactionState.INTERRUPTED)
        await cancel(self.task)
        await self._chat.report(self._failure(reason))
        return True

    async def _run(self, focus: str) -> None:
        trigger = "manual" if self._manual else "auto"
        hook_focus = await self._hooks("pre_compact", trigger=trigger, focus=focus)
        while True:
            await self._chat.report(CompactStarted(self._attempt, self._manual))
            try:
                trimmed = await self._trimmed()
                text = await self._summarise(trimmed, f"{focus}\n{hook_focus}".strip())
                break
            except Exception as error:
                if not isinstance(error, BadSummary | CapReached):
                    log.exception("%s: unexpected failure in a compaction", self._chat.id)
                if not await self._retry(error):
                    return
        context = text and await self._hooks("session_start", source="compact", summary=text)
        async with self._between_turns:
            if text:
                self.state = self.state.to(CompactionState.COMPLETED)
                covered = [*trimmed, *self._plan.entries]
                self._chat.apply_summary(
                    text, self._plan, covered, self._facts, context, manual=self._manual
                )
            else:
                self.state = self.state.to(CompactionState.SKIPPED)
                self._chat.skip_compaction(CompactSkipped(self._manual, late=True))
            await self._chat.commit()

    async def _hooks(self, event: HookEvent, **facts: object) -> str:
        return await run_hooks(self._chat.services.hooks, event, session_id=self._chat.id, **facts)

    async def _trimmed(self) -> list[Entry]:
        """The turns that left the view since the last summary."""
        store, record = self._chat.services.store, self._plan.view.record
        if not self._plan.view.has_gap:
            return []
        last = record.trimmed_through
        span = max(record.summarised_through, last - MOST_TRIMMED), last
        entries = await retry_until_stored(
            lambda: store.entries(self._chat.id, *span), self._chat.services.clock
        )
        shown = (e for e in entries if e.kind in _IN_TURNS and not record.hides(e.id))
        return [record.withholding(entry) for entry in shown]

    async def _summarise(self, trimmed: list[Entry], focus: str) -> str:
        """The summary, or "" if there is nothing to gain."""
        chat, plan = self._chat, self._plan
        covered, earlier = [*trimmed, *plan.entries], plan.view.summary
        source = total([*covered, earlier] if earlier else covered)
        if not covered:
            return ""
        if chat.limits.profile.compaction.strategy == "rules":
            text = digest(summary_text(earlier), covered, plan.max_chars)
            return text if estimate_tokens(text) < source else ""
        summariser = Summariser(
            chat, chat.setup.agent.summariser(self._outages), plan, trimmed, focus, self._payer
        )
        text = await summariser.write(self._attempt, source)
        self._facts = summariser.facts
        return text

    async def _retry(self, error: Exception) -> bool:
        chat, clock, reason = self._chat, self._chat.services.clock, str(error)
        self.state = self.state.to(CompactionState.RETRYING)
        attempts = (
            0 if isinstance(error, CapReached) else chat.limits.profile.compaction.max_attempts
        )
        if self._attempt < attempts:
            await chat.report(self._failure(reason))
            outage = error.outage if isinstance(error, BadSummary) else None
            self._outages += outage is not None
            asked = min(LONGEST_BACK_OFF, outage.retry_after or 0) if outage else 0
            await clock.sleep(max(asked, RETRY_DELAY * self._attempt))
            self._attempt += 1
            self.state = self.state.to(CompactionState.STARTED)
            return True
        async with self._between_turns:
            self.state = self.state.to(CompactionState.FAILED)
            failures = chat.state.failed_compactions
            pause = min(LONGEST_BACK_OFF, FIRST_BACK_OFF * 2 ** min(failures, 10))
            chat.fail_compaction(self._failure(reason), not_before=clock.now() + pause)
            await chat.commit()
        return False

    def _failure(self, reason: str) -> CompactFailed:
        return CompactFailed(self.state, self._attempt, self._manual, reason)
