"""Asking a platform where a chat lies and which roles a person holds there, with no message."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, slots=True)
class Membership:
    """What `allow_chats` and `allow_roles` are compared with. Both are empty for a non-member."""

    places: tuple[str, ...] = ()  # bare ids, innermost first: thread, channel, server
    roles: tuple[str, ...] = ()


@runtime_checkable
class KnowsMembers(Protocol):
    """A channel whose chats lie in servers."""

    async def membership(self, session_id: str, person: str) -> Membership:
        """Raises `SendRefused` if the chat or the member is gone, and `SendLater` in an outage."""
