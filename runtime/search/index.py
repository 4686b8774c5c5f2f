"""What recall needs of a store."""

from collections.abc import Collection
from typing import Protocol

from runtime.messages import Entry
from runtime.search.ranking import Matches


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
