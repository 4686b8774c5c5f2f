"""The store's interface to whole sessions."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from runtime.context.view import Checkpoint, ViewRecord
from runtime.messages import Entry, Inbound
from runtime.store.state import SessionState


class ArchiveError(Exception):
    """The session's state forbids the operation. The text gives the remedy; nothing changed."""

    @classmethod
    def in_use(cls, session_id: str) -> "ArchiveError":
        return cls(
            f"{session_id} already has a transcript. Add the file to its past with --append, "
            "choose another id with --session, or erase the chat first by sending it /forget."
        )


@dataclass(frozen=True, slots=True)
class SessionListing:
    session_id: str
    entries: int
    last_at: float | None
    name: str = field(default="", compare=False)  # as `Archive.names_of_chats` gives it
    member: str = field(default="", compare=False)  # the speaker by whose name a search found it


@dataclass(frozen=True, slots=True)
class PastEvent:
    """An event as it was recorded, perhaps by a version whose events had other fields."""

    at: float
    trace_id: str
    type: str
    data: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Extent:
    """How far an append-only table reached for one session."""

    count: int
    last_id: int
    last_at: float | None  # distinguishes the last row from a row that reused its id after /forget


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A session at one moment: what can change, and the extent of what only grows."""

    session_id: str
    record: ViewRecord
    state: SessionState
    checkpoints: Sequence[Checkpoint]
    entries: Extent
    events: Extent
    past: Extent = Extent(0, 0, None)


@dataclass(frozen=True, slots=True)
class WholeSession:
    """Everything that is stored of one session, as an import hands it to `Archive.restore`."""

    entries: Sequence[Entry]
    record: ViewRecord = field(default_factory=ViewRecord)
    state: SessionState = field(default_factory=SessionState)
    checkpoints: Sequence[Checkpoint] = ()
    events: Sequence[PastEvent] = ()
    past: Sequence[Entry] = ()  # see `runtime.search.past`


@dataclass(frozen=True, slots=True)
class NewPast:
    """What an import adds to a chat's past."""

    snapshot: Snapshot  # of the chat, when the entries were compared with those that it has
    entries: Iterable[Entry]  # read once, a few at a time; the store gives them their ids
    title: str = ""  # for a group that the store does not know yet


@dataclass(frozen=True, slots=True)
class MemberErasure:
    """What /forget me changes in one session."""

    command: Inbound  # its sender is the member; the messages that came after it are left alone
    erased: Set[int]  # entries, by id
    rewritten: Sequence[Entry]  # each takes the place of the entry with its id
    record: ViewRecord
    checkpoints: Sequence[Checkpoint]  # in place of all the session's
    traces: Set[str]  # of the member's turns, whose events are deleted
    blanked: Callable[[str], str]  # a text without the member's wording, for others' jobs


class Scrub(Protocol):
    """The removal from the disk of every copy of a session whose rows were erased."""

    async def attempt(self) -> bool:
        """False while something keeps a copy: an unsent reply, a reader, or a lack of room."""


class Archive(Protocol):
    """Whole sessions: listing, reading out and putting back."""

    async def sessions(self) -> list[SessionListing]:
        """The most recently active first."""

    async def browse(self, holding: str, skip: int, most: int) -> tuple[list[SessionListing], int]:
        """A page of the sessions with these words in their id or a name, and how many they are."""

    async def holds(self, session_id: str) -> bool:
        """Whether `browse` lists the session."""

    async def names_of_people(self, people: Sequence[str]) -> dict[str, str]:
        """The newest name of each who has words in a transcript."""

    async def people_named(self, text: str, most: int) -> dict[str, str]:
        """Those with these words in their id or newest name, in the order of their names."""

    async def names_of_chats(self, session_ids: Sequence[str]) -> dict[str, str]:
        """A group's title, or else the last speakers' names. A chat with neither is left out."""

    async def entries_before(self, session_id: str, before: int | None, most: int) -> list[Entry]:
        """The nearest entries below an id, or the last ones. Oldest first."""

    async def entries_after(self, session_id: str, after: int, most: int) -> list[Entry]:
        """The nearest entries above an id. Oldest first."""

    async def latest_events(
        self, session_id: str, types: Sequence[str], before: int | None, most: int
    ) -> dict[int, PastEvent]:
        """By id, oldest first: the newest of these types that lie before an id."""

    async def chosen_languages(self) -> dict[str, str]:
        """The `language` in each session's state, where there is one."""

    async def backlog(self) -> tuple[int, int]:
        """How many messages wait for an answer, and how many to be sent."""

    async def state(self, session_id: str) -> SessionState:
        """For a chat that may not be in memory."""

    async def snapshot(self, session_id: str) -> Snapshot:
        """The snapshot of an unknown session is empty."""

    def entries(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[Entry]:
        """The snapshot's entries, or its `last` few, oldest first. They are read in pages.

        Raises `ArchiveError` if the session is erased meanwhile.
        """

    def events(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[PastEvent]:
        """Like `entries`."""

    def past(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[Entry]:
        """Like `entries`, for the chat's imported past."""

    async def past_span(self, session_id: str) -> tuple[int, int]:
        """The ids of the chat's imported past are `after < id <= through`."""

    async def restore(self, session_id: str, session: WholeSession) -> None:
        """Store the session. Raises `ArchiveError` if its id is in use.

        It is written in small steps, and appears whole or not at all, also after a kill.
        """

    async def add_pasts(self, pasts: Sequence[NewPast], now: float) -> None:
        """Like `restore`, for all or none of these chats, which may be in use."""

    async def erase_member(self, erasure: MemberErasure) -> None:
        """With their jobs and waiting messages. `finish_deleting` and a `scrub` must follow."""

    def scrub(self, session_id: str) -> Scrub: ...
