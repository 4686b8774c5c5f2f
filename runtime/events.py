"""Everything observable about a chat, as typed values."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar


class TrimReason(StrEnum):
    TOKEN_BUDGET = "token_budget"
    MESSAGE_CAP = "message_cap"
    PROVIDER_OVERFLOW = "provider_overflow"


class Outcome(StrEnum):
    """How a turn ended."""

    ANSWERED = "answered"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Event:
    type: ClassVar[str]


@dataclass(frozen=True, slots=True)
class TurnFinished(Event):
    type = "turn_finished"
    outcome: Outcome
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    view_tokens: int


@dataclass(frozen=True, slots=True)
class HistoryTrimmed(Event):
    type = "history_trimmed"
    dropped_messages: int
    dropped_turns: int
    kept_turns: int
    tokens_before: int
    tokens_after: int
    reason: TrimReason


@dataclass(frozen=True, slots=True)
class MicrocompactBoundary(Event):
    type = "microcompact_boundary"
    shortened_results: int
    tokens_before: int
    tokens_after: int


@dataclass(frozen=True, slots=True)
class CompactStarted(Event):
    type = "compact_started"
    attempt: int
    manual: bool


@dataclass(frozen=True, slots=True)
class CompactFailed(Event):
    """An attempt ended and the view is as it was."""

    type = "compact_failed"
    state: str  # retrying, failed or interrupted
    attempt: int
    manual: bool
    reason: str


@dataclass(frozen=True, slots=True)
class CompactCompleted(Event):
    type = "compact_completed"
    manual: bool
    summarized_turns: int
    summarized_message_count: int
    kept_turns: int
    kept_message_count: int
    first_at: float
    last_at: float
    pre_compact_token_count: int
    post_compact_token_count: int
    will_retrigger_next_turn: bool


@dataclass(frozen=True, slots=True)
class CompactBoundary(Event):
    type = "compact_boundary"
    last_summarized_message_id: int
    summary_message_ids: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Occurrence:
    """An event with its place and time."""

    session_id: str
    at: float
    trace_id: str
    event: Event
