"""The body of a Responses request."""

from runtime.messages import Role, ToolCall
from runtime.providers.base import Request
from runtime.providers.form import Plain
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Json
from runtime.providers.wire.replay import Author, WireMessage, cache_key, data_url, replay

_LEAST_OUTPUT = 16  # the API refuses a lower limit


def request_body(request: Request, author: Author, settings: ProviderSettings) -> Json:
    body: Json = {
        "model": settings.model,
        "input": [],
        "stream": True,
        "store": False,  # never left out, or the server would keep the chat
    }
    form = request.form
    if Plain.NO_OUTPUT_LIMIT not in form:
        body["max_output_tokens"] = max(request.max_output_tokens, _LEAST_OUTPUT)
    if settings.talks_to_vendor and request.chat and Plain.NO_CACHE_FIELDS not in form:
        body["prompt_cache_key"] = cache_key(request)
    for message in replay(request, author):
        if message.role is Role.SYSTEM:
            body["instructions"] = message.text
        else:
            body["input"] += _items(message)
    if settings.reasoning_effort and Plain.NO_EFFORT not in form:
        body["reasoning"] = {"effort": settings.reasoning_effort}
    if request.tools:
        # By default, every optional parameter would be required.
        lax = {} if Plain.NO_OTHER_OPTIONS in form else {"strict": False}
        body["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": {**tool.parameters},
                **lax,
            }
            for tool in request.tools
        ]
        if not request.allow_tool_calls and Plain.NO_TOOL_CHOICE not in form:
            body["tool_choice"] = "none"
    return body


def _items(message: WireMessage) -> list[Json]:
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


def _answer(message: WireMessage) -> list[Json]:
    """An assistant message as its original items. Reasoning is sent only with the next item."""
    layout: list[Json] = message.reasoning or []
    texts = [item["text"] for item in layout if item["type"] == "message"]
    items: list[Json] = []
    if message.text and not texts:
        items.append({"role": "assistant", "content": message.text})
    elif "".join(texts).strip() != message.text.strip():  # the message was edited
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
            items += [*thoughts, _message_item(item, text)]
        thoughts = []
    return items + [_call(call) for call in unplaced_calls]


def _message_item(item: Json, text: str) -> Json:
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
