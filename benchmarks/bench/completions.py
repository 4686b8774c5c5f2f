"""The model's answers on the wire, in the Chat Completions format."""

import asyncio
import json
from typing import Any

from aiohttp import web

from benchmarks.bench.billing import BYTES_PER_TOKEN

MODEL = "bench-model"
_HEAD = {"id": "answer", "created": 0, "model": MODEL}


def at_once(text: str, usage: dict[str, Any], *, streamed: bool) -> web.Response:
    said = {"role": "assistant", "content": text}
    if streamed:
        return web.Response(body=_delta(said) + _ending(usage), content_type="text/event-stream")
    choices = [{"index": 0, "message": said, "finish_reason": "stop"}]
    return web.json_response(
        _HEAD | {"object": "chat.completion", "choices": choices, "usage": usage}
    )


async def token_by_token(
    request: web.Request, text: str, usage: dict[str, Any], per_second: float
) -> web.StreamResponse:
    """Each token is an event, and a write of its own."""
    response, now = web.StreamResponse(), asyncio.get_running_loop().time
    response.content_type = "text/event-stream"
    await response.prepare(request)
    await response.write(_delta({"role": "assistant", "content": ""}))
    began = now()
    for number, at in enumerate(range(0, len(text), BYTES_PER_TOKEN)):
        await asyncio.sleep(began + number / per_second - now())
        await response.write(_delta({"content": text[at : at + BYTES_PER_TOKEN]}))
    await response.write_eof(_ending(usage))
    return response


def _event(**fields: object) -> bytes:
    return f"data: {json.dumps(_HEAD | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()


def _delta(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])


def _ending(usage: dict[str, Any]) -> bytes:
    return _delta({}, "stop") + _event(choices=[], usage=usage) + b"data: [DONE]\n\n"
