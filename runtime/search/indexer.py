"""Giving every chat's passages their vectors, in the background."""

import asyncio
from contextlib import suppress

from runtime.messages import Entry, Kind
from runtime.search.index import PassageId, VectorIndex
from runtime.search.passages import passages_of
from runtime.search.vectors import Embedder, EmbeddingError
from runtime.system.clock import Clock, deadline

SWEEP = 300.0  # seconds between looks for work that no commit announced, such as an import
# People's words matter most. Of the model's answers and the tools' results, the opening will do.
OPENING_PASSAGES = {Kind.ASSISTANT: 3, Kind.TOOL_RESULT: 1}


class VectorIndexer:
    """Takes the chats in turn, a step each, so that a long past does not hold up new messages.

    `open_app` has the supervisor `run` it. Progress is stored with each step.
    """

    def __init__(self, index: VectorIndex, embedder: Embedder, clock: Clock) -> None:
        self._index = index
        self._embedder = embedder
        self._clock = clock
        self._due: dict[str, None] = {}  # an ordered set
        self._wake = asyncio.Event()
        index.watch(self._note)

    async def run(self) -> None:
        while True:
            model = await self._embedder.ready()
            with suppress(EmbeddingError):  # the embedder logs it, and says when it is back
                await self.catch_up(model)
                with suppress(TimeoutError):
                    async with deadline(self._clock, self._clock.now() + SWEEP):
                        while await self._wake.wait() and await self._embedder.ready() == model:
                            await self._work_off(model)

    async def catch_up(self, model: str) -> None:
        """Return once every chat has all its vectors. Raises `EmbeddingError`."""
        self._due.update(dict.fromkeys(await self._index.behind(model)))
        await self._work_off(model)

    def _note(self, session_id: str) -> None:
        self._due[session_id] = None
        self._wake.set()

    async def _work_off(self, model: str) -> None:
        while self._due:
            del self._due[session_id := next(iter(self._due))]
            if work := await self._index.unembedded(session_id, model):
                texts = {key: text for entry in work.entries for key, text in _embedded(entry)}
                vectors = await self._embedder.passages([*texts.values()])
                if self._embedder.name != model:
                    raise EmbeddingError("the model has changed")
                await self._index.add(
                    work, {k: v for k, v in zip(texts, vectors, strict=True) if v}
                )
                self._due[session_id] = None
        self._wake.clear()


def _embedded(entry: Entry) -> list[tuple[PassageId, str]]:
    passages = passages_of(entry)[: OPENING_PASSAGES.get(entry.kind)]
    return [((entry.id, n), text) for n, text in enumerate(passages) if any(map(str.isalpha, text))]
