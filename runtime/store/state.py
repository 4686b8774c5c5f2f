"""What a session remembers beside its view."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True, slots=True)
class Tally:
    """When a kind of notice was last posted, and the count that has gone unreported since."""

    posted_at: float | None = None
    untold: int = 0
    reason: str = ""


@dataclass(frozen=True, slots=True)
class NoticeState:
    """A chat's /notices setting, and the notices that are still to be posted."""

    wanted: bool | None = None  # as /notices set it; None leaves it to the configuration
    trims: Tally = field(default_factory=Tally)
    failures: Tally = field(default_factory=Tally)
    expired: bool = False  # retention removed part of the view, and the chat is not yet told


@dataclass(frozen=True, slots=True)
class LastAnswer:
    """What the model had before it when it last answered, for /why. It holds nobody's words."""

    first_id: int = 0  # of the turn
    last_id: int = 0
    view_from: int = 0  # the oldest entry in view
    summary_id: int = 0
    pins: int = 0
    notes: str = ""  # their keys, with spaces between


@dataclass(frozen=True, slots=True)
class SessionState:
    """A session's counters and flags, stored as JSON under these field names."""

    scale: float = 1.0
    calls: int = 0
    cache_hits: int = 0
    last_call_at: float | None = None  # or the last pruning, which also renews the prefix
    started: bool = False  # the `session_start` hooks have run
    stopped: bool = False  # the last turn was cancelled
    compactions: int = 0
    last_compaction: int = 0  # the newest entry's id at the last compaction
    unmeasured: bool = False  # no call has reported the view's size since the last compaction
    failed_compactions: int = 0  # in a row
    compact_not_before: float = 0.0
    notices: NoticeState = field(default_factory=NoticeState)
    provider: str = ""  # as /model chose it, in place of the agent's own
    language: str = ""  # as /language chose it
    postponed: str = ""  # the trace id of the last turn that had to wait for its provider
    postponed_at: float = 0.0  # when that turn began to wait
    in_group: bool = False  # a message has shown that several people can write here
    bot_name: str = ""  # as last known, for the turns that come before the platform's login
    linked_notes: str = ""  # the keys of the linked chats' notes that are in the prompt
    last_answer: LastAnswer = field(default_factory=LastAnswer)
    voice: bool = False  # as /voice set it
    title: str = ""  # a group's, as of its last message
    summary_lag: int = 0  # about how many messages come while a summary is being written

    def after_reset(self) -> "SessionState":
        """What /new keeps: the chat's choices, and what is known of the chat and its model."""
        return SessionState(
            scale=self.scale,
            notices=replace(self.notices, trims=replace(self.notices.trims, untold=0)),
            provider=self.provider,
            language=self.language,
            in_group=self.in_group,
            bot_name=self.bot_name,
            linked_notes=self.linked_notes,
            voice=self.voice,
            title=self.title,
        )
