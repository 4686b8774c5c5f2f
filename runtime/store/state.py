"""What a session remembers beside its view."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Tally:
    """When a kind of notice was last posted, and how much has gone untold since."""

    posted_at: float | None = None
    untold: int = 0
    reason: str = ""


@dataclass(frozen=True, slots=True)
class NoticeState:
    wanted: bool | None = None  # as /notices set it; None leaves it to the configuration
    trims: Tally = field(default_factory=Tally)
    failures: Tally = field(default_factory=Tally)
    expired: bool = False  # retention took from the view, and that is not yet told


@dataclass(frozen=True, slots=True)
class SessionState:
    scale: float = 1.0
    calls: int = 0
    cache_hits: int = 0
    last_call_at: float | None = None  # or the last pruning, which also renews the prefix
    started: bool = False  # the `session_start` hooks have run
    stopped: bool = False  # the last turn was cancelled
    compactions: int = 0
    last_compaction: int = 0  # the newest entry when it was applied
    unmeasured: bool = False  # no call has reported the view's size since then
    failed_compactions: int = 0  # in a row
    compact_not_before: float = 0.0
    notices: NoticeState = field(default_factory=NoticeState)
    provider: str = ""  # as /model chose it, in place of the agent's own
    postponed: str = ""  # the trace id of the last turn that had to wait for its provider,
    postponed_at: float = 0.0  # and since when
