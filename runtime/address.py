"""The ids of chats and people, taken apart. They are stored and printed as text."""

from dataclasses import dataclass
from functools import lru_cache

# The platforms that are part of this program. `JOB` has sessions and senders, but no channel.
CONSOLE, API, JOB = "console", "api", "job"
_CACHE_SIZE = 4096  # ids; each is asked for several times in a turn


@dataclass(frozen=True, slots=True)
class Address:
    """Where a conversation takes place. As text it is the session id: `telegram:-100500:7`.

    Whoever needs a part of a session id reads it here, mostly through `Inbound.address`.
    """

    platform: str
    chat: str
    topic: str = ""

    @staticmethod
    @lru_cache(_CACHE_SIZE)
    def parse(session_id: str) -> "Address":
        """Text without a colon belongs to no platform."""
        return Address(*session_id.split(":", 2)) if ":" in session_id else Address("", session_id)

    def __str__(self) -> str:
        return f"{self.whole_chat}:{self.topic}" if self.topic else self.whole_chat

    @property
    def whole_chat(self) -> str:
        """The session id without its topic."""
        return f"{self.platform}:{self.chat}" if self.platform else self.chat

    @property
    def is_local(self) -> bool:
        """Whether it is a console or gateway chat, whose sender waits on an open connection."""
        return self.platform in (CONSOLE, API)


@dataclass(frozen=True, slots=True)
class PersonId:
    """A person on a platform, as the access rules read `Inbound.sender`: `telegram:1001`."""

    platform: str
    user: str  # what `allow_from` lists

    @staticmethod
    @lru_cache(_CACHE_SIZE)
    def parse(person: str) -> "PersonId":
        """Text without a colon belongs to no platform."""
        return PersonId(*person.split(":", 1)) if ":" in person else PersonId("", person)

    def __str__(self) -> str:
        return f"{self.platform}:{self.user}" if self.platform else self.user
