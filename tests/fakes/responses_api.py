"""A strict Responses server that stores nothing."""

from aiohttp import web

from tests.fakes.model import (
    Call,
    FakeModel,
    Message,
    Refusal,
    Seen,
    first_block,
    pieces,
    require,
    require_tool_name,
    strict_json,
)
from tests.fakes.openai_api import EFFORTS, FakeOpenAI

_FIELDS = {
    "model",
    "input",
    "instructions",
    "stream",
    "store",
    "include",
    "reasoning",
    "max_output_tokens",
    "tools",
    "tool_choice",
}
_SEALED = "encrypted_content"
_ITEM_FIELDS = {
    "message": {"role", "content", "phase"},
    "reasoning": {"summary", "content", _SEALED},
    "function_call": {"call_id", "name", "arguments"},
    "function_call_output": {"call_id", "output"},
}


class FakeResponses(FakeOpenAI):
    """`like = "gpt-4.1"` does not reason. An `Answer.stop` is the reason for being incomplete."""

    kind = "openai-responses"
    frame = FakeModel.frame  # its events have names, unlike those of Chat Completions

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self._issued = {}  # for each reasoning item's id, its content and the next item's id
        self._thought_before = {}  # the reverse: for that next id, the reasoning item's

    def routes(self):
        return [web.post("/v1/responses", self.handle_call), web.get("/v1/models", self._models)]

    def overflow(self, tokens):
        return Refusal(
            f"Input tokens exceed the configured limit of {self.window} tokens. "
            f"Your messages resulted in {tokens} tokens.",
            code="context_length_exceeded",
        )

    def parse(self, body):
        self._check_options(body)
        items = body["input"]
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        self._check_items(items)
        messages, pictures = [], []
        for item in items:
            if item.get("type") == "reasoning":
                continue
            message, images = self._item(item)
            if messages and messages[-1].role == message.role == "assistant":
                messages[-1].text += message.text
                messages[-1].calls += message.calls
            else:
                messages.append(message)
                pictures.append(images)
        self._check_order(messages)
        tools = [tool["name"] for tool in body.get("tools", [])]
        system = body.get("instructions") or ""
        blocks = [first_block(body), (system, system, 0)]
        blocks += map(self.block, messages, pictures)
        allowed = bool(tools) and body.get("tool_choice") != "none"
        return Seen(system, messages, tools, allowed, body.get("max_output_tokens"), body), blocks

    def _check_options(self, body):
        require("previous_response_id" not in body, "Previous response not found.")
        require(body.keys() <= _FIELDS, f"Unknown parameter: {body.keys() - _FIELDS}")
        require(body.get("store") is False, "this emulator stores nothing; set store to false")
        require(body.get("max_output_tokens", 16) >= 16, "'max_output_tokens': expected >= 16")
        require("tools" in body or "tool_choice" not in body, "'tool_choice' needs 'tools'")
        require(body.get("reasoning", {}).get("effort", "low") in EFFORTS, "invalid effort")
        require(
            self.like != "gpt-4.1" or "include" not in body,
            "Encrypted content is not supported with this model.",
        )
        for tool in body.get("tools", []):
            require(tool["type"] == "function", "a tool's type must be 'function'")
            require(tool["parameters"]["type"] == "object", "parameters must be an object")
            require_tool_name(tool["name"])

    def _check_items(self, items):
        ids = [item.get("id") for item in items]
        given = [item_id for item_id in ids if item_id]
        require(len(set(given)) == len(given), "Duplicate item found.")
        for item, before, after in zip(items, [None, *ids], [*ids[1:], None], strict=False):
            kind, item_id = item.get("type", "message"), item.get("id")
            if kind == "item_reference" or (kind == "reasoning" and not item.get(_SEALED)):
                raise Refusal(
                    f"Item with id '{item_id}' not found. "
                    "Items are not persisted when `store` is set to false.",
                    404,
                )
            unknown = item.keys() - _ITEM_FIELDS[kind] - {"type", "id", "status"}
            require(not unknown, f"Unknown parameter: {unknown}")
            if kind == "reasoning":
                self._check_reasoning(item, after)
            require(
                self._thought_before.get(item_id, before) == before,
                f"Item '{item_id}' was provided without its required 'reasoning' item.",
            )

    def _check_reasoning(self, item, next_id):
        require(isinstance(item["summary"], list), "a reasoning item needs its summary")
        content, following = self._issued.get(item["id"], (None, None))
        if item[_SEALED] != content:
            message = f"The encrypted content for item {item['id']} could not be verified."
            raise Refusal(message, code="invalid_encrypted_content")
        require(
            following and following == next_id,
            f"Item '{item['id']}' of type 'reasoning' was provided "
            "without its required following item.",
        )

    def _item(self, item):
        """The item as a message, and its images."""
        kind = item.get("type", "message")
        if kind != "message":
            require(0 < len(item["call_id"]) <= 64, "a call_id must have 1 to 64 characters")
        if kind == "function_call":
            require_tool_name(item["name"])
            arguments = strict_json(item["arguments"])
            require(isinstance(arguments, dict), "a call's arguments must be a JSON object")
            return Message("assistant", "", [Call(item["name"], arguments, item["call_id"])]), []
        if kind == "message":
            role, parts = item["role"], item["content"]
            require(role in ("user", "assistant"), "this emulator takes a prompt in `instructions`")
        else:
            role, parts = "tool", item["output"]
        valid = ("output_text",) if role == "assistant" else ("input_text", "input_image")
        if isinstance(parts, str):
            parts = [{"type": valid[0], "text": parts}]
        require(all(part["type"] in valid for part in parts), f"Supported values are: {valid}")
        text = "".join(part["text"] for part in parts if part["type"] == valid[0])
        images = [self.image_at(p["image_url"]) for p in parts if p["type"] == "input_image"]
        require(text.strip() or images, f"a {role} message must not be empty")
        return Message(role, text, [], item.get("call_id", ""), len(images)), images

    def events(self, seen, answer, digest):
        calls = self.calls_of(answer, "call_")
        items = self._output(answer, calls)
        output = self.output_tokens(answer, calls)
        usage = {
            "input_tokens": seen.tokens,
            "input_tokens_details": {"cached_tokens": seen.cache_read, "cache_write_tokens": 0},
            "output_tokens": output,
            "output_tokens_details": {"reasoning_tokens": self.count(answer.reasoning or "")},
            "total_tokens": seen.tokens + output,
        }
        content = [response_event("created", status="in_progress")]
        for index, item in enumerate(items):
            content += _item_events(index, item)
        if reason := answer.stop or (answer.cut_off and "max_output_tokens"):
            details = {"reason": reason}
            last = response_event("incomplete", items, usage=usage, incomplete_details=details)
        else:
            last = response_event("completed", items, usage=usage)
        *content, last = [e | {"sequence_number": n} for n, e in enumerate([*content, last])]
        return content, [last]

    def _output(self, answer, calls):
        items = [said(f"msg_{next(self._serial)}", answer.text)] if answer.text else []
        for call_id, name, arguments in calls:
            item = {"type": "function_call", "id": f"fc_{next(self._serial)}", "call_id": call_id}
            items.append(item | {"name": name, "arguments": arguments, "status": "completed"})
        if answer.reasoning is None:
            return items
        own, following = f"rs_{next(self._serial)}", items[0]["id"] if items else None
        content = f"sealed {own}: {answer.reasoning}"  # legible, so that a test can trace it
        self._issued[own] = content, following
        if following:
            self._thought_before[following] = own
        return [{"type": "reasoning", "id": own, "summary": [], _SEALED: content}, *items]

    def is_text(self, event):
        return event["type"] == "response.output_text.delta"


def said(item_id, text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": item_id, "role": "assistant", "status": "completed"}
    return item | {"content": content, **fields}


def response_event(name, output=(), **fields):
    response = {"id": "resp_fake", "object": "response", "created_at": 0, "model": "fake-model"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "error": None}
    response |= {"status": name, "output": list(output), **fields}
    return {"type": f"response.{name}", "response": response}


def _item_events(index, item):
    def event(name, **fields):
        return {"type": f"response.{name}", "output_index": index, **fields}

    at = {"item_id": item["id"]}
    if item["type"] == "message":
        [part] = item["content"]
        at |= {"content_index": 0}
        blank = {"content": [], "status": "in_progress"}
        middle = [
            event("content_part.added", **at, part=part | {"text": ""}),
            *(event("output_text.delta", **at, delta=p, logprobs=[]) for p in pieces(part["text"])),
            event("output_text.done", **at, text=part["text"], logprobs=[]),
            event("content_part.done", **at, part=part),
        ]
    elif item["type"] == "function_call":
        arguments = item["arguments"]
        blank = {"arguments": "", "status": "in_progress"}
        middle = [
            *(event("function_call_arguments.delta", **at, delta=p) for p in pieces(arguments)),
            event("function_call_arguments.done", **at, arguments=arguments),
        ]
    else:
        blank, middle = {_SEALED: "unfinished"}, []
    added = event("output_item.added", item=item | blank)
    return [added, *middle, event("output_item.done", item=item)]
