"""Embeddings from an OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from runtime.providers.base import Fault, ProviderError
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Endpoint
from runtime.search.vectors import EmbeddingError

TIMEOUT = 120.0  # a server on one's own machine may load its model first


class TextRefused(EmbeddingError):
    """The server would not take one of the texts, or so many at once."""


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Answer(BaseModel):
    data: list[_Embedding]


class RemoteEmbeddings:
    def __init__(self, server: ProviderSettings) -> None:
        headers = {"Authorization": f"Bearer {server.credential}"} if server.credential else {}
        self._server = server
        self._endpoint = Endpoint(server.address, headers, server.credential, proxy=server.proxy)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        body, address = {"model": self._server.model, "input": list(texts)}, self._server.address
        try:
            async with asyncio.timeout(TIMEOUT):
                data = _Answer.model_validate(await self._endpoint.post("/embeddings", body)).data
        except ProviderError as error:
            refused = error.fault in (Fault.REJECTED, Fault.OVERFLOW) or error.status == 500
            raise (TextRefused if refused else EmbeddingError)(str(error)) from None
        except TimeoutError:
            raise EmbeddingError(f"{address} did not answer within {TIMEOUT:g} s") from None
        except ValidationError:
            raise EmbeddingError(f"{address} sent no vectors; check embeddings.base_url") from None
        if len(data) != len(texts):
            raise TextRefused(f"{address} sent {len(data)} vectors for {len(texts)} texts")
        return [item.embedding for item in sorted(data, key=lambda item: item.index)]

    async def close(self) -> None:
        await self._endpoint.close()
