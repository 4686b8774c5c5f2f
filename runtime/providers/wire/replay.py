"""A request's messages in a form that every server accepts, whoever wrote them.

The transcript keeps what a model really sent, broken or not. The changes here depend only on a
message and those before it, so a growing history keeps its prefix byte for byte.
"""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from runtime.messages import Entry, Image, Reasoning, Role, ToolCall
from runtime.providers.base import Request
from runtime.providers.form import Plain
from runtime.tokens import well_formed

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")  # Anthropic's alphabet, OpenAI's length
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")  # all that Mistral takes
_NO_ANSWER = "(no answer)"
_BLANK = {Role.USER: "(empty message)", Role.TOOL: "(no output)"}


@dataclass(frozen=True, slots=True)
class Author:
    """A provider, as the owner of the reasoning that its server wants back."""

    name: str
    kind: str

    def seal(self, data: object, *, bound: bool) -> Reasoning:
        return Reasoning(self.name, json.dumps({self.kind: data}), bound)

    def unseal(self, reasoning: Reasoning | None) -> Any:
        if reasoning is None or reasoning.provider != self.name:
            return None
        try:
            return json.loads(reasoning.data).get(self.kind)
        except (ValueError, AttributeError):
            return None


@dataclass(frozen=True, slots=True)
class WireMessage:
    """A message as `replay` prepares it, which each wire format turns into its own JSON."""

    role: Role
    text: str  # blank only beside tool calls, and then empty
    calls: tuple[ToolCall, ...] = ()  # their arguments are JSON objects
    call_id: str = ""
    is_error: bool = False
    reasoning: Any = None  # the data that this provider stored with `Author.seal`
    marked: bool = False  # a cacheable prefix ends here
    images: tuple[Image, ...] = ()
    stored_ids: tuple[str, ...] = ()  # the calls' ids in the transcript, which the reasoning uses


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def cache_key(request: Request) -> str:
    """OpenAI routes requests with the same key to the same cache. The hash hides the chat's id."""
    return hashlib.blake2b(request.chat.encode(), digest_size=16).hexdigest()


def replay(request: Request, author: Author) -> list[WireMessage]:
    history = request.history.to_model_messages()
    # Three cache markers: after the system prompt, which chats share; where the last call ended,
    # which is cached already; and at the history's end, for the next call.
    marks = {1, len(request.history.cacheable_messages()), len(history)}
    entries = [*history, request.instruction] if request.instruction else history
    messages: list[WireMessage] = []
    ids = _CallIds(short=Plain.SHORT_CALL_IDS in request.form)
    for position, entry in enumerate(entries, 1):
        if message := _message(entry, author, ids):
            messages.append(message)
        if messages and position in marks:
            messages[-1] = replace(messages[-1], marked=True)
    return alternating(messages) if Plain.ALTERNATING_ROLES in request.form else messages


def alternating(messages: list[WireMessage]) -> list[WireMessage]:
    """A user speaks first, no role speaks twice in a row, and an answer follows tool results."""
    result: list[WireMessage] = []
    for message in messages:
        last = result[-1] if result else WireMessage(Role.SYSTEM, "")
        if result and last.role is message.role and last.role is not Role.TOOL:
            text = f"{last.text}\n\n{message.text}".strip()
            result[-1] = replace(message, text=text, images=last.images + message.images)
            continue
        if (last.role, message.role) == (Role.TOOL, Role.USER):
            result.append(WireMessage(Role.ASSISTANT, _NO_ANSWER))
        elif (last.role, message.role) == (Role.SYSTEM, Role.ASSISTANT):
            result.append(WireMessage(Role.USER, _BLANK[Role.USER]))
        result.append(message)
    return result


class _CallIds:
    """Gives each call an id that is valid and unique in the request, and its result the same."""

    def __init__(self, *, short: bool) -> None:
        self._short = short
        self._taken: set[str] = set()
        self._waiting: dict[str, list[str]] = {}

    def for_call(self, original: str, *, native: bool) -> str:
        sent, valid = original, _SHORT_ID if self._short else _PORTABLE_ID
        while sent in self._taken or not ((native and not self._short) or valid.fullmatch(sent)):
            digest = hashlib.sha256(f"{len(self._taken)}{sent!a}".encode()).hexdigest()
            sent = digest[:9] if self._short else f"call_{digest[:24]}"
        self._taken.add(sent)
        self._waiting.setdefault(original, []).append(sent)
        return sent

    def for_result(self, original: str) -> str:
        waiting = self._waiting.get(original)
        return waiting.pop(0) if waiting else original


def _message(entry: Entry, author: Author, ids: _CallIds) -> WireMessage | None:
    images = entry.images if entry.role in _BLANK else ()
    blank = "(no text)" if images else _BLANK.get(entry.role, "")
    text = entry.content if entry.content.strip() else blank
    if entry.role is Role.TOOL:
        call_id = ids.for_result(entry.call_id)
        return WireMessage(
            entry.role, text, call_id=call_id, is_error=entry.is_error, images=images
        )
    if not text and not entry.tool_calls:
        return None
    reasoning = author.unseal(entry.reasoning)
    calls = tuple(
        ToolCall(
            # Reasoning may refer to the ids that came with it.
            ids.for_call(call.id, native=reasoning is not None),
            re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed",
            _json_object(call.arguments),
        )
        for call in entry.tool_calls
    )
    stored = tuple(call.id for call in entry.tool_calls)
    return WireMessage(
        entry.role, text, calls, reasoning=reasoning, images=images, stored_ids=stored
    )


def _json_object(arguments: str) -> str:
    """The arguments as a strict JSON object, or "{}". The call's result tells the model why."""
    try:
        value = json.loads(arguments)
        strict = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return "{}"
    if not isinstance(value, dict):
        return "{}"
    mended = well_formed(strict)
    return arguments if mended == strict else mended
