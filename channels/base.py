"""The interface that every platform implements, and the values and errors that cross it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

from runtime.messages import Attachment, Button, File, Inbound, Mention

MAX_FILE_BYTES = 10_000_000  # the largest upload that every platform accepts
DRAFT = "draft"  # the prefix of a preview's handle, if the preview is not a real message
UNKNOWN_KIND = "kind of message"  # `Incoming.attachment` for a message of an unknown type
MENTION = "text_mention"  # the type of a span that notifies its `user`
UNSTORED = "its messages cannot be stored; retrying"


@dataclass(frozen=True, slots=True)
class Incoming:
    """A person's message, with what the access check needs to know about it."""

    message: Inbound  # `addressed`: a direct message, a mention of the bot, or a reply to it
    places: tuple[str, ...] = ()  # bare ids, innermost first: thread, channel, server; or the chat
    roles: tuple[str, ...] = ()
    attachment: str = ""  # the kind of an attachment that cannot be opened, such as "video"
    quoted_attachment: str = ""  # the same, for the message that this one replies to
    forwarded_from: str = ""  # the original author, if the message is a forward
    edited_after: float | None = None  # for an edit: seconds since the original message
    language: str = ""  # of the sender's app, as a tag such as "pt-BR", if the platform tells
    mentions: tuple[tuple[str, str], ...] = ()  # each as the text shows it, with its person's id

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
    translation: Callable[[str], str] | None = field(default=None, compare=False)

    def described_in(self, language: str) -> str:
        """The description for a tag such as "pt-BR", or the default one if there is no other."""
        return self.translation(language) if self.translation else self.description


@dataclass(frozen=True, slots=True)
class Span:
    """A styled stretch of a piece, as one of Telegram's entities. It counts in UTF-16 units."""

    type: str
    offset: int
    length: int
    url: str = ""
    language: str = ""
    user: str = ""


@dataclass(frozen=True, slots=True)
class Piece:
    """A part of a reply that fits into one of the platform's messages."""

    text: str
    spans: tuple[Span, ...] = ()


# Returns once the messages are on disk; only then may the platform be told that they arrived.
# Calls are stored in the order they were made. It raises `StoreError` if nothing was stored.
Receive = Callable[[Sequence[Incoming]], Awaitable[None]]

# Given a session id, a block in which the program's sentences come out in that chat's language.
InLanguageOf = Callable[[str], AbstractContextManager[object]]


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
    """The platform accepts no message for this chat: the bot is blocked, or the chat is gone."""


class FetchFailed(Exception):
    """An attachment could not be downloaded. The text is for the log, and holds no secret."""


class TooLarge(FetchFailed):
    """The attachment is over our size limit or the platform's, so a retry is of no use."""


class Channel(Protocol):
    """One connection to a platform. The app calls `run` to receive, and `Delivery` calls `send`."""

    @property
    def name(self) -> str:
        """The prefix of its session ids."""

    @property
    def problem(self) -> str | None:
        """Why messages may not be getting in, or None while they are."""

    def owns(self, session_id: str) -> bool:
        """Whether this session's messages come and go through this channel."""

    async def run(self, receive: Receive) -> None:
        """Take in messages until cancelled, reconnecting after outages.

        Raises `StartError` for what only an admin can fix, such as a rejected token.
        """

    def split(self, text: str) -> list[str]:
        """Cut plain text into pieces that `send` accepts."""

    def render(self, markdown: str) -> list[Piece]:
        """Convert Markdown to the platform's styling, cut into pieces that `send` accepts."""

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

        Raises `SendLater` or `SendRefused`. Sending still works after `run` ends, until `close`.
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
        """Show the typing status, which lasts at least five seconds."""

    async def preview(
        self, session_id: str, piece: Piece, handle: str, *, lasting: bool = False
    ) -> str | None:
        """Show a preview without a sound, or replace the one that `handle` names.

        A `lasting` preview is never a draft. Returns the handle, or None if there was no capacity.
        """

    async def withdraw(self, session_id: str, handle: str) -> None:
        """Remove a preview, even one from before a restart. This call does wait for the pacer."""


@runtime_checkable
class Pacing(Protocol):
    """A `Previewing` channel that can tell beforehand when it would skip a preview."""

    def has_room_for_preview(self, session_id: str) -> bool: ...


@runtime_checkable
class Mentioning(Protocol):
    """A channel that can notify one member of a group."""

    def render_for(self, mention: Mention, text: str, markdown: bool) -> list[Piece]:
        """The text as pieces that notify this person, and nobody else."""


@runtime_checkable
class LocalisingMenus(Protocol):
    """A channel whose menu has to be told which languages are in use."""

    def localise_menu(self, session_id: str, of_chat: str, of_person: str) -> None:
        """Takes the language that is set for a chat, and that of a sender's app; "" for none.

        It is called for each message, and returns at once.
        """


@runtime_checkable
class Speaking(Protocol):
    """A channel that has voice notes. In the others, speech is a file."""

    async def send_voice(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        """Like `send_file`, for audio that `files.is_voice_note` accepts."""


@runtime_checkable
class Fetching(Protocol):
    """A channel whose messages can have attachments."""

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        """Raises `TooLarge` above `limit` bytes, and otherwise `FetchFailed`."""
