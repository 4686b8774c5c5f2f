"""What the program knows of a platform."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from runtime.messages import Attachment, Button, File, Inbound

MAX_FILE_BYTES = 10_000_000  # what every platform takes
DRAFT = "draft"  # how the handle of a preview starts if it is not a message
UNKNOWN_KIND = "kind of message"  # the `attachment` of a message that nothing here knows
UNSTORED = "its messages cannot be stored; retrying"


@dataclass(frozen=True, slots=True)
class Incoming:
    """A person's message, with what the access check needs to know about it."""

    message: Inbound  # `addressed`: a direct message, a mention of the bot, or a reply to it
    places: tuple[str, ...] = ()  # bare ids, innermost first: thread, channel, server; or the chat
    roles: tuple[str, ...] = ()
    attachment: str = ""  # what came with it that nothing here can open, such as "video"
    quoted_attachment: str = ""  # the same, of the message that it replies to
    forwarded_from: str = ""  # who wrote it, if the sender only passed it on
    edited_after: float | None = None  # it is an edit, made this many seconds after the message

    def as_edit(self, key: str, at: float) -> "Incoming":
        """This message as an edit that was made `at` that time. No edit is part of an album."""
        edit = replace(self.message, key=key, at=at, continued=False)
        return replace(self, message=edit, edited_after=max(0.0, at - self.message.at))


@dataclass(frozen=True, slots=True)
class MenuItem:
    """A command, as a platform's own menu offers it."""

    name: str
    description: str
    takes_words: bool


@dataclass(frozen=True, slots=True)
class Span:
    """A styled stretch of a piece, as one of Telegram's entities. It counts in UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str = ""
    language: str = ""


@dataclass(frozen=True, slots=True)
class Piece:
    """As much of a reply as one of the platform's messages holds."""

    text: str
    spans: tuple[Span, ...] = ()


# Returns once the messages are on disk; only then may the platform be told that they arrived.
# Calls are stored in the order they were made. It raises `StoreError` if nothing was stored.
Receive = Callable[[Sequence[Incoming]], Awaitable[None]]


class SendLater(Exception):
    """The message may not have arrived, and another try can succeed."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class SendFailed(SendLater):
    """A 5xx or a broken connection. Unlike a rate limit, the message itself may be the cause."""


class SendRefused(Exception):
    """The platform will never take this message."""


class ChatUnreachable(SendRefused):
    """Nor will it take any other for this chat: the bot is blocked, or the chat is gone."""


class FetchFailed(Exception):
    """An attachment could not be downloaded. The text is for the log, and holds no secret."""


class TooLarge(FetchFailed):
    """It is over our limit or the platform's, so another try is of no use."""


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
        """Cut plain text into pieces that `send` accepts."""

    def render(self, markdown: str) -> list[Piece]:
        """The same for Markdown."""

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
        reply_to: str = "",
    ) -> None:
        """Send one piece. `key` (at most 25 characters) is the same on every try of that piece.

        Raises `SendLater` or `SendRefused`. It keeps working after `run` ends, until `close`.
        A channel that raises `SendFailed` is also probed with an empty text, which it must refuse.
        """

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        """Like `send`, for a document of at most `MAX_FILE_BYTES`."""

    async def close(self) -> None: ...


@runtime_checkable
class Previewing(Channel, Protocol):
    """A channel that can show a reply while it is written.

    Typing and previews never wait for the pacer: with no capacity to spare they do nothing. All
    three calls raise `SendLater` (flood control too) or `SendRefused`.
    """

    async def show_typing(self, session_id: str) -> None:
        """It shows for five seconds at least."""

    async def preview(
        self, session_id: str, piece: Piece, handle: str, *, lasting: bool = False
    ) -> str | None:
        """Show a preview without a sound, or replace the one that `handle` names.

        A `lasting` one is never a draft. Returns its handle, or None if there was no capacity.
        """

    async def withdraw(self, session_id: str, handle: str) -> None:
        """Remove a preview, after a restart too. This one does wait for the pacer."""


@runtime_checkable
class Fetching(Protocol):
    """A channel whose messages can have attachments."""

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        """Raises `TooLarge` above `limit` bytes, and otherwise `FetchFailed`."""
