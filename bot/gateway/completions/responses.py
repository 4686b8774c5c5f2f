"""An answer on its way to the client: as one object, or as a stream of chunks."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import suppress

from aiohttp import web

from bot.gateway.completions.answers import Answer, Exchange
from bot.gateway.completions.errors import ApiError
from bot.gateway.completions.request import CompletionRequest
from bot.gateway.rpc import UNEXPECTED, RpcError

log = logging.getLogger(__name__)

# In real seconds, since they are about the connection.
LOOK_EVERY = 0.25  # aiohttp does not tell a handler that its client has hung up
STATUS_WITHIN = 2.0  # until then a stream is not opened without text, so a refusal has its status
KEEP_ALIVE_EVERY = 10.0
_BEGAN_AGAIN = "The model broke off and began its answer again, so discard this text and ask again."


def until_stop(text: str, stop: Sequence[str], *, growing: bool = False) -> str:
    """The text before the first stop sequence. While it grows, also before the start of one."""
    ends = [text.find(sequence) for sequence in stop if sequence in text]
    for sequence in stop if growing else ():
        starts = range(max(0, len(text) - len(sequence) + 1), len(text))
        ends += [start for start in starts if sequence.startswith(text[start:])]
    return text[: min(ends, default=len(text))]


class Responder:
    """Writes one exchange's answer to one connection."""

    def __init__(self, http: web.Request, request: CompletionRequest, exchange: Exchange) -> None:
        self._http, self._request, self._exchange = http, request, exchange
        self._headers = {}
        if exchange.session_id and exchange.session_id.isascii():
            self._headers["X-Longthread-Session"] = exchange.session_id
        # Without the last header, nginx holds the chunks back.
        events = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        self._stream = web.StreamResponse(headers=self._headers | events)
        self._sent = ""
        self._changed = asyncio.Event()
        self._keep_alive_at = asyncio.get_running_loop().time() + STATUS_WITHIN

    async def respond(self) -> web.StreamResponse:
        """Raises `RpcError`, unless the stream has begun."""
        exchange = self._exchange
        client = exchange.client = self._http.transport
        exchange.task.add_done_callback(lambda _: self._changed.set())
        exchange.draft.watchers.append(self._changed.set)
        try:
            return await (self._streamed() if self._request.stream else self._whole())
        except ConnectionError:
            return self._stream
        finally:
            exchange.draft.watchers.remove(self._changed.set)
            if exchange.client is client:
                exchange.client = None
            if exchange.session_id is None:  # a session's turn goes on, as any chat's does
                exchange.task.cancel()

    async def _streamed(self) -> web.StreamResponse:
        try:
            await self._chunks()
        except Exception as error:
            if isinstance(error, ConnectionError) or not self._stream.prepared:
                raise
            if not isinstance(error, RpcError):
                log.exception("A streamed completion failed")
                error = RpcError(500, UNEXPECTED)
            await self._event(ApiError.of(error).body)
        return self._stream

    async def _is_running(self) -> bool:
        """Wait for a change, or a moment. Raises `ConnectionError` if the client has hung up."""
        if not self._exchange.task.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_EVERY):
                    await self._changed.wait()
        self._changed.clear()
        if not (transport := self._http.transport) or transport.is_closing():
            raise ConnectionResetError
        return not self._exchange.task.done()

    async def _whole(self) -> web.Response:
        while await self._is_running():
            pass
        answer = self._exchange.answer()
        text = until_stop(answer.text, self._request.stop)
        message = {"role": "assistant", "content": text, "refusal": None}
        choice = _choice(self._finish_reason(answer), message=message)
        body = self._object("chat.completion", [choice], usage=_usage(answer), **_notices(answer))
        self._exchange.is_delivered = True
        return web.json_response(body, headers=self._headers)

    async def _chunks(self) -> None:
        exchange, stop, loop = self._exchange, self._request.stop, asyncio.get_running_loop()
        while await self._is_running():
            text = until_stop(exchange.text_so_far(), stop, growing=True)
            if not self._sent.startswith(text):  # a second try may say the same as the first
                await self._extend_to(text)
            elif loop.time() >= self._keep_alive_at:
                await self._write(": keep-alive")
        answer = exchange.answer()
        text = until_stop(answer.text, stop)
        # A provider's guard may tidy the text after the stream has shown it, as by removing a tag.
        streamed = until_stop(exchange.text_so_far(), stop)
        await self._extend_to(text if text.startswith(self._sent) else streamed)
        await self._chunk([_choice(self._finish_reason(answer), delta={})], **_notices(answer))
        if self._request.stream_usage:
            await self._chunk([], usage=_usage(answer))
        await self._write("data: [DONE]")
        exchange.is_delivered = True

    async def _extend_to(self, text: str) -> None:
        if not text.startswith(self._sent):
            raise ApiError(502, _BEGAN_AGAIN, "answer_restarted")
        if more := text[len(self._sent) :]:
            self._sent = text
            await self._chunk([_choice(None, delta={"content": more})])

    def _finish_reason(self, answer: Answer) -> str:
        is_cut = any(sequence in answer.text for sequence in self._request.stop)
        return "stop" if is_cut else answer.finish_reason

    def _object(self, kind: str, choices: Sequence[object], **more: object) -> dict[str, object]:
        exchange, model = self._exchange, self._request.agent
        head = {"id": exchange.id, "object": kind, "created": int(exchange.started), "model": model}
        return head | {"choices": choices} | more

    async def _chunk(self, choices: Sequence[object], **more: object) -> None:
        more = {"usage": None} | more if self._request.stream_usage else more
        await self._event(self._object("chat.completion.chunk", choices, **more))

    async def _event(self, body: object) -> None:
        await self._write(f"data: {json.dumps(body)}")

    async def _write(self, line: str) -> None:
        if not self._stream.prepared:
            await self._stream.prepare(self._http)
            await self._chunk([_choice(None, delta={"role": "assistant", "content": ""})])
        await self._stream.write(f"{line}\n\n".encode())
        self._keep_alive_at = asyncio.get_running_loop().time() + KEEP_ALIVE_EVERY


def _choice(finish_reason: str | None, **content: object) -> dict[str, object]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _notices(answer: Answer) -> dict[str, Sequence[str]]:
    return {"notices": answer.notices} if answer.notices else {}


def _usage(answer: Answer) -> dict[str, object]:
    prompt = sum(usage.input_tokens for usage in answer.usage)
    completion = sum(usage.output_tokens for usage in answer.usage)
    cached = sum(usage.cache_read_tokens for usage in answer.usage)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
