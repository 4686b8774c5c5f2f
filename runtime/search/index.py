"""What recall needs of a store."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from runtime.messages import Entry, Kind
from runtime.search.ranking import Matches
from runtime.search.vectors import Vector

PassageId = tuple[int, int]  # an entry's id, and the passage's number in it, from 0


class Byline(NamedTuple):
    """Who said an entry, and when."""

    id: int
    at: float
    kind: Kind
    speaker: str


class Index(Protocol):
    """The full-text index of each session's transcript.

    Each call does a bounded amount of work. The ids looked at are `after < id <= through`.
    Entries come back without what was attached to them: preamble, passages, images and calls.
    """

    async def matches(
        self, session_id: str, terms: Collection[str], after: int, through: int
    ) -> Matches:
        """Where the terms occur; for a very common term, only its newest occurrences."""

    async def entries(self, session_id: str, ids: Collection[int]) -> list[Entry]:
        """The searchable entries among these ids."""

    async def page(self, session_id: str, after: int, through: int) -> tuple[list[Entry], int]:
        """Some of the newest searchable entries, newest first, and the next page's `through`."""

    async def bylines(
        self, session_id: str, after: int, through: int, times: tuple[float, float]
    ) -> tuple[list[Byline], int]:
        """Like `page`, for what people and the model said from one time until before another."""


@dataclass(frozen=True, slots=True)
class Unembedded:
    """A chat's next entries that lack vectors."""

    session_id: str
    model: str
    salt: bytes  # of the chat's index, which is another once anything in the chat was erased
    after: int
    through: int
    entries: Sequence[Entry]


class VectorIndex(Protocol):
    """The vectors of each session's passages. Those of another `model` are never returned."""

    def watch(self, watcher: Callable[[str], None]) -> None:
        """Have `watcher` called with a session's id whenever it has new entries."""

    async def behind(self, model: str) -> list[str]:
        """The sessions that have entries without vectors."""

    async def unembedded(self, session_id: str, model: str) -> Unembedded | None: ...

    async def add(self, work: Unembedded, vectors: Mapping[PassageId, Vector]) -> None:
        """Store the vectors, unless their entries were erased in the meantime."""

    async def signs(
        self, session_id: str, model: str, after: int, through: int
    ) -> list[tuple[PassageId, bytes]]:
        """`Vector.signs` of every passage; in a very long chat, of the newest ones."""

    async def values(self, session_id: str, ids: Collection[PassageId]) -> dict[PassageId, bytes]:
        """`Vector.values` of these passages."""
