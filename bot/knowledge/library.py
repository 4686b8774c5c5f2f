"""`Library`: the knowledge folders, as the rest of the program sees them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from bot.config.live import Config
from bot.config.settings import Settings
from bot.knowledge import ranking
from bot.knowledge.folders import folders_of, is_unchanged
from bot.knowledge.index import SHORTEST_SECRET, IndexBusy, IndexDiscarded
from bot.knowledge.indexer import Indexer
from bot.knowledge.ranking import Hit, Meaning
from runtime.search.vectors import Embedder, EmbeddingError
from runtime.system.clock import Clock
from runtime.system.masking import mask
from runtime.system.tasks import Supervisor

TASKS = ("knowledge", "knowledge vectors")
PATIENCE = 3.0  # seconds for which a search waits for changed files to be read
PATIENCE_OF_ASK = 30.0
LONG_BACKLOG = 500  # files; a chat's search does not wait for more
# Folders that have more files, or take more seconds to list, are not listed for each search.
MANY_FILES = 2000
SLOW_LOOK = 1.0
VECTORS_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Results:
    """A search's passages, and how much of the folders it could not see."""

    hits: Sequence[Hit]
    folders: Sequence[str]
    unreadable: Sequence[str]  # folders
    outdated: bool  # a folder has not been listed yet, or a file found has changed since
    backlog: int
    lacks_vectors: bool


class Library:
    """Owns the indexer and the task that embeds its passages, and answers `search_knowledge`."""

    def __init__(
        self,
        settings: Settings | Config,
        clock: Clock,
        embedder: Embedder | None = None,
        *,
        is_daemon: bool = False,
        asked_once: bool = False,
    ) -> None:
        """With `asked_once` there is no later search, so this one waits longer for the index."""
        self.indexer = Indexer(settings, clock, is_daemon=is_daemon)
        self._embedder = embedder
        self._asked_once = asked_once

    @asynccontextmanager
    async def indexing(self, supervisor: Supervisor) -> AsyncIterator[None]:
        supervisor.start(TASKS[0], self.indexer.run)
        supervisor.start(TASKS[1], self._keep_embedding)
        try:
            yield
        finally:
            await supervisor.stop(*TASKS)

    async def search(self, agent: str, query: str, most: int) -> Results:
        """Raises `IndexUnavailable`."""
        try:
            return await self._search(agent, query, most)
        except IndexDiscarded:
            self.indexer.faults = {}
            return await self._search(agent, query, most)

    async def _search(self, agent: str, query: str, most: int) -> Results:
        """A passage is served only while its file is as it was read."""
        indexer = self.indexer
        is_small = indexer.files <= MANY_FILES and indexer.look_seconds <= SLOW_LOOK
        if looked := is_small or self._asked_once:
            await self._catch_up()
        meaning = await self._meaning(query)
        results = await self._results(agent, query, meaning, most)
        if results.outdated and not looked:
            await self._catch_up()
            return await self._results(agent, query, meaning, most)
        return results

    async def _results(self, agent: str, query: str, meaning: Meaning | None, most: int) -> Results:
        indexer = self.indexer
        folders = folders_of(indexer.settings, agent)
        unreadable = [folder for folder in folders if indexer.faults.get(folder)]
        readable = [folder for folder in folders if folder not in unreadable]
        unlisted = any(folder not in indexer.faults for folder in folders)
        backlog = sum(indexer.backlog[folder] for folder in folders)
        index, secrets = indexer.index, list(indexer.settings.secrets())

        def search() -> Results:
            found = ranking.search(index, readable, query, meaning, most)
            hits = [
                # Again, for a secret that has joined the configuration since the file was indexed.
                hit._replace(text=mask(hit.text, secrets, shortest=SHORTEST_SECRET))
                for hit in found
                if is_unchanged(hit.folder, hit.name, hit.stamp)
            ]
            outdated = unlisted or len(hits) < len(found)
            lacks_vectors = bool(meaning and index.lacks_vectors(meaning.model))
            return Results(hits, folders, unreadable, outdated, backlog, lacks_vectors)

        return await asyncio.to_thread(search)

    async def _catch_up(self) -> None:
        """Wait for a fresh look at the folders, and for the changes, unless they are many."""
        indexer = self.indexer
        if indexer.backlog.total() > LONG_BACKLOG and not self._asked_once:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_OF_ASK if self._asked_once else PATIENCE):
                await indexer.next_round()
                while indexer.backlog.total():
                    await indexer.next_round()

    async def _meaning(self, query: str) -> Meaning | None:
        if self._embedder and (vector := await self._embedder.query(query)):
            return Meaning(self._embedder.name, vector)
        return None

    async def _keep_embedding(self) -> None:
        indexer = self.indexer
        while embedder := self._embedder:
            model = await embedder.ready()
            indexer.stored.clear()
            # The embedder logs its own failure, and `ready` then waits until it works again.
            with suppress(EmbeddingError, IndexBusy, IndexDiscarded):
                if not (indexer.folders and await self._embed_some(embedder, model)):
                    await indexer.stored.wait()

    async def _embed_some(self, embedder: Embedder, model: str) -> bool:
        """False if no passage is left."""
        index = self.indexer.index
        if texts := await asyncio.to_thread(index.unembedded, model, VECTORS_AT_ONCE):
            vectors = dict(zip(texts, await embedder.passages([*texts.values()]), strict=True))
            await asyncio.to_thread(index.store_vectors, model, vectors)
        return bool(texts)
