"""An emulator of OpenAI's `POST /v1/embeddings`, whose model knows just the given synonyms."""

import asyncio
import random
import re

from aiohttp import web

DIMENSIONS = 64


def _error(status, message):
    return web.json_response({"error": {"message": message}}, status=status)


class FakeEmbeddings:
    api_key = "sk-embeddings-0123456789"

    def __init__(self, **synonyms):
        self.synonyms = synonyms
        self.inputs = []
        self.failure = None  # a status, for every request while it is set
        self.refused = None  # a word that makes a request fail
        self.answering = asyncio.Event()
        self.answering.set()
        self.held = 0

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/embeddings", self._embed)
        self._runner = web.AppRunner(app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.base_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *exception):
        self.answering.set()
        await self._runner.cleanup()

    @property
    def settings(self):
        keys = {"base_url": self.base_url, "api_key": self.api_key, "timeout": "20s"}
        return {"kind": "openai", "model": "small"} | keys

    def _vector(self, model, text):
        """The sum of a random direction for each word."""
        words = re.findall(r"\w+", text.lower()) or [text]
        sources = [random.Random(model + self.synonyms.get(word, word)) for word in words]
        return [sum(source.uniform(-1, 1) for source in sources) for _ in range(DIMENSIONS)]

    async def _embed(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return _error(401, "Incorrect API key provided.")
        if self.failure:
            return _error(self.failure, "The model is not loaded.")
        body = await request.json()
        model, texts = body.get("model"), body.get("input")
        if not (model and isinstance(texts, list) and texts and all(texts)):
            return _error(400, "A model and a list of texts are required, and none may be empty.")
        if self.refused and any(self.refused in text for text in texts):
            return _error(400, "The input is too long.")
        self.held += not self.answering.is_set()
        await self.answering.wait()
        self.inputs += texts
        data = [{"index": n, "embedding": self._vector(model, t)} for n, t in enumerate(texts)]
        return web.json_response({"object": "list", "model": model, "data": data})
