"""Which words a chat gets for an outcome, and which notices for its events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from bot import texts
from bot.texts.language import current_language, speaking
from runtime.chats.session import CompactionStart
from runtime.context.compaction import CompactionState
from runtime.events import (
    SHUTDOWN,
    CompactCompleted,
    CompactFailed,
    CompactSkipped,
    Event,
    Expired,
    HistoryTrimmed,
    PartsWithheld,
    PinsWithheld,
    SummaryDropped,
    TrimReason,
    TurnFinished,
    TurnRefused,
)
from runtime.providers.base import Completion
from runtime.store.state import NoticeState, Tally

QUIET_SECONDS = 600


def reply_text(outcome: Completion | Exception) -> str:
    if isinstance(outcome, Exception):
        return texts.failure(outcome)
    note = texts.DECLINED if outcome.declined else texts.CUT_OFF
    return f"{outcome.whole_text}\n\n{note}".strip() if outcome.cut_off else outcome.whole_text


def _due(tally: Tally, now: float) -> bool:
    return bool(tally.untold) and (
        tally.posted_at is None or now - tally.posted_at >= QUIET_SECONDS
    )


@dataclass(frozen=True, slots=True)
class ChatNarrator:
    """The `Narrator` of one chat.

    Each compaction gets its notice. Trims and failures are reported at once the first time, then at
    most every ten minutes. Whoever sends /compact is told the result even with notices off.
    """

    enabled: bool
    zone: tzinfo
    language: Callable[[], str] = current_language  # asked each time: a compaction may end late

    def reply(self, outcome: Completion | Exception) -> str:
        with speaking(self.language()):
            return reply_text(outcome)

    def notices(
        self, events: Sequence[Event], state: NoticeState, now: float, *, hold: bool
    ) -> tuple[list[str], NoticeState]:
        with speaking(self.language()):
            lines, state = self._notices(events, state, now, hold=hold)
            return [str(line) for line in lines], state

    def _notices(
        self, events: Sequence[Event], state: NoticeState, now: float, *, hold: bool
    ) -> tuple[list[str], NoticeState]:
        lines = []
        enabled = self.enabled if state.wanted is None else state.wanted
        trims, failures, expired = state.trims, state.failures, state.expired
        for event in events:
            match event:
                case CompactCompleted() if enabled or event.manual:
                    span = event.first_at, event.last_at
                    days = (datetime.fromtimestamp(at, self.zone).date() for at in span)
                    lines.append(texts.compacted(event, *days))
                    failures = replace(failures, untold=0)
                case CompactSkipped(manual=True, late=True):
                    lines.append(texts.COMPACTING[CompactionStart.SKIPPED])
                case Expired() if enabled:
                    # Told with the next turn, so that an idle chat is not disturbed.
                    return [], replace(state, expired=expired or event.in_view)
                case TurnFinished() if expired:
                    lines.append(texts.EXPIRED)
                    expired = False
                case SummaryDropped() if enabled:
                    lines.append(texts.SUMMARY_DROPPED)
                case PartsWithheld() if enabled:
                    lines.append(texts.withheld(event.parts))
                case TurnRefused() if enabled:
                    lines.append(texts.TURN_REFUSED)
                case PinsWithheld():  # always told: only a person can remove a pin or a note
                    lines.append(texts.PINS_WITHHELD)
                case CompactFailed(state=CompactionState.FAILED, manual=True):
                    lines.append(texts.COMPACT_COMMAND_FAILED)
                case CompactFailed(manual=True) if event.reason == SHUTDOWN:
                    lines.append(texts.COMPACT_COMMAND_FAILED)
                case CompactFailed(state=CompactionState.FAILED) if enabled:
                    failures = replace(failures, untold=failures.untold + 1)
                case HistoryTrimmed() if enabled:
                    trims = Tally(trims.posted_at, trims.untold + event.dropped_turns, event.reason)
        if not enabled:
            return lines, NoticeState(state.wanted)
        if not hold and _due(trims, now):
            lines.insert(0, texts.trimmed(trims.untold, TrimReason(trims.reason)))
            trims = Tally(now)
        if not hold and _due(failures, now):
            lines.append(texts.COMPACTION_FAILED)
            failures = Tally(now)
        return lines, replace(state, trims=trims, failures=failures, expired=expired)
