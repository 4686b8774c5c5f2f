"""Looking up a chat's server and a person's roles there, when no message supplies them."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, slots=True)
class Membership:
    """What `allow_chats` and `allow_roles` are compared with. Both are empty for a non-member."""

    places: tuple[str, ...] = ()  # bare ids, innermost first: thread, channel, server
    roles: tuple[str, ...] = ()


@runtime_checkable
class KnowsMembers(Protocol):
    """A channel whose chats belong to servers, with members and roles."""

    async def membership(self, session_id: str, person: str) -> Membership:
        """Raises `SendRefused` if the chat or the member is gone, and `SendLater` in an outage."""
