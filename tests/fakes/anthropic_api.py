"""A strict Messages API server."""

import hashlib
import json
import re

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
    require_valid_markers,
)

_FIELDS = {
    "model",
    "max_tokens",
    "messages",
    "system",
    "stream",
    "tools",
    "tool_choice",
    "output_config",
}
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_THINKING = ("thinking", "redacted_thinking")
_BLOCKS = {
    "system": ("text",),
    "user": ("text", "image", "tool_result"),
    "assistant": ("text", "tool_use", *_THINKING),
}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_LOOKBACK = 20


class FakeAnthropic(FakeModel):
    kind = "anthropic"

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self._previous = {}  # for each signature, the one before it in its conversation

    def routes(self):
        return [web.post("/v1/messages", self.handle_call), web.get("/v1/models/{id}", self._model)]

    async def _model(self, request):
        return web.json_response(
            {
                "type": "model",
                "id": request.match_info["id"],
                "display_name": "Fake",
                "created_at": "2027-01-01T00:00:00Z",
                "lifecycle": "active",
                "max_input_tokens": self.window if self.report_window else None,
            }
        )

    def authorise(self, headers):
        given = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key and given != self.api_key:
            raise Refusal("invalid x-api-key", 401)
        require("anthropic-version" in headers, "anthropic-version: header is required")

    def error_body(self, status, message, code):
        error = {"type": _ERRORS.get(status, "api_error"), "message": message}
        return {"type": "error", "error": error}

    def overflow(self, tokens):
        return Refusal(f"prompt is too long: {tokens} tokens > {self.window} maximum")

    def parse(self, body):
        require(body.keys() <= _FIELDS, f"{body.keys() - _FIELDS}: Extra inputs are not permitted")
        require(body["max_tokens"] >= 1, "max_tokens: must be at least 1")
        require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
        require(body.get("output_config", {}).get("effort", "low") in _EFFORTS, "invalid effort")
        tools = [tool["name"] for tool in body.get("tools", [])]
        require(len(set(tools)) == len(tools), "tools: Tool names must be unique.")
        for tool in body.get("tools", []):
            require_tool_name(tool["name"])
            require(tool["input_schema"]["type"] == "object", "input_schema must be an object")
        turns = _turns(body)
        _check_calls(turns)
        placed = _placed(body)
        for role, block in placed:
            _check_block(role, block)
            for source in _images(block):
                require(source["type"] == "base64", "this emulator takes only base64 images")
                self.image(source["media_type"], source["data"])
        require_valid_markers([b["cache_control"] for _, b in placed if "cache_control" in b])

        blocks = [first_block(body)]
        for role, block in placed:
            # Thinking is left out of a prefix, so that the oldest may be removed.
            plain = {key: value for key, value in block.items() if key != "cache_control"}
            if block["type"] not in _THINKING:
                blocks.append(([role, plain], _cost(block), len(_images(block))))
        system = "\n".join(block["text"] for block in _blocks(body.get("system", [])))
        allowed = bool(tools) and body.get("tool_choice", {}).get("type") != "none"
        return Seen(system, _neutral(turns), tools, allowed, body["max_tokens"], body), blocks

    def check_prefixes(self, seen, prefixes):
        position, start, last_role, last_signature = 0, 0, None, None
        for role, block in _placed(seen.body):
            if role != last_role:
                start, last_role = position, role
            if block["type"] not in _THINKING:
                position += 1
            elif block["type"] == "thinking":
                signature = block.get("signature")
                require(
                    signature == _sign(prefixes[start].digest, block.get("thinking"))
                    and last_signature in (None, self._previous.get(signature)),
                    "Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )
                last_signature = signature

    def use_cache(self, seen, prefixes):
        """A marker writes its prefix, and finds one that a marker wrote up to 20 blocks before."""
        placed = [pair for pair in _placed(seen.body) if pair[1]["type"] not in _THINKING]
        choice = json.dumps(seen.body.get("tool_choice"))  # a change voids the messages
        keys = [prefixes[0].digest] + [
            prefix.digest + ("" if role == "system" else choice)
            for (role, _), prefix in zip(placed, prefixes[1:], strict=True)
        ]
        marks = [
            at
            for at, (_, block) in enumerate(placed, 1)
            if "cache_control" in block and prefixes[at].tokens >= self.min_cached_tokens
        ]
        reached = (at for mark in marks for at in range(max(0, mark - _LOOKBACK), mark + 1))
        hits = [prefixes[at].tokens for at in reached if keys[at] in self.cache]
        seen.cache_read = max(hits, default=0)
        seen.cache_write = prefixes[marks[-1]].tokens - seen.cache_read if marks else 0
        self.cache.update(keys[at] for at in marks)

    def events(self, seen, answer, digest):
        calls = self.calls_of(answer, "toolu_")
        usage = {
            "input_tokens": seen.tokens - seen.cache_read - seen.cache_write,
            "cache_read_input_tokens": seen.cache_read,
            "cache_creation_input_tokens": seen.cache_write,
            "output_tokens": 1,
        }
        blocks = []
        if answer.reasoning is not None:
            signature = _sign(digest, answer.reasoning)
            earlier = [b["signature"] for _, b in _placed(seen.body) if b["type"] == "thinking"]
            self._previous[signature] = earlier[-1] if earlier else None
            deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(answer.reasoning)]
            deltas.append({"type": "signature_delta", "signature": signature})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if answer.text:
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(answer.text)]
            blocks.append(({"type": "text", "text": ""}, deltas))
        for call_id, name, arguments in calls:
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments)]
            blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
        usual = "tool_use" if calls else "end_turn"
        stop = answer.stop or ("max_tokens" if answer.cut_off else usual)
        return content_events(blocks, usage), ending_events(stop, self.output_tokens(answer, calls))

    def is_text(self, event):
        return event.get("delta", {}).get("type") == "text_delta"


def content_events(blocks, usage):
    """A stream up to its ending, from pairs of a block's start and its deltas."""
    message = {"id": "msg_fake", "type": "message", "role": "assistant", "model": "fake-model"}
    message |= {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
    events = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, (start, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    return events


def ending_events(stop_reason, output_tokens):
    delta = {"stop_reason": stop_reason, "stop_sequence": None}
    usage = {"input_tokens": None, "output_tokens": output_tokens}
    return [{"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]


def _sign(digest, thinking):
    return hashlib.sha256(f"{digest}{thinking!a}".encode()).hexdigest()


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _turns(body):
    """The messages as (role, blocks), with neighbours of one role merged."""
    turns = []
    for message in body["messages"]:
        role, blocks = message["role"], _blocks(message["content"])
        require(role in ("user", "assistant"), f"messages: Unexpected role {role!r}")
        require(blocks, "messages: all messages must have non-empty content")
        if turns and turns[-1][0] == role:
            turns[-1][1].extend(blocks)
        else:
            turns.append((role, list(blocks)))
    require(turns and turns[0][0] == "user", "messages: the first message must use the user role")
    require(turns[-1][0] == "user", "The conversation must end with a user message.")
    return turns


def _placed(body):
    """Every block of the system prompt and the messages, with its role."""
    turns = [("system", _blocks(body.get("system", []))), *_turns(body)]
    return [(role, block) for role, blocks in turns for block in blocks]


def _text(block):
    if block["type"] == "tool_result":
        return "".join(map(_text, _blocks(block["content"])))
    return block.get("text", "")


def _images(block):
    parts = _blocks(block["content"]) if block["type"] == "tool_result" else [block]
    return [part["source"] for part in parts if part["type"] == "image"]


def _cost(block):
    return block["name"] + json.dumps(block["input"]) if "input" in block else _text(block)


def _check_block(role, block):
    kind = block["type"]
    require(kind in _BLOCKS[role], f"a {kind} block cannot be in the {role} role")
    if kind in ("text", "tool_result"):
        filled = _text(block).strip() or _images(block)
        require(filled, "text content blocks must contain non-whitespace text")
    elif kind == "tool_use":
        require(re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]), "tool_use.id: invalid pattern")
        require(isinstance(block["input"], dict), "tool_use.input: Input should be an object")
        require_tool_name(block["name"])
    else:
        require("cache_control" not in block, "thinking.cache_control: not permitted")


def _check_calls(turns):
    waiting, ids = [], []
    for role, blocks in turns:
        if role == "assistant":
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += waiting
            continue
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(set(results) <= set(waiting), "unexpected `tool_use_id` in `tool_result` blocks")
        first = [block.get("tool_use_id", "") for block in blocks[: len(results)]]
        require(
            sorted(first) == sorted(waiting),
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        )
    require(len(set(ids)) == len(ids), "`tool_use` ids must be unique")


def _neutral(turns):
    messages = []
    for role, blocks in turns:
        if role == "assistant":
            calls = [Call(b["name"], b["input"], b["id"]) for b in blocks if "input" in b]
            messages.append(Message(role, "".join(map(_text, blocks)), calls))
        else:
            messages += _from_user(blocks)
    return messages


def _from_user(blocks):
    """An image counts toward the text after it, or else toward the text before it."""
    messages, images = [], 0
    for block in blocks:
        images += len(_images(block))
        if block["type"] != "image":
            call_id = block.get("tool_use_id", "")
            messages.append(
                Message("tool" if call_id else "user", _text(block), [], call_id, images)
            )
            images = 0
    if images:
        if not messages or messages[-1].role == "tool":
            messages.append(Message("user", ""))
        messages[-1].images += images
    return messages
