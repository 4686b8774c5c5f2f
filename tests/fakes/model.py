"""What the model emulators share: the server, the script, the faults and the token count."""

import asyncio
import base64
import hashlib
import inspect
import itertools
import json
import math
import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web

IMAGE_TOKENS = 1000
_SIGNATURES = {
    "image/jpeg": b"\xff\xd8\xff",
    "image/png": b"\x89PNG",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments as a dict or as raw text)
    cut_off: bool = False
    reasoning: str | None = None  # a signed thinking block, `reasoning_content`, or an item
    ids: list | None = None  # of the calls, in place of fresh ones
    stop: str | None = None  # the stop or finish reason, in place of the fitting one


class Paced(str):
    """Text that is streamed in just these pieces, waiting at each `asyncio.Event` among them.

    `Paced("Hello", go_on, " there")` serves wherever text does: from `respond`, or in an `Answer`.
    """

    def __new__(cls, *parts):
        text = super().__new__(cls, "".join(part for part in parts if isinstance(part, str)))
        text.parts = parts
        return text


@dataclass
class Events:
    """An answer as the stream's very events: dicts, raw bytes, or an `asyncio.Event` to await."""

    events: list


class Call(NamedTuple):
    name: str
    arguments: dict
    id: str


@dataclass
class Message:
    role: str  # user, assistant or tool
    text: str
    calls: list = field(default_factory=list)
    call_id: str = ""
    images: int = 0


@dataclass
class Seen:
    """A valid request, in the same terms for every format."""

    system: str
    messages: list
    tools: list
    tools_allowed: bool
    max_tokens: int | None
    body: dict = field(repr=False)
    tokens: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Prefix(NamedTuple):
    """A request up to the end of one of its blocks."""

    digest: str
    tokens: int


@dataclass
class Failure:
    how: int | str
    body: object = None
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status = status
        self.code = code


def require(condition, message):
    if not condition:
        raise Refusal(message)


def require_tool_name(name):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"invalid tool name {name!r}")


def require_valid_markers(markers):
    require(len(markers) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    require(all(marker["type"] == "ephemeral" for marker in markers), "bad cache_control type")
    ttls = [marker.get("ttl", "5m") for marker in markers]
    require(set(ttls) <= {"5m", "1h"}, "cache_control.ttl: Input should be '5m' or '1h'")
    require(ttls == sorted(ttls), "a ttl='1h' block must not come after a ttl='5m' block")


def strict_json(text):
    """Parse as servers do: no NaN, no lone surrogates."""
    value = json.loads(text)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


def pieces(text):
    """Cut text into a few deltas."""
    if isinstance(text, Paced):
        return [part for part in text.parts if isinstance(part, str)]
    size = max(3, math.ceil(len(text) / 4))
    return [text[start : start + size] for start in range(0, len(text), size)]


def first_block(body):
    """The model and the tools, with which every prefix begins."""
    declared = json.dumps(body["tools"]) if body.get("tools") else ""
    return [body["model"], declared], declared, 0


def echo(seen):
    return f"echo: {seen.messages[-1].text}"


class FakeModel:
    """A model API on loopback.

    `respond(seen)`, plain or async, returns text, an `Answer` or `Events`. `requests` holds the
    valid requests, those that met a queued fault included; `refused` says why the others failed.
    """

    kind = ""
    base_path = ""

    def __init__(
        self,
        window=32000,
        respond=echo,
        *,
        bytes_per_token=4,
        report_window=True,  # false: the models endpoint keeps it to itself
        count_output=False,  # true: the output allowance counts toward the window
        min_cached_tokens=1024,
        max_bytes=32 * 1024 * 1024,
        vision=True,  # false: images are refused
        api_key="sk-fake-0123456789abcdef",
        model="fake-model",
    ):
        self.window = window
        self.respond = respond
        self.bytes_per_token = bytes_per_token
        self.report_window = report_window
        self.count_output = count_output
        self.min_cached_tokens = min_cached_tokens
        self.max_bytes = max_bytes
        self.vision = vision
        self.api_key = api_key
        self.model = model
        self.requests = []
        self.refused = []
        self.cache = set()  # clear it to let the prompt cache expire
        self._failures = deque()
        self._serial = itertools.count(1)
        self._crashes = []
        self._handlers = set()

    def fail(self, how, body=None, *, retry_after=None, headers=None, times=1):
        """Make the next valid requests fail.

        `how` is an HTTP status, or what happens in the middle of a stream: "cut" (it ends
        cleanly), "drop" (the connection breaks), "error" (an error event) or "stall".
        `body` is the error: text, or a value to send as JSON.
        """
        assert isinstance(how, int) or how in ("cut", "drop", "error", "stall")
        headers = dict(headers or {})
        if retry_after is not None:
            headers["Retry-After"] = str(retry_after)
        self._failures.extend([Failure(how, body, headers)] * times)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**30, middlewares=[self._guard])
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.base_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self.base_path}"
        return self

    async def __aexit__(self, *exception):
        for handler in self._handlers:
            handler.cancel()
        await self._runner.cleanup()
        if self._crashes:  # a failed assertion in `respond` must fail the test
            raise self._crashes[0]

    @web.middleware
    async def _guard(self, request, handler):
        self._handlers.add(task := asyncio.current_task())
        try:
            self.authorise(request.headers)
            return await handler(request)
        except Refusal as refusal:
            if request.method == "POST":
                self.refused.append(str(refusal))
            body = self.error_body(refusal.status, str(refusal), refusal.code)
            return web.json_response(body, status=refusal.status)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as crash:
            self._crashes.append(crash)
            raise
        finally:
            self._handlers.discard(task)

    async def handle_call(self, request):
        seen, prefixes = await self._accept(request)
        self.requests.append(seen)
        failure = self._failures.popleft() if self._failures else None
        if failure and isinstance(failure.how, int):
            return self._error_response(failure)
        self.use_cache(seen, prefixes)
        answer = "Half an answer" if failure else self.respond(seen)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Events):
            return await self._stream(request, answer.events)
        if isinstance(answer, str):
            answer = Answer(answer)
        content, ending = self.events(seen, answer, prefixes[-1].digest)
        if isinstance(answer.text, Paced):
            content = self._with_waits(content, answer.text.parts)
        if failure is None:
            return await self._stream(request, content + ending)
        if failure.how == "error":
            content.append(failure.body or self.error_body(529, "Overloaded", None))
        return await self._stream(request, content, failure.how)

    def _with_waits(self, content, parts):
        paced, rest = [], deque(content)
        for part in parts:
            if isinstance(part, str):
                while not self.is_text(rest[0]):
                    paced.append(rest.popleft())
            paced.append(rest.popleft() if isinstance(part, str) else part)
        return [*paced, *rest]

    async def _accept(self, request):
        require(request.content_type == "application/json", "the body must be JSON")
        if len(raw := await request.read()) > self.max_bytes:
            raise Refusal("Request exceeds the maximum allowed number of bytes.", 413)
        try:
            body = strict_json(raw.decode())
            require(body["model"], "model is required")
            require(body.get("stream") is True, "this emulator only streams")
            seen, blocks = self.parse(body)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refusal(f"malformed request: {error!r}") from None
        prefixes = self.prefixes(blocks)
        self.check_prefixes(seen, prefixes)
        seen.tokens = prefixes[-1].tokens
        needed = seen.tokens + ((seen.max_tokens or 0) if self.count_output else 0)
        if needed > self.window:
            raise self.overflow(needed)
        return seen, prefixes

    def _error_response(self, failure):
        body = failure.body
        if body is None:
            body = self.error_body(failure.how, "injected fault", None)
        if isinstance(body, str):
            return web.Response(text=body, status=failure.how, headers=failure.headers)
        return web.json_response(body, status=failure.how, headers=failure.headers)

    async def _stream(self, request, events, then=None):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        try:
            await response.prepare(request)
            for event in events:
                if isinstance(event, asyncio.Event):
                    await event.wait()
                else:
                    await response.write(event if isinstance(event, bytes) else self.frame(event))
        except ConnectionError:  # the client stopped listening
            return response
        if then == "stall":
            await asyncio.Event().wait()
        if then == "drop":
            request.transport.close()
        return response

    def count(self, text):
        return math.ceil(len(text.encode(errors="surrogatepass")) / self.bytes_per_token)

    def image(self, media_type, data):
        """Check an image, and return what identifies it. Its bytes need not be a picture."""
        require(self.vision, "This model does not support image input.")
        require(media_type in _SIGNATURES, f"unsupported image type {media_type!r}")
        try:
            raw = base64.b64decode(data, validate=True)
        except ValueError:
            raw = b""
        require(raw, "invalid base64 image data")
        others = tuple(start for kind, start in _SIGNATURES.items() if kind != media_type)
        require(not raw.startswith(others), "Image does not match the provided media type")
        return hashlib.sha256(raw).hexdigest()

    def prefixes(self, blocks):
        """`blocks` are triples: what identifies a block, its text, and its number of images."""
        digest, tokens, prefixes = hashlib.sha256(), 0, []
        for identity, text, images in blocks:
            digest.update(json.dumps(identity).encode())
            tokens += (self.count(text) + 3 if text else 0) + images * IMAGE_TOKENS
            prefixes.append(Prefix(digest.hexdigest(), tokens))
        return prefixes

    def calls_of(self, answer, id_prefix):
        """An answer's calls as (id, name, arguments as text)."""
        ids = answer.ids or [f"{id_prefix}{next(self._serial):06}" for _ in answer.calls]
        return [
            (call_id, name, arguments if isinstance(arguments, str) else json.dumps(arguments))
            for call_id, (name, arguments) in zip(ids, answer.calls, strict=True)
        ]

    def output_tokens(self, answer, calls):
        written = answer.text + (answer.reasoning or "") + "".join(call[2] for call in calls)
        return self.count(written) + 1

    def frame(self, event):
        return f"event: {event.get('type', 'error')}\ndata: {json.dumps(event)}\n\n".encode()

    def check_prefixes(self, seen, prefixes):
        """Refuse a request for what precedes one of its blocks."""
