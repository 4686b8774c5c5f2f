"""The embedding model, local or remote, kept from ever holding up a chat."""

import asyncio
import logging
from collections.abc import Sequence

from runtime.providers.embeddings.local import LocalEmbeddings
from runtime.providers.embeddings.remote import RemoteEmbeddings, TextRefused
from runtime.providers.embeddings.settings import EmbeddingSettings
from runtime.search.vectors import EmbeddingError, Vector
from runtime.system.clock import Clock
from runtime.system.tasks import FIRST_PAUSE, LONGEST_PAUSE
from runtime.tokens import well_formed

log = logging.getLogger(__name__)

BATCH = 16
QUERY_CHARS = 1000
_PROBE = "Is anybody there?"


class EmbeddingModel:
    """The `Embedder`. `open_app` builds one, and has the supervisor run `watch`.

    After a failure or a late answer no turn asks the model again until `watch` finds it fit.
    """

    def __init__(self, settings: EmbeddingSettings, clock: Clock) -> None:
        self.name = ""
        self._settings = settings
        self._clock = clock
        self._backend = (
            LocalEmbeddings(settings.model_name)
            if settings.kind == "local"
            else RemoteEmbeddings(settings.server)
        )
        self._dimensions = 0
        self._fit = asyncio.Event()
        self._failure: asyncio.Queue[EmbeddingError] = asyncio.Queue()

    async def watch(self) -> None:
        pause, reported = FIRST_PAUSE, ""
        while True:
            try:
                await self.check()
            except EmbeddingError as error:
                problem = str(error)
            else:
                log.info("Embeddings by %s are in use", self._settings.model_name)
                self._fit.set()
                reported, problem = "", str(await self._failure.get())
                pause = FIRST_PAUSE
            if problem != reported:
                log.warning("Searching by words alone until embeddings work: %s", problem)
            reported = problem
            await self._clock.sleep_until(self._clock.now() + pause)
            pause = min(LONGEST_PAUSE, pause * 2)

    async def check(self) -> None:
        """Load the model, and see that it then answers in time. Raises `EmbeddingError`."""
        (numbers,) = await self._backend.embed([_PROBE])
        self._dimensions = len(numbers)
        self.name = f"{self._settings.model_name}/{len(numbers)}"
        await self._promptly(_PROBE)

    async def ready(self) -> str:
        await self._fit.wait()
        return self.name

    async def passages(self, texts: Sequence[str]) -> list[Vector | None]:
        vectors: list[Vector | None] = []
        try:
            for first in range(0, len(texts), BATCH):
                vectors += await self._all_but_refused(texts[first : first + BATCH])
        except EmbeddingError as error:
            self._failed(error)
            raise
        return vectors

    async def query(self, text: str) -> Vector | None:
        if not self._fit.is_set():
            return None
        try:
            return await self._promptly(text[:QUERY_CHARS])
        except TextRefused:
            return None
        except EmbeddingError as error:
            self._failed(error)
            return None

    async def close(self) -> None:
        await self._backend.close()

    def _failed(self, error: EmbeddingError) -> None:
        if self._fit.is_set():
            self._fit.clear()
            self._failure.put_nowait(error)

    async def _promptly(self, text: str) -> Vector:
        try:
            async with asyncio.timeout(self._settings.timeout):
                return (await self._embed([text]))[0]
        except TimeoutError:
            seconds = self._settings.timeout
            raise EmbeddingError(
                f"an answer took over {seconds:g} s (embeddings.timeout)"
            ) from None

    async def _all_but_refused(self, texts: Sequence[str]) -> list[Vector | None]:
        try:
            return [*await self._embed(texts)]
        except TextRefused:
            await self._embed([_PROBE])  # if this fails too, the texts are not to blame
        if (half := len(texts) // 2) == 0:
            return [None]
        return await self._all_but_refused(texts[:half]) + await self._all_but_refused(texts[half:])

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        answers = await self._backend.embed([*map(well_formed, texts)])
        if any(len(numbers) != self._dimensions for numbers in answers):
            raise EmbeddingError("the server now has another model, whose vectors differ in size")
        return [*map(Vector.of, answers)]
