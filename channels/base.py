"""What the program knows of a platform."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from runtime.messages import File, Inbound

MAX_FILE_BYTES = 10_000_000  # what every platform takes
UNSTORED = "its messages cannot be stored; retrying"


@dataclass(frozen=True, slots=True)
class Incoming:
    """A person's message, with what the access check needs to know about it."""

    message: Inbound  # `addressed`: a direct message, a mention of the bot, or a reply to it
    places: tuple[str, ...] = ()  # bare ids, innermost first: thread, channel, server; or the chat
    roles: tuple[str, ...] = ()
    attachment: str = ""  # what came with it that is not text, such as "photo"


# Returns once the messages are on disk; only then may the platform be told that they arrived.
# Calls are stored in the order they were made. It raises `StoreError` if nothing was stored.
Receive = Callable[[Sequence[Incoming]], Awaitable[None]]


class SendLater(Exception):
    """The message may not have arrived, and another try can succeed."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class SendRefused(Exception):
    """The platform will never take this message: the bot is blocked, or the chat is gone."""


class Channel(Protocol):
    @property
    def name(self) -> str:
        """The prefix of its session ids."""

    @property
    def problem(self) -> str | None:
        """Why messages may not be getting in, or None while they are."""

    def owns(self, session_id: str) -> bool:
        """Whether this session's messages come and go through this channel."""

    async def run(self, receive: Receive) -> None:
        """Take in messages until cancelled, riding out outages.

        Raises `StartError` for what only an admin can mend, such as a rejected token.
        """

    def split(self, text: str) -> list[str]:
        """Cut a reply into pieces that `send` accepts."""

    async def send(self, session_id: str, text: str, *, silent: bool, key: str) -> None:
        """Send one piece. `key` (at most 25 characters) is the same on every try of that piece.

        Raises `SendLater` or `SendRefused`. It keeps working after `run` ends, until `close`.
        """

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        """Like `send`, for a document of at most `MAX_FILE_BYTES`."""

    async def close(self) -> None: ...
