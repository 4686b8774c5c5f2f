"""The typed events of a chat: its turns' endings, and each change to its view."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

SHUTDOWN = "shutdown"  # the `reason` of a compaction that the daemon's stop interrupted


class TrimReason(StrEnum):
    TOKEN_BUDGET = "token_budget"
    MESSAGE_CAP = "message_cap"
    PROVIDER_OVERFLOW = "provider_overflow"
    PROVIDER_REFUSAL = "provider_refusal"


class TurnOutcome(StrEnum):
    """How a turn ended."""

    ANSWERED = "answered"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Event:
    """The base of all events. `type` is the name under which an event is stored and published."""

    type: ClassVar[str]


@dataclass(frozen=True, slots=True)
class TurnFinished(Event):
    type = "turn_finished"
    outcome: TurnOutcome
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    view_tokens: int


@dataclass(frozen=True, slots=True)
class Departure(Event):
    """Entries in this range of ids left the view, or were shortened in it."""

    first_id: int
    last_id: int


@dataclass(frozen=True, slots=True)
class HistoryTrimmed(Departure):
    type = "history_trimmed"
    dropped_messages: int
    dropped_turns: int
    kept_turns: int
    tokens_before: int
    tokens_after: int
    reason: TrimReason


@dataclass(frozen=True, slots=True)
class Shortening(Departure):
    """Entries stayed in the view, in a shorter form."""

    messages: int
    tokens_before: int
    tokens_after: int


@dataclass(frozen=True, slots=True)
class ContextPruned(Shortening):
    """Old tool results were shortened while the prompt cache was cold."""

    type = "context_pruned"


@dataclass(frozen=True, slots=True)
class MicrocompactBoundary(Shortening):
    """Tool results were shortened because the request was too large, or was refused."""

    type = "microcompact_boundary"


@dataclass(frozen=True, slots=True)
class ImagesDropped(Shortening):
    type = "images_dropped"


@dataclass(frozen=True, slots=True)
class TurnRefused(Departure):
    """An earlier turn left the view, because the provider answered only without it."""

    type = "turn_refused"


@dataclass(frozen=True, slots=True)
class PartsWithheld(Departure):
    """Parts of these entries, such as images or quoted text, are no longer sent to the provider."""

    type = "parts_withheld"
    parts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PinsWithheld(Event):
    """One turn was answered without the pins and the notes."""

    type = "pins_withheld"


@dataclass(frozen=True, slots=True)
class SummaryDropped(Event):
    """The provider would not take the summary, or a hook's output."""

    type = "summary_dropped"


@dataclass(frozen=True, slots=True)
class CompactStarted(Event):
    type = "compact_started"
    attempt: int
    manual: bool


@dataclass(frozen=True, slots=True)
class CompactSkipped(Event):
    """A compaction would have freed nothing."""

    type = "compact_skipped"
    manual: bool
    late: bool = False  # this became clear only after the summary was written


@dataclass(frozen=True, slots=True)
class CompactFailed(Event):
    """An attempt at a compaction ended, and the view is unchanged."""

    type = "compact_failed"
    state: str  # retrying, failed or interrupted
    attempt: int
    manual: bool
    reason: str


@dataclass(frozen=True, slots=True)
class CompactCompleted(Event):
    type = "compact_completed"
    manual: bool
    strategy: str
    summarized_turns: int
    summarized_message_count: int
    kept_turns: int
    kept_message_count: int
    first_at: float
    last_at: float
    last_summarized_message_id: int
    preserved_segment: tuple[int, int]
    summary_message_ids: tuple[int, ...]
    attachment_message_ids: tuple[int, ...]
    hook_result_message_ids: tuple[int, ...]
    auto_compact_threshold: int
    pre_compact_token_count: int
    post_compact_token_count: int
    will_retrigger_next_turn: bool
    true_post_compact_token_count: int | None = None  # the store adds it after the next call


@dataclass(frozen=True, slots=True)
class CompactBoundary(Departure):
    """A summary took the place of these entries."""

    type = "compact_boundary"


@dataclass(frozen=True, slots=True)
class CheckpointCreated(Event):
    type = "checkpoint_created"
    name: str
    cause: str


@dataclass(frozen=True, slots=True)
class RewindTriggered(Departure):
    type = "rewind_triggered"
    to: str  # a checkpoint's name, "last turn" or "before the summary"
    view_tokens: int | None = field(default=None, compare=False)  # afterwards


@dataclass(frozen=True, slots=True)
class SessionReset(Departure):
    type = "session_reset"
    view_tokens: int | None = field(default=None, compare=False)  # afterwards


@dataclass(frozen=True, slots=True)
class Expired(Departure):
    """Retention deleted these entries from the transcript."""

    type = "history_expired"
    in_view: bool  # the view lost something


@dataclass(frozen=True, slots=True)
class HookContextAdded(Event):
    type = "hook_context_added"
    entry_id: int


@dataclass(frozen=True, slots=True)
class PinsChanged(Event):
    type = "pins_changed"
    pins: int
    view_tokens: int | None = field(default=None, compare=False)  # afterwards


@dataclass(frozen=True, slots=True)
class Occurrence:
    """An event with its session, time and trace id."""

    session_id: str
    at: float
    trace_id: str
    event: Event
