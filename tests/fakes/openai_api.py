"""A strict Chat Completions server."""

import asyncio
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
    strict_json,
)

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_FIELDS = {
    "model",
    "messages",
    "stream",
    "stream_options",
    "tools",
    "tool_choice",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
}
_AUDIO_FIELDS = {"file", "model", "language", "prompt", "response_format", "temperature"}
_AUDIO_FORMATS = (".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".ogg", ".wav", ".webm")
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "refusal"}
_REASONING_FIELDS = {"reasoning_content", "reasoning_details", "extra_content"}


class FakeOpenAI(FakeModel):
    """`like` adds the demands of one server: "gpt-5.6", "deepseek", "gemini" or "gemma"."""

    kind = "openai"
    base_path = "/v1"

    def __init__(self, *args, like=None, **options):
        super().__init__(*args, **options)
        self.like = like
        self.transcript = "hello"  # what it hears in any audio; or an `asyncio.Event` to hang on
        self.recordings = []  # the forms of the valid transcription requests
        self._reasoning = {}  # what came with each call id

    def routes(self):
        return [
            web.post("/v1/chat/completions", self.handle_call),
            web.get("/v1/models", self._models),
            web.post("/v1/audio/transcriptions", self._transcribe),
        ]

    async def _transcribe(self, request):
        require(request.content_type == "multipart/form-data", "the body must be a multipart form")
        form = dict(await request.post())
        require({"file", "model"} <= form.keys() <= _AUDIO_FIELDS, "missing or unknown field")
        require(form["file"].filename.endswith(_AUDIO_FORMATS), "Invalid file format.")
        self.recordings.append(form | {"file": (form["file"].filename, form["file"].file.read())})
        if self._failures:
            return self._error_response(self._failures.popleft())
        if isinstance(self.transcript, asyncio.Event):
            await self.transcript.wait()
        return web.json_response({"text": self.transcript})

    async def _models(self, request):
        model = {"id": self.model, "object": "model", "created": 0, "owned_by": "fake"}
        if self.report_window:
            model["max_model_len"] = self.window
        return web.json_response({"object": "list", "data": [model]})

    def authorise(self, headers):
        given = headers.get("Authorization", "")
        if self.api_key and given != f"Bearer {self.api_key}":
            raise Refusal(f"Incorrect API key provided: {given[7:]}", 401, "invalid_api_key")

    def error_body(self, status, message, code):
        usual = "server_error" if status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if status == 429 else usual
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def overflow(self, tokens):
        return Refusal(
            f"This model's maximum context length is {self.window} tokens. "
            f"However, your messages resulted in {tokens} tokens.",
            code="context_length_exceeded",
        )

    def parse(self, body):
        self._check_options(body)
        tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        for name in tools:
            require_tool_name(name)
        blocks = [first_block(body)]
        read = [self._message(wire) for wire in body["messages"]]
        messages = [message for message, _ in read]
        blocks += [self.block(message, images) for message, images in read]
        parts = [
            p for m in body["messages"] if isinstance(m["content"], list) for p in m["content"]
        ]
        require_valid_markers([part["cache_control"] for part in parts if "cache_control" in part])
        system = messages.pop(0).text if messages[0].role == "system" else ""
        self._check_order(messages)
        allowed = bool(tools) and body.get("tool_choice") != "none"
        limit = body.get("max_completion_tokens", body.get("max_tokens"))
        require(limit is None or limit >= 1, "the output limit must be at least 1")
        return Seen(system, messages, tools, allowed, limit, body), blocks

    def block(self, message, images):
        calls = "".join(call.name + json.dumps(call.arguments) for call in message.calls)
        return [repr(message), images], message.text + calls, len(images)

    def image_at(self, url):
        found = re.match(r"data:([^;,]+);base64,", url)
        require(found, "Invalid image URL: this emulator takes only base64 data URLs")
        return self.image(found[1], url[found.end() :])

    def _check_options(self, body):
        require(body.get("reasoning_effort", "low") in EFFORTS, "invalid reasoning_effort")
        require(body.keys() <= _FIELDS, f"Unrecognized request argument: {body.keys() - _FIELDS}")
        require(body.get("tools") != [], "Invalid 'tools': empty array.")
        require("tools" in body or "tool_choice" not in body, "'tool_choice' needs 'tools'")
        if self.like == "gpt-5.6":
            require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'")
            require(
                "tools" not in body or body.get("reasoning_effort") == "none",
                "Function tools with reasoning_effort are not supported for this model.",
            )

    def _message(self, wire):
        role, content = wire["role"], wire.setdefault("content", None)
        require(role in ("system", "user", "assistant", "tool"), f"invalid role {role!r}")
        require(wire.keys() <= _MESSAGE_FIELDS | _REASONING_FIELDS, "unknown message field")
        require(wire.get("tool_calls") != [], "Invalid 'tool_calls': empty array.")
        parts = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
        text = "".join(p["text"] for p in parts if p["type"] == "text")
        images = [self.image_at(p["image_url"]["url"]) for p in parts if p["type"] != "text"]
        require(role == "user" or not images, "Image URLs are only allowed for role 'user'.")
        calls = [self._call(call, wire) for call in wire.get("tool_calls", [])]
        require(text.strip() or calls or images, f"a {role} message must not be empty")
        call_id = wire["tool_call_id"] if role == "tool" else ""
        return Message(role, text, calls, call_id, len(images)), images

    def _call(self, call, message):
        require(call["type"] == "function", "a tool call's type must be 'function'")
        require(0 < len(call["id"]) <= 40, "a tool call's id must have 1 to 40 characters")
        require_tool_name(name := call["function"]["name"])
        arguments = strict_json(call["function"]["arguments"])
        require(isinstance(arguments, dict), "a tool call's arguments must be a JSON object")
        given, issued = message.get("reasoning_content"), self._reasoning.get(call["id"])
        require(
            given == issued if issued is not None else given is not None or self.like != "deepseek",
            "The reasoning_content in the thinking mode must be passed back to the API.",
        )
        if self.like == "gemini":
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            require(
                signature in (f"signed-{call['id']}", "skip_thought_signature_validator"),
                "Function call is missing a thought_signature in functionCall parts.",
            )
        return Call(name, arguments, call["id"])

    def _check_order(self, messages):
        waiting, previous = [], None
        for message in messages:
            require(message.role != "system", "the system message must come first")
            if message.role == "tool":
                require(
                    message.call_id in waiting,
                    "messages with role 'tool' must be a response to a preceding 'tool_calls'",
                )
                waiting.remove(message.call_id)
            else:
                require(not waiting, f"tool_call_ids did not have response messages: {waiting}")
                waiting = [call.id for call in message.calls]
                require(len(set(waiting)) == len(waiting), "duplicate tool call ids")
                require(
                    self.like != "gemma" or message.role != previous,
                    "Conversation roles must alternate user/assistant/user/assistant/...",
                )
            previous = message.role
        require(not waiting, f"tool_call_ids did not have response messages: {waiting}")
        require(previous in ("user", "tool"), "the last message must be a user or tool message")

    def use_cache(self, seen, prefixes):
        """Any long enough prefix of an earlier request is a hit, without markers."""
        long_enough = [prefix for prefix in prefixes if prefix.tokens >= self.min_cached_tokens]
        seen.cache_read = max((p.tokens for p in long_enough if p.digest in self.cache), default=0)
        self.cache.update(prefix.digest for prefix in long_enough)

    def events(self, seen, answer, digest):
        calls = self.calls_of(answer, "call_")
        deltas = [{"role": "assistant", "content": ""}]
        if answer.reasoning is not None:
            deltas += [{"reasoning_content": piece} for piece in pieces(answer.reasoning) or [""]]
            self._reasoning |= {call[0]: answer.reasoning for call in calls}
        deltas += [{"content": piece} for piece in pieces(answer.text)]
        for index, call in enumerate(calls):
            deltas += [{"tool_calls": [part]} for part in self._call_parts(index, *call)]
        usual = "tool_calls" if calls and self.like != "gemini" else "stop"
        ending = [chunk({}, answer.stop or ("length" if answer.cut_off else usual))]
        if seen.body.get("stream_options", {}).get("include_usage"):
            output = self.output_tokens(answer, calls)
            usage = {
                "prompt_tokens": seen.tokens,
                "completion_tokens": output,
                "total_tokens": seen.tokens + output,
                "prompt_tokens_details": {"cached_tokens": seen.cache_read},
            }
            ending.append({**chunk({}), "choices": [], "usage": usage})
        return [chunk(delta) for delta in deltas], [*ending, b"data: [DONE]\n\n"]

    def _call_parts(self, index, call_id, name, arguments):
        head = {"id": call_id, "type": "function"}
        if self.like == "gemini":  # whole calls, signed, with no index
            extra = {"google": {"thought_signature": f"signed-{call_id}"}}
            function = {"name": name, "arguments": arguments}
            return [{**head, "function": function, "extra_content": extra}]
        first = {"index": index, **head, "function": {"name": name, "arguments": ""}}
        return [first, *({"index": index, "function": {"arguments": p}} for p in pieces(arguments))]

    def is_text(self, event):
        return event["choices"][0]["delta"].keys() == {"content"}

    def frame(self, event):
        return f"data: {json.dumps(event)}\n\n".encode()


def chunk(delta, finish_reason=None):
    return {
        "id": "chatcmpl-fake",
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "fake-model",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    }
