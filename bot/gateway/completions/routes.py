"""`POST /v1/chat/completions` and `GET /v1/models`."""

import asyncio
import hashlib
from typing import TYPE_CHECKING

from aiohttp import web

from bot.gateway import rpc
from bot.gateway.chats import Prompts
from bot.gateway.completions.answers import Exchanges
from bot.gateway.completions.errors import FINAL, ApiError
from bot.gateway.completions.images import entries_of
from bot.gateway.completions.request import CompletionRequest, parse
from bot.gateway.completions.responses import Responder
from runtime.errors import StartError

if TYPE_CHECKING:
    from bot.app.app import App

LARGEST_BODY = 32 * 1024 * 1024  # a front end sends every photo of the conversation each time


class Completions:
    """The routes' handlers. The gateway has checked the token, and turns errors into responses."""

    def __init__(self, backend: "App", prompts: Prompts) -> None:
        self._app = backend
        self._exchanges = Exchanges(backend, prompts)
        self._since = int(backend.clock.now())

    async def close(self) -> None:
        await self._exchanges.close()

    def models(self, name: str | None) -> dict[str, object]:
        """The list, or with a `name` that one agent."""
        if name is None:
            return {"object": "list", "data": [*map(self.models, self._app.settings.agents)]}
        self._check_agent(name)
        return {"id": name, "object": "model", "created": self._since, "owned_by": "longthread"}

    async def complete(self, http: web.Request) -> web.StreamResponse:
        body = await http.clone(client_max_size=LARGEST_BODY).read()
        key = http.headers.get("Idempotency-Key", "")
        request, fingerprint = await asyncio.to_thread(_read, body, key)
        self._check_agent(request.agent)
        entries = await entries_of(request.messages, self._app.settings.media.timeout)
        try:
            agent = await self._app.agent(request.agent)
        except StartError as error:
            raise ApiError(503, str(error), headers=FINAL) from None
        # The official clients count their tries in this header.
        is_retry = bool(key) or http.headers.get("X-Stainless-Retry-Count", "0") != "0"
        exchange = self._exchanges.start(request, agent, entries, fingerprint, is_retry=is_retry)
        return await Responder(http, request, exchange).respond()

    def _check_agent(self, name: str) -> None:
        if name not in (agents := self._app.settings.agents):
            told = f'There is no agent "{name[:100]}". As the model, name one of: '
            raise ApiError(404, f"{told}{', '.join(agents)}.", "model_not_found", "model")


def _read(body: bytes, key: str) -> tuple[CompletionRequest, str]:
    """The request, and what is the same whenever it is repeated."""
    request = parse(data := rpc.decode(body))
    same = rpc.encode([key, request.session_id, request.agent, data["messages"]])
    return request, hashlib.sha256(same.encode()).hexdigest()
