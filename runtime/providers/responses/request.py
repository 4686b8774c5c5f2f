"""The body of a Responses request."""

from runtime.messages import Role, ToolCall
from runtime.providers.base import Request
from runtime.providers.endpoint import Json
from runtime.providers.replay import Author, Message, data_url, replay
from runtime.providers.settings import ProviderSettings

_LEAST_OUTPUT = 16  # the API refuses a lower limit


def request_body(request: Request, author: Author, settings: ProviderSettings) -> Json:
    body: Json = {
        "model": settings.model,
        "input": [],
        "max_output_tokens": max(request.max_output_tokens, _LEAST_OUTPUT),
        "stream": True,
        "store": False,
    }
    for message in replay(request, author):
        if message.role is Role.SYSTEM:
            body["instructions"] = message.text
        else:
            body["input"] += _items(message)
    if settings.reasoning_effort:
        body["reasoning"] = {"effort": settings.reasoning_effort}
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": {**tool.parameters},
                "strict": False,  # the default would make every optional parameter required
            }
            for tool in request.tools
        ]
        if not request.allow_tool_calls:
            body["tool_choice"] = "none"
    return body


def _items(message: Message) -> list[Json]:
    if message.role is Role.ASSISTANT:
        return _answer(message)
    content: str | list[Json] = message.text
    if message.images:
        content = [
            {"type": "input_image", "image_url": data_url(image), "detail": "auto"}
            for image in message.images
        ] + [{"type": "input_text", "text": message.text}]
    if message.role is Role.TOOL:
        return [{"type": "function_call_output", "call_id": message.call_id, "output": content}]
    return [{"role": "user", "content": content}]


def _answer(message: Message) -> list[Json]:
    """The items as they came. Reasoning goes only together with the item that followed it."""
    layout: list[Json] = message.reasoning or []
    texts = [item["text"] for item in layout if item["type"] == "message"]
    items: list[Json] = []
    if message.text and not texts:
        items.append({"role": "assistant", "content": message.text})
    elif "".join(texts).strip() != message.text.strip():  # edited since
        texts = [message.text]
    unplaced_texts, unplaced_calls = iter(texts), iter(message.calls)
    thoughts: list[Json] = []
    for item in layout:
        if item["type"] == "reasoning":
            thoughts.append(item)
            continue
        if item["type"] == "function_call":
            if call := next(unplaced_calls, None):
                items += [*thoughts, item | _call(call)]
        elif (text := next(unplaced_texts, "")).strip():
            items += [*thoughts, _said(item, text)]
        thoughts = []
    return items + [_call(call) for call in unplaced_calls]


def _said(item: Json, text: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    kept = {key: value for key, value in item.items() if key != "text"}
    return kept | {"role": "assistant", "status": "completed", "content": content}


def _call(call: ToolCall) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }
