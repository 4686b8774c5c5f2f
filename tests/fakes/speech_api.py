"""A strict emulator of OpenAI's `POST /v1/audio/speech`. Its audio is a real second of silence."""

import asyncio
import io
from functools import cache

from aiohttp import web

_FIELDS = {"model", "input", "voice", "response_format", "speed", "instructions", "stream_format"}
_ENCODINGS = {  # container, codec, media type
    "opus": ("ogg", "libopus", "audio/opus"),
    "mp3": ("mp3", "mp3", "audio/mpeg"),
    "wav": ("wav", "pcm_s16le", "audio/wav"),
}


@cache
def silence(response_format):
    import av

    container, codec, _ = _ENCODINGS[response_format]
    frame = av.AudioFrame("s16", "mono", 24_000)
    frame.planes[0].update(bytes(frame.planes[0].buffer_size))
    frame.sample_rate = 24_000
    with av.open(audio := io.BytesIO(), "w", container) as target:
        stream = target.add_stream(codec, 24_000, layout="mono")
        target.mux([*stream.encode(frame), *stream.encode(None)])
    return audio.getvalue()


def _error(status, message):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return web.json_response({"error": error}, status=status)


class FakeSpeech:
    api_key = "sk-speech-0123456789"

    def __init__(self):
        self.requests = []
        self.formats = set(_ENCODINGS)
        self.failure = None  # a status and a body, for every request while it is set
        self.open = asyncio.Event()  # while it is clear, answers wait
        self.open.set()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/audio/speech", self._speak)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.base_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *exception):
        self.open.set()
        await self._runner.cleanup()

    @property
    def settings(self):
        return {"kind": "openai", "base_url": self.base_url, "api_key": self.api_key}

    @property
    def inputs(self):
        return [request["input"] for request in self.requests]

    async def _speak(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return _error(401, "Incorrect API key provided.")
        if request.content_type != "application/json":
            return _error(400, "The body must be JSON.")
        self.requests.append(body := await request.json())
        await self.open.wait()
        if self.failure:
            return web.Response(status=self.failure[0], text=self.failure[1])
        if body.keys() - _FIELDS or not all(body.get(key) for key in ("model", "input", "voice")):
            return _error(400, "A parameter is missing or unknown.")
        if len(body["input"]) > 4096:
            return _error(400, "input: String should have at most 4096 characters")
        if (wanted := body.get("response_format", "mp3")) not in self.formats:
            return _error(422, f"response_format must be one of {sorted(self.formats)}")
        return web.Response(body=silence(wanted), content_type=_ENCODINGS[wanted][2])
