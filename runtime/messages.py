"""The values that travel between a chat, the transcript and a model."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from runtime.address import Address, PersonId
from runtime.tokens import IMAGE_TOKENS, estimate_tokens, well_formed


class Kind(StrEnum):
    """What an entry is. The history rules look at the kind, never at the entry's text."""

    USER = "user"  # a real message: the only kind that starts a turn
    ASSISTANT = "assistant"
    TOOL_RESULT = "tool_result"
    CONTEXT = "context"  # unaddressed group talk or a job's delivery; joins the next turn
    SUMMARY = "summary"
    HOOK = "hook"  # what a `session_start` hook printed
    RESET = "reset"  # marks a /new in the transcript
    REWIND = "rewind"  # marks a /rewind, /undo, /retry or /summary undo
    # The rest exist only in a request, never in the transcript.
    SYSTEM = "system"
    NOTES = "notes"  # goes at the end of the system prompt
    PINS = "pins"
    BREADCRUMB = "breadcrumb"
    INSTRUCTION = "instruction"  # closes a single request: "summarise", "answer now"


class Role(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


_ROLES = {Kind.SYSTEM: Role.SYSTEM, Kind.ASSISTANT: Role.ASSISTANT, Kind.TOOL_RESULT: Role.TOOL}


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them: meant to be a JSON object, but not checked


@dataclass(frozen=True, slots=True)
class Reasoning:
    """A model's reasoning, which its provider wants back unchanged with the assistant message.

    Only that provider reads `data`.
    """

    provider: str  # the provider that made it; no other provider gets it
    data: str
    bound: bool  # signed over the messages before it, so invalid once those change


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str  # image/jpeg, image/png, image/gif or image/webp
    data: str = field(repr=False)  # base64


@dataclass(frozen=True, slots=True)
class File:
    name: str
    data: bytes = field(repr=False)


class Media(StrEnum):
    PHOTO = "photo"
    VOICE = "voice message"
    FILE = "file"


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that is still on its platform. It is fetched when its message's turn comes."""

    kind: Media
    ref: str  # whatever the channel needs to fetch it, days later too; never a secret
    name: str = ""
    media_type: str = ""
    size: int = 0  # in bytes; 0 if the platform did not say
    # Of the quoted message, so maybe another person's.
    replied_to: bool = field(default=False, compare=False)


def of_replied_to(attachments: Iterable[Attachment]) -> tuple[Attachment, ...]:
    return tuple(replace(attachment, replied_to=True) for attachment in attachments)


@dataclass(frozen=True, slots=True)
class Button:
    """A button under a message. A press is the same as the presser typing the command."""

    label: str
    command: str  # at most 64 bytes


@dataclass(frozen=True, slots=True)
class Mention:
    """The one person whom a message in a group notifies."""

    person: str
    name: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """One message of a transcript or a request."""

    kind: Kind
    text: str
    id: int = 0  # position in the session's transcript, from 1
    at: float = 0.0
    source: str = ""  # a person, provider, tool or job
    trace_id: str = ""
    speaker: str = ""
    preamble: str = ""  # shown to the model before the text: time, speaker, waiting context
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    call_id: str = ""
    tool_name: str = ""
    is_error: bool = False
    images: tuple[Image, ...] = ()  # of a user's message or a tool result
    recalled: str = ""  # passages from earlier in the chat, shown before the preamble
    recalled_ids: tuple[int, ...] = ()
    shown: str | None = None  # what a view shows in place of the text; not in the transcript
    quoted: str = ""  # the replied-to text; the preamble shows it, and /retry needs it again
    quoted_from: str = ""  # the person who wrote that text, if that is known
    tokens: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        for name in ("text", "preamble", "speaker", "quoted"):
            if not (text := getattr(self, name)).isascii():
                object.__setattr__(self, name, well_formed(text))
        calls = (call.name + call.arguments for call in self.tool_calls)
        tokens = estimate_tokens(self.content, *calls) + IMAGE_TOKENS * len(self.images)
        object.__setattr__(self, "tokens", tokens)

    @property
    def role(self) -> Role:
        return _ROLES.get(self.kind, Role.USER)

    @property
    def content(self) -> str:
        """The text as a model gets it."""
        return self.recalled + self.preamble + (self.text if self.shown is None else self.shown)


@dataclass(frozen=True, slots=True)
class Inbound:
    """A message in the inbox."""

    key: str  # the same on redelivery, and unique otherwise
    session_id: str
    sender: str  # a person's id, such as `telegram:1001`, or `job:<name>`
    speaker: str
    text: str
    at: float
    addressed: bool = True  # false: kept as context, not answered
    in_group: bool = False
    quoted: str = ""  # the text of the message that it replies to
    images: tuple[Image, ...] = ()
    crashes: int = 0  # how often the process has died while working on it
    attachments: tuple[Attachment, ...] = ()
    continued: bool = False  # more may follow: the message is part of an album or a split paste
    ref: str = field(default="", compare=False)  # the platform's id, for `reply_to`
    # The inputs of the access check, which is repeated when the message's turn starts.
    places: tuple[str, ...] = field(default=(), compare=False)
    roles: tuple[str, ...] = field(default=(), compare=False)
    attempted_in: str = field(default="", compare=False)  # the run that the last crash is from
    # Not stored: the keys of other messages, which the commit that finishes this one finishes too.
    also_done: tuple[str, ...] = field(default=(), compare=False)
    quoted_from: str = field(default="", compare=False)  # who wrote `quoted`, if a person did
    chat_title: str = field(default="", compare=False)  # what the platform calls the group
    pressed: bool = field(default=False, compare=False)  # the text is a button's command
    agent: str = field(default="", compare=False)  # who is to answer it, if not the chat's agent

    @property
    def address(self) -> Address:
        return Address.parse(self.session_id)

    @property
    def sender_id(self) -> PersonId:
        return PersonId.parse(self.sender)

    @property
    def trace_id(self) -> str:
        return trace_of(self.key)


def trace_of(key: str) -> str:
    """Derived from a message's key, so that a restart recognises a turn that had begun."""
    return hashlib.blake2b(key.encode(), digest_size=8).hexdigest()


class Priority(IntEnum):
    """Which send goes first when a platform's rate limit is reached: the lowest."""

    ANSWER = 0
    JOB = 1
    PREVIEW = 2
    REFUSAL = 3  # of a stranger


@dataclass(frozen=True, slots=True)
class Outbound:
    """A message for the outbox."""

    session_id: str
    text: str
    silent: bool = False
    file: File | None = None  # sent as a document; the text, which is short, is its caption
    markdown: bool = False  # true for a model's words; Longthread's own are plain text
    buttons: tuple[Button, ...] = ()  # under the last piece; the text must make sense without
    reply_to: str = ""  # the `ref` of the message that the first piece points at
    reports_failure: bool = False  # it reports a failed delivery, so its own is not reported
    mention: Mention | None = None
    priority: Priority = Priority.ANSWER
