"""Chat Completions, as OpenAI and the many compatible servers speak it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from runtime.providers.base import Completion, ModelInfo, Provider, ProviderError, Request
from runtime.providers.form import Quirk
from runtime.providers.openai.request import Dialect, request_body
from runtime.providers.openai.servers import described
from runtime.providers.openai.stream import ChunkReader
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Endpoint
from runtime.providers.wire.remote import RemoteProvider
from runtime.providers.wire.replay import Author

log = logging.getLogger(__name__)


class Completer(Protocol):
    """A wire format that `OpenAIProvider` can call: `ChatCompletions` or `Responses`."""

    async def complete(self, endpoint: Endpoint, path: str, request: Request) -> Completion: ...


class ChatCompletions:
    """Calls to one model, which adapt to the demands that its server names in a refusal."""

    def __init__(self, author: Author, dialect: Dialect) -> None:
        self._author = author
        self._dialect = dialect

    async def complete(
        self, endpoint: Endpoint, path: str, request: Request, **fields: object
    ) -> Completion:
        """`fields` join the body, for a server that takes more than the format has."""
        while True:  # each round adds a quirk, and there are only a few
            dialect, reader = self._dialect, ChunkReader(request.on_text)
            body = request_body(request, self._author, dialect)
            try:
                await endpoint.stream(path, body | fields, reader)
            except ProviderError as error:
                named = {quirk for quirk in Quirk if quirk.value in str(error).lower()}
                if named <= dialect.quirks:
                    raise
                log.info("%s: adapting requests after %s", self._author.name, error)
                self._dialect = replace(dialect, quirks=self._dialect.quirks | named)
            else:
                return reader.completion(request, self._author)


class OpenAIProvider(RemoteProvider):
    """A server with OpenAI's keys and model list. `calls` speaks the format at its `path`."""

    def __init__(self, settings: ProviderSettings, calls: Completer, path: str) -> None:
        key = settings.credential
        super().__init__(settings, {"Authorization": f"Bearer {key}"} if key else {})
        self._calls = calls
        self._path = path

    async def complete(self, request: Request) -> Completion:
        return await self._calls.complete(self._endpoint, self._path, request)

    async def _described(self, info: ModelInfo) -> ModelInfo:
        return await described(self._endpoint, info, is_vendor=self._settings.is_hosted)


def build(name: str, settings: ProviderSettings, data_dir: Path) -> Provider:
    usual_field = "max_completion_tokens" if settings.talks_to_vendor else "max_tokens"
    dialect = Dialect(
        settings.model or "",
        settings.max_tokens_field or usual_field,
        settings.cache_ttl,
        settings.reasoning_effort,
        settings.server.quirks if settings.server else frozenset(),
        takes_cache_key=settings.talks_to_vendor,
    )
    calls = ChatCompletions(Author(name, settings.kind), dialect)
    return OpenAIProvider(settings, calls, "/chat/completions")
