"""The body of a Chat Completions request."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

from runtime.messages import Role, ToolCall
from runtime.providers.base import Request
from runtime.providers.form import Form, Plain, Quirk
from runtime.providers.settings import CacheTtl, Effort
from runtime.providers.wire.endpoint import Json
from runtime.providers.wire.replay import (
    Author,
    WireMessage,
    alternating,
    cache_key,
    data_url,
    replay,
)


@dataclass(frozen=True, slots=True)
class Dialect:
    """How one server's Chat Completions requests differ: from its settings, and learnt quirks."""

    model: str
    max_tokens_field: str = "max_tokens"
    cache_ttl: CacheTtl | None = None
    effort: Effort | None = None
    quirks: frozenset[Quirk] = frozenset()
    escape: Callable[[str], str] = str  # applied to all text that a chat could have written
    takes_cache_key: bool = False


def request_body(request: Request, author: Author, dialect: Dialect) -> Json:
    messages = _move_result_images(replay(request, author))
    form = request.form
    if Quirk.ALTERNATING_ROLES in dialect.quirks or Plain.ALTERNATING_ROLES in form:
        messages = alternating(messages)
    if form & {Plain.NO_CACHE_FIELDS, Plain.NO_OTHER_OPTIONS}:
        dialect = replace(dialect, cache_ttl=None, takes_cache_key=False)
    body: Json = {
        "model": dialect.model,
        "messages": [_message(message, dialect, form) for message in messages],
        "stream": True,
    }
    if Plain.NO_OUTPUT_LIMIT not in form:
        body[dialect.max_tokens_field] = request.max_output_tokens
    if Plain.NO_STREAM_OPTIONS not in form:
        body["stream_options"] = {"include_usage": True}
    if dialect.takes_cache_key and request.chat:
        body["prompt_cache_key"] = cache_key(request)
    if dialect.effort and Plain.NO_EFFORT not in form:
        body["reasoning_effort"] = dialect.effort
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": {**tool.parameters},
                },
            }
            for tool in request.tools
        ]
        if not request.allow_tool_calls and Plain.NO_TOOL_CHOICE not in form:
            body["tool_choice"] = "none"
        if Quirk.TOOLS_WITHOUT_REASONING in dialect.quirks:
            body["reasoning_effort"] = "none"
    return body


def _message(message: WireMessage, dialect: Dialect, form: Form) -> Json:
    text = dialect.escape(message.text)
    blank = "" if Plain.NO_OTHER_OPTIONS in form else None
    wire: Json = {"role": message.role.value, "content": text or blank}
    # With cache markers, every text is a list of parts, so that a message keeps its shape when the
    # marker moves on.
    if message.images or (dialect.cache_ttl and text):
        words: Json = {"type": "text", "text": text}
        if dialect.cache_ttl and message.marked:
            words["cache_control"] = {"type": "ephemeral", "ttl": dialect.cache_ttl}
        images = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in message.images]
        wire["content"] = [*images, words]
    if message.role is Role.TOOL:
        wire["tool_call_id"] = message.call_id
    if message.role is Role.ASSISTANT:
        kept = message.reasoning or {}
        if Quirk.REASONING_ON_EVERY_ANSWER in dialect.quirks:
            wire["reasoning_content"] = ""
        wire |= kept.get("message", {})
        if message.calls:
            extras = kept.get("calls", {})
            wire["tool_calls"] = [
                _call(call, extras.get(stored_id), dialect)
                for call, stored_id in zip(message.calls, message.stored_ids, strict=True)
            ]
    return wire


def _call(call: ToolCall, extra: Json | None, dialect: Dialect) -> Json:
    function = {"name": call.name, "arguments": dialect.escape(call.arguments)}
    wire: Json = {"id": call.id, "type": "function", "function": function}
    if extra:
        wire["extra_content"] = extra
    elif Quirk.SIGNATURE_ON_EVERY_CALL in dialect.quirks:
        wire["extra_content"] = {
            "google": {"thought_signature": "skip_thought_signature_validator"}
        }
    return wire


def _move_result_images(messages: list[WireMessage]) -> list[WireMessage]:
    """A tool message takes only text, so its images follow the results in a user message."""
    moved: list[WireMessage] = []
    for role, group in groupby(messages, lambda message: message.role):
        run = list(group)
        images = tuple(image for result in run for image in result.images if role is Role.TOOL)
        if not images:
            moved += run
            continue
        sources = ", ".join(result.call_id for result in run for _ in result.images)
        text = f"[These images belong to the results of these tool calls, in order: {sources}]"
        moved += [replace(result, images=(), marked=False) for result in run]
        moved.append(WireMessage(Role.USER, text, marked=any(r.marked for r in run), images=images))
    return moved
