"""The body of a Messages request."""

import json

from runtime.messages import Role
from runtime.providers.base import Request
from runtime.providers.form import Plain
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Json
from runtime.providers.wire.replay import Author, WireMessage, replay

THINKING = ("thinking", "redacted_thinking")


def request_body(request: Request, author: Author, settings: ProviderSettings) -> Json:
    body: Json = {"model": settings.model, "max_tokens": request.max_output_tokens, "stream": True}
    turns: list[Json] = []
    form = request.form
    for message in replay(request, author):
        blocks = _blocks(message)
        if message.reasoning:
            blocks = _with_thinking(message, blocks)
        if settings.cache_ttl and message.marked and Plain.NO_CACHE_FIELDS not in form:
            last = next(block for block in reversed(blocks) if block["type"] not in THINKING)
            last["cache_control"] = {"type": "ephemeral", "ttl": settings.cache_ttl}
        role = "assistant" if message.role is Role.ASSISTANT else "user"
        if message.role is Role.SYSTEM:
            body["system"] = blocks
        elif turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    body["messages"] = turns
    if Plain.NO_OTHER_OPTIONS in form:
        for table, key in [(body, "system"), *((turn, "content") for turn in turns)]:
            if key in table and all(block["type"] == "text" for block in table[key]):
                table[key] = "\n\n".join(block["text"] for block in table[key])
    if settings.reasoning_effort and Plain.NO_EFFORT not in form:
        body["output_config"] = {"effort": settings.reasoning_effort}
    if request.tools:
        body["tools"] = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": {**tool.parameters},
            }
            for tool in request.tools
        ]
        if not request.allow_tool_calls and Plain.NO_TOOL_CHOICE not in form:
            body["tool_choice"] = {"type": "none"}
    return body


def _blocks(message: WireMessage) -> list[Json]:
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": i.media_type, "data": i.data}}
        for i in message.images
    ]
    if message.text:
        blocks.append({"type": "text", "text": message.text})
    if message.role is Role.TOOL:
        content = blocks if message.images else message.text
        result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
        return [{**result, "is_error": True} if message.is_error else result]
    return blocks + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in message.calls
    ]


def _with_thinking(message: WireMessage, blocks: list[Json]) -> list[Json]:
    """Put the thinking back where it stood: it can come between text and calls."""
    layout: list[Json] = message.reasoning
    calls = [block for block in blocks if block["type"] == "tool_use"]
    text = "".join(block["text"] for block in layout if block["type"] == "text")
    places = sum(block["type"] == "tool_use" for block in layout)
    if text.strip() != message.text.strip() or places != len(calls):  # the message was edited
        return [block for block in layout if block["type"] in THINKING] + blocks
    return [
        calls.pop(0) if block["type"] == "tool_use" else block
        for block in layout
        if block["type"] != "text" or block["text"].strip()
    ]
