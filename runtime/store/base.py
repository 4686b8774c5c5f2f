"""The store's interface: operations of the domain, each all-or-nothing and durable on return."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from runtime.context.view import Checkpoint, View, ViewRecord
from runtime.events import Occurrence
from runtime.messages import Entry, Inbound, Outbound
from runtime.search.index import Index, VectorIndex
from runtime.store.archive import Archive
from runtime.store.jobs import JobStore
from runtime.store.ledger import Ledger
from runtime.store.pairings import Pairings
from runtime.store.state import SessionState
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)
T = TypeVar("T")


class StoreError(Exception):
    """The store could not do what was asked, and changed nothing."""


@dataclass(frozen=True, slots=True)
class Change:
    """What one commit does to one session."""

    session_id: str
    entries: Sequence[Entry] = ()  # appended to the transcript
    record: ViewRecord | None = None
    state: SessionState | None = None
    events: Sequence[Occurrence] = ()
    outbound: Sequence[Outbound] = ()
    checkpoints: Sequence[Checkpoint] = ()
    done: Inbound | None = None  # the inbox message that this commit finishes
    set_aside: Inbound | None = None  # a message that is given up on; the inbox keeps its text
    expire_through: int = 0  # delete the entries up to this id, and what depends on them
    measured: int | None = None  # the last compaction's `true_post_compact_token_count`
    erase: bool = False  # first delete all that is stored of the session
    marks: Mapping[str, str] = field(default_factory=dict)  # an empty value deletes its mark


@dataclass(frozen=True, slots=True)
class StoredSession:
    """What `Store.load` returns: all that is needed to continue a session."""

    view: View
    state: SessionState
    last_id: int
    waiting: Sequence[Entry]  # the newest context entries that no turn has quoted yet


@dataclass(frozen=True, slots=True)
class Queued:
    """A message in the outbox."""

    id: int
    at: float
    message: Outbound
    pieces_sent: int = 0


class Store(Protocol):
    """All stored data: the inbox, the outbox, the sessions, and the parts that its properties name.

    Operations take effect in the order they were called, even if the caller is cancelled.
    """

    @property
    def index(self) -> Index: ...

    @property
    def vectors(self) -> VectorIndex: ...

    @property
    def archive(self) -> Archive: ...

    @property
    def ledger(self) -> Ledger: ...

    @property
    def pairings(self) -> Pairings: ...

    @property
    def jobs(self) -> JobStore: ...

    async def accept(
        self, messages: Sequence[Inbound], outbound: Sequence[Outbound] = ()
    ) -> list[Inbound]:
        """Put messages in the inbox and the outbox. Returns those not seen before."""

    async def unfinished(self, *, keys: Sequence[str] | None = None) -> list[Inbound]:
        """The inbox's messages that are not done, oldest first; with `keys`, only those."""

    async def merge(self, message: Inbound, absorbed: Sequence[Inbound]) -> None:
        """Rewrite a waiting message, and finish those that it now includes."""

    async def count_crashes(self, message: Inbound, crashes: int) -> None:
        """Store the count, and the message's `attempted_in`."""

    async def load(self, session_id: str, record: ViewRecord | None = None) -> StoredSession:
        """Read a session's live view, or the one that `record` describes, and nothing older."""

    async def outline(self, session_id: str) -> tuple[ViewRecord, int]:
        """A session's view record and its last entry's id, without reading any entry."""

    async def entries(self, session_id: str, after: int, through: int) -> list[Entry]:
        """A stretch of a transcript, of every kind."""

    async def checkpoints(self, session_id: str) -> list[Checkpoint]:
        """Oldest first."""

    async def departure(self, session_id: str, entry_id: int, types: Sequence[str]) -> float | None:
        """The time of the newest event of these types whose range of ids includes the entry."""

    async def commit(self, change: Change) -> None: ...

    def watch_outbox(self, watcher: Callable[[Queued], None]) -> None:
        """Have `watcher` called, in order, with each message once it is in the outbox."""

    async def unsent(self) -> list[Queued]: ...

    async def mark_progress(self, outbox_id: int, pieces_sent: int) -> None: ...

    async def mark_sent(self, outbox_id: int) -> None: ...

    async def mark_refused(self, outbox_id: int, reason: str) -> bool:
        """Stop trying, but keep the message. Returns whether it is the result of a job's run."""

    async def marks(self, prefix: str) -> dict[str, str]:
        """The marks whose names start with `prefix`. A mark is a small value, such as a cursor."""

    async def set_marks(self, marks: Mapping[str, str]) -> None: ...

    async def post_once(self, mark: str, value: str, outbound: Sequence[Outbound]) -> None:
        """Put messages in the outbox and set the mark, unless it has that value already."""

    async def older_than(self, cutoff: float) -> list[str]:
        """The sessions whose first entry is from before the cutoff."""

    async def first_since(self, session_id: str, cutoff: float) -> int | None:
        """The id of a session's first entry that is not from before the cutoff."""

    async def finish_deleting(self, session_id: str) -> None:
        """Delete, in small steps, the rows that an erasure or expiry left for later."""

    async def finish_chores(self) -> None:
        """Do, in small steps, all that an upgrade or an earlier run left for later."""

    async def damage(self) -> str:
        """What is wrong with the stored data, or "". It may take long, and holds up nothing."""

    async def sweep(self, cutoff: float) -> None:
        """Delete the older imports, events, jobs' runs, and finished or refused messages.

        Call it after a round of `expire_through` changes, which it finishes and scrubs.
        """

    async def writable(self) -> bool: ...

    async def close(self) -> None: ...


async def retry_until_stored(operation: Callable[[], Awaitable[T]], clock: Clock) -> T:
    """Repeat an operation until the store takes it.

    Work that is already paid for, such as a model's answer, waits until a full disk has room.
    """
    backoff = Backoff(clock)
    while True:
        try:
            return await operation()
        except StoreError as error:
            log.error("%s. Trying again.", error)
        await backoff.pause()
