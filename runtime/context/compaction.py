"""When a chat is compacted, what a compaction covers, and the states it passes through.

A compaction fixes its last entry and the view's epoch when it starts, writes a summary while
the chat goes on, and is applied between two turns. Only `completed` changes the view.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from runtime.context.limits import Limits, total
from runtime.context.summary import naming_files
from runtime.context.view import View, end_of, join_turns, split_turns
from runtime.events import CompactCompleted
from runtime.messages import Entry
from runtime.tokens import BYTES_PER_TOKEN

_ONE_TURN = 2  # messages
_LEAST_KEPT = 4  # messages, however many more are expected before the summary arrives


class CompactionState(StrEnum):
    """The stage that a compaction is in. `_NEXT` lists the allowed transitions."""

    STARTED = "started"
    RETRYING = "retrying"
    COMPLETED = "completed"
    SKIPPED = "skipped"
    INTERRUPTED = "interrupted"
    FAILED = "failed"

    @property
    def running(self) -> bool:
        return self in _NEXT

    def to(self, state: "CompactionState") -> "CompactionState":
        if state not in _NEXT.get(self, ()):
            raise ValueError(f"a compaction cannot go from {self} to {state}")
        return state


_NEXT = {
    CompactionState.STARTED: (
        CompactionState.COMPLETED,
        CompactionState.SKIPPED,
        CompactionState.INTERRUPTED,
        CompactionState.RETRYING,
    ),
    CompactionState.RETRYING: (
        CompactionState.STARTED,
        CompactionState.FAILED,
        CompactionState.INTERRUPTED,
    ),
}


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The size of a view, in messages or in tokens, at which an automatic compaction is due."""

    messages: int
    tokens: int  # in estimated units, like an entry's

    @classmethod
    def of(cls, view: View, limits: Limits, *, lag: int = 0) -> "Thresholds":
        """`lag` is how many messages to leave room for while the summary is being written."""
        settings = limits.profile.compaction
        if settings.strategy == "rules":
            messages, tokens = 24, limits.unscaled(3000)
        else:
            messages = limits.profile.structured_cap * 4 // 5
            tokens = (limits.room(limits.budget) - total(view.standing)) * 3 // 4
            if lag:
                earlier = min(messages, limits.profile.structured_cap - lag - _ONE_TURN)
                messages, tokens = earlier, tokens * earlier // max(1, messages)
        if settings.threshold_tokens:
            tokens = limits.unscaled(settings.threshold_tokens)
        return cls(max(1, settings.threshold_messages or messages), max(1, tokens))

    def reached_by(self, entries: Sequence[Entry], share: float = 1) -> bool:
        return len(entries) >= self.messages * share or total(entries) >= self.tokens * share


@dataclass(frozen=True, slots=True)
class Plan:
    """What one compaction will summarise. It is fixed when the compaction starts."""

    view: View  # the view when the compaction started
    through: int  # the last entry that the summary covers
    entries: tuple[Entry, ...]  # the entries that the summary replaces in the view
    max_chars: int


def plan(view: View, limits: Limits, *, lag: int = 0) -> Plan | None:
    """Plan to summarise all but the newest turns. None if no turn, shown or trimmed, is left."""
    settings = limits.profile.compaction
    turns = split_turns(view.entries)
    keep = min(settings.recent_keep, limits.profile.structured_cap)
    keep = max(keep - lag, min(keep, _LEAST_KEPT))
    room = Thresholds.of(view, limits).tokens // 2
    start, count, size = len(turns), 0, 0
    for turn in reversed(turns):
        if count and (count >= keep or size + total(turn) > room):
            break
        start, count, size = start - 1, count + len(turn), size + total(turn)
    if not (start or view.has_gap):
        return None
    usual = 1800 if settings.strategy == "rules" else 6000
    # Under a small budget, a summary of the configured size would crowd out the chat.
    quarter = max(200, limits.room(limits.budget) * BYTES_PER_TOKEN // 4)
    max_chars = min(settings.summary_max_chars or usual, quarter)
    through = end_of(turns[start - 1]) if start else view.record.trimmed_through
    return Plan(view, through, join_turns(turns[:start]), max_chars)


def plan_if_due(view: View, limits: Limits, last_compaction: int, *, lag: int = 0) -> Plan | None:
    """The plan for an automatic compaction; `last_compaction` is the newest entry at that time.

    A compaction must free a quarter of a threshold, and the chat must have grown by as much since
    the last compaction. Otherwise a large kept tail would set off a summary on every turn.
    """
    lag = _lag_to_allow_for(lag, limits)
    thresholds = Thresholds.of(view, limits, lag=lag)
    if limits.profile.compaction.strategy == "off" or not thresholds.reached_by(view.entries):
        return None
    growth = [entry for entry in view.entries if entry.id > last_compaction]
    due = plan(view, limits, lag=lag) if thresholds.reached_by(growth, 0.25) else None
    return due if due and thresholds.reached_by(due.entries, 0.25) else None


def lag_of(finished: Plan, view: View, earlier_lag: int) -> int:
    """How many messages came while a summary was written. A slow one is forgotten by degrees."""
    known = max((entry.id for entry in finished.view.entries), default=finished.through)
    return max(sum(entry.id > known for entry in view.entries), earlier_lag * 3 // 4)


def _lag_to_allow_for(lag: int, limits: Limits) -> int:
    """A trim voids the prompt cache, and the summary that follows would void it again.

    So a chat that has outrun its summary starts the next one earlier, unless an admin has set when.
    """
    cap, settings = limits.profile.structured_cap, limits.profile.compaction
    is_set = settings.threshold_messages or settings.threshold_tokens
    return 0 if is_set or lag <= cap - cap * 4 // 5 else min(lag, cap // 2)


def result(
    covered: Sequence[Entry], before: View, after: View, limits: Limits, *, manual: bool
) -> CompactCompleted:
    """The record of a compaction that summarised `covered` and turned one view into the other."""
    thresholds, summary = Thresholds.of(after, limits), after.summary
    kept = [entry.id for entry in after.entries] or [0]
    new_hook = after.hook if after.hook != before.hook else None
    return CompactCompleted(
        manual=manual,
        strategy=limits.profile.compaction.strategy,
        summarized_turns=len(split_turns(covered)),
        summarized_message_count=len(covered),
        kept_turns=len(split_turns(after.entries)),
        kept_message_count=len(after.entries),
        first_at=covered[0].at,
        last_at=covered[-1].at,
        last_summarized_message_id=covered[-1].id,
        preserved_segment=(kept[0], kept[-1]),
        summary_message_ids=(after.record.summary_id,),
        attachment_message_ids=naming_files(covered, summary.text if summary else ""),
        hook_result_message_ids=(new_hook.id,) if new_hook else (),
        auto_compact_threshold=limits.scaled(thresholds.tokens),
        pre_compact_token_count=limits.size(before.messages),
        post_compact_token_count=limits.size(after.messages),
        will_retrigger_next_turn=thresholds.reached_by(after.entries),
    )
