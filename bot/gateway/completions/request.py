"""A request's body, as front ends write it, into what an agent is asked."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bot.config.fields import NAME
from bot.gateway.completions.errors import ApiError, invalid
from bot.inbox.reception import MOST_CHARS
from runtime.address import API
from runtime.tokens import well_formed

T = TypeVar("T", bound=BaseModel)

_OWN_TOOLS = "The agent calls its own tools, and cannot hand a call to the client."
_ONLY_TEXT = "The answer is always plain text."
# The fields that would change the kind of answer, each with its harmless values and the reason.
# Any other field, such as `temperature`, only tunes a model, which the configuration does here.
_UNSUPPORTED: dict[str, tuple[tuple[object, ...], str]] = {
    "tools": ((), _OWN_TOOLS),
    "functions": ((), _OWN_TOOLS),
    "tool_choice": (("auto", "none"), _OWN_TOOLS),
    "function_call": (("auto", "none"), _OWN_TOOLS),
    "web_search_options": ((), "Whether the agent can search is up to its configuration."),
    "n": ((1,), "There is one answer to a request."),
    "response_format": (({"type": "text"},), f"{_ONLY_TEXT} Ask for a format in the message."),
    "modalities": ((["text"],), _ONLY_TEXT),
    "audio": ((), _ONLY_TEXT),
    "logprobs": ((), "The daemon does not get them from its models."),
    "top_logprobs": ((), "The daemon does not get them from its models."),
}
_INSTRUCTING = ("system", "developer")


def _text_as(shape: Callable[[str], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: shape(value) if isinstance(value, str) else value)


class _Object(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Link(_Object):
    url: str


class _Part(_Object):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    image_url: Annotated[_Link | None, _text_as(lambda url: {"url": url})] = None


class _Message(_Object):
    role: str
    content: Annotated[
        list[Annotated[_Part, _text_as(lambda text: {"text": text})]] | None,
        _text_as(lambda text: [text]),
    ] = None
    tool_calls: list[object] | None = None
    function_call: object = None


class _StreamOptions(_Object):
    include_usage: bool | None = None


class _Body(_Object):
    model: str
    messages: list[object]  # each is checked only if it is used
    user: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    stop: Annotated[
        Annotated[list[str], Field(max_length=16)] | None, _text_as(lambda stop: [stop])
    ] = None


@dataclass(frozen=True, slots=True)
class Said:
    """One message. Each image is still a URL, beside its place in the request."""

    role: str
    text: str
    images: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class CompletionRequest:
    """A checked request. In a session, `messages` is the newest one alone."""

    agent: str
    session_id: str | None
    instructions: str  # of the system and developer messages
    messages: tuple[Said, ...]  # the last one is the user's
    stream: bool
    stream_usage: bool
    stop: tuple[str, ...]


def parse(data: Any) -> CompletionRequest:
    """Raises `ApiError`, which names the field."""
    if not isinstance(data, dict):
        raise invalid(None, "Send a JSON object with model and messages.")
    body = _checked(_Body, _well_formed(data), "")
    for name, (harmless, reason) in _UNSUPPORTED.items():
        is_asked = data.get(name) or (name == "web_search_options" and data.get(name) == {})
        if is_asked and data[name] not in harmless:
            raise invalid(name, f"This is not supported. {reason}", "unsupported_parameter")
    session_id = session_of(body.user) if body.user and body.user.strip() else None
    instructions: list[str] = []
    messages: list[Said] = []
    for said in _newest_first(body.messages):
        if said.role in _INSTRUCTING:
            instructions.append("" if session_id else said.text)
        elif said.text.strip() or said.images:
            messages.append(said)
        elif said.role == "user" and not messages:
            raise invalid("messages", "The newest message is empty.")
        if session_id and messages:
            break
    if not messages or messages[0].role != "user":
        raise invalid("messages", 'They must end with a message whose role is "user".')
    if sum(map(len, [*instructions, *(said.text for said in messages)])) > MOST_CHARS:
        problem = f"They hold more than {MOST_CHARS:,} characters."
        raise invalid("messages", problem, "context_length_exceeded")
    return CompletionRequest(
        agent=body.model,
        session_id=session_id,
        instructions="\n\n".join(filter(str.strip, reversed(instructions))),
        messages=tuple(reversed(messages)),
        stream=bool(body.stream),
        stream_usage=bool(body.stream_options and body.stream_options.include_usage),
        stop=tuple(filter(None, body.stop or ())),
    )


def session_of(user: str) -> str:
    """A `user` that is no session's name, such as an email address, gets one of its own."""
    name = normalize("NFC", user).removeprefix(f"{API}:")
    if not re.fullmatch(NAME, name):
        readable = "-".join(re.findall(r"[^\W_]+", name))[:40]
        digest = hashlib.sha256(name.encode()).hexdigest()[:16]
        name = f"{readable}-{digest}".lstrip("-")
    return f"{API}:{name}"


def _well_formed(value: Any, depth: int = 0) -> Any:
    """A front end that cuts text by UTF-16 units leaves half a character, which JSON can carry."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list) and depth < 6:  # nothing deeper is read
        return [_well_formed(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth < 6:
        return {key: _well_formed(item, depth + 1) for key, item in value.items()}
    return value


def _checked(model: type[T], value: object, place: str) -> T:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        problem = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
        raise invalid((place + "".join(steps)).lstrip("."), f"{problem}.") from None


def _newest_first(messages: list[object]) -> Iterator[Said]:
    for number in reversed(range(len(messages))):
        place = f"messages[{number}]"
        message = _checked(_Message, messages[number], place)
        role = message.role.lower()
        if role in ("tool", "function") or message.tool_calls or message.function_call:
            raise _unsupported(place, f"Tool calls and results are not supported. {_OWN_TOOLS}")
        if role not in (*_INSTRUCTING, "user", "assistant"):
            raise invalid(f"{place}.role", "It must be system, developer, user or assistant.")
        texts, images = [], []
        for index, part in enumerate(message.content or ()):
            within = f"{place}.content[{index}]"
            if part.type in ("text", "refusal"):
                texts.append(part.text or part.refusal or "")
            elif part.type == "image_url" and part.image_url and role == "user":
                images.append((within, part.image_url.url))
            else:
                raise _unsupported(within, "A part must be text, or a user's image_url.")
        yield Said(role, "\n\n".join(filter(None, texts)), tuple(images))


def _unsupported(place: str, reason: str) -> ApiError:
    return invalid(place, reason, "unsupported_value")
