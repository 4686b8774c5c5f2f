"""The record of who asked to talk to the bot, and who was let in."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Pairing:
    """A person's request for access, which an admin approves by its `code`."""

    person: str
    name: str
    session_id: str  # where they asked
    code: str
    asked_at: float
    approved_at: float | None = None


class Pairings(Protocol):
    """The stored requests, as `Store.pairings`.

    Pending requests from before `since` have expired.
    """

    async def all(self, since: float) -> list[Pairing]:
        """The approved and the pending, oldest first."""

    async def is_approved(self, person: str) -> bool: ...

    async def ask(self, request: Pairing, since: float, most: int) -> Pairing | None:
        """The person's pending request, or this new one. None if `most` others are pending."""

    async def approve(self, code: str, since: float, now: float) -> Pairing | None: ...

    async def remove(self, person_or_code: str) -> Pairing | None: ...
