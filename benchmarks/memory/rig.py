"""One chat on the real session code and store, with default settings and a scripted model."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC
from pathlib import Path

from benchmarks.memory.data import Conversation, Line
from bot.texts.narrator import ChatNarrator
from runtime.agents.agent import Agent
from runtime.agents.model import Model
from runtime.agents.prompt import system_prompt
from runtime.chats.event_stream import EventStream
from runtime.chats.services import ChatSetup, Services
from runtime.chats.session import Session
from runtime.context.profile import Profile
from runtime.messages import Entry, Inbound
from runtime.providers.base import Completion, ModelInfo, Request
from runtime.providers.embeddings import EmbeddingModel
from runtime.providers.embeddings.settings import EmbeddingSettings
from runtime.search.indexer import VectorIndexer
from runtime.search.vectors import Embedder, Vector
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock
from runtime.tools import default_tools

CHAT = "console:benchmark"
FILLER = "…"  # stands in where the data has no message, so that turns alternate


def turns(conversation: Conversation, group: bool) -> Iterator[tuple[Line, str]]:
    """Each message, with the model's reply. Outside a group the model plays the second speaker."""
    lines, user = list(reversed(conversation.lines)), conversation.person
    while lines:
        line = lines.pop()
        if group:
            yield line, FILLER
        elif line.speaker != user:
            yield Line(user, FILLER, line.at), line.text
        elif lines and lines[-1].speaker != user and lines[-1].at == line.at:
            yield line, lines.pop().text
        else:
            yield line, FILLER


class ScriptedClock(SystemClock):
    time = 0.0

    def now(self) -> float:
        return self.time


class ScriptedProvider:
    """Gives the reply it is told to. Its summaries say nothing, so they hold no evidence."""

    info = ModelInfo("scripted", None, None)

    def __init__(self) -> None:
        self.reply = FILLER
        self.seen: list[Entry] = []

    async def start(self) -> ModelInfo:
        return self.info

    async def complete(self, request: Request) -> Completion:
        if request.instruction:
            return Completion("They talked.")
        self.seen = list(request.history.to_model_messages())
        return Completion(self.reply)

    async def close(self) -> None:
        pass


class RememberingEmbedder:
    """The default local model. It embeds each text once, as the set-ups share their texts."""

    def __init__(self) -> None:
        self.known: dict[str, Vector | None] = {}
        self._model = EmbeddingModel(EmbeddingSettings(timeout="1m"), SystemClock())

    @property
    def name(self) -> str:
        return self._model.name

    async def ready(self) -> str:
        if not self.name:
            await self._model.check()
        return self.name

    async def passages(self, texts: Sequence[str]) -> list[Vector | None]:
        new = [text for text in texts if text not in self.known]
        self.known.update(zip(new, await self._model.passages(new), strict=True))
        return [self.known[text] for text in texts]

    async def query(self, text: str) -> Vector | None:
        return (await self.passages([text]))[0]

    async def close(self) -> None:
        await self._model.close()


class Rig:
    def __init__(self, store: SqliteStore, folder: Path, embedder: Embedder | None) -> None:
        self.store = store
        self._clock = clock = ScriptedClock()
        self._provider = ScriptedProvider()
        self._embedder = embedder
        model = Model("scripted", self._provider, self._provider.info, clock)
        profile = Profile()
        prompt = system_prompt(None, {}, compact=profile.compact_context)
        agent = Agent(prompt, model, profile, default_tools())
        setup = ChatSetup(agent, ChatNarrator(True, UTC), UTC)
        slots = asyncio.Semaphore()
        services = Services(store, EventStream(), clock, slots, folder, embedder=embedder)
        self._session = Session(CHAT, setup, services)
        self._keys = itertools.count()

    async def say(self, line: Line, reply: str = FILLER) -> list[Entry]:
        """The request that the model got. Any summary that follows is finished on return."""
        self._provider.reply, self._provider.seen = reply, []
        await self._session.answer(self._message(line, addressed=True))
        if self._session.compactor:
            await self._session.compactor.task
        if not self._provider.seen:
            raise RuntimeError(f"The model was not called for {line.text!r}")
        return self._provider.seen

    async def overhear(self, line: Line) -> None:
        await self._session.overhear(self._message(line, addressed=False))

    async def embed(self) -> None:
        """Do what the daemon does in the background."""
        if self._embedder:
            indexer = VectorIndexer(self.store.vectors, self._embedder, self._clock)
            await indexer.catch_up(await self._embedder.ready())

    def _message(self, line: Line, *, addressed: bool) -> Inbound:
        self._clock.time = line.at
        key, person = f"message:{line.at}:{next(self._keys)}", f"console:{line.speaker}"
        return Inbound(key, CHAT, person, line.speaker, line.text, line.at, addressed)


@asynccontextmanager
async def open_rig(database: Path, embedder: Embedder | None) -> AsyncIterator[Rig]:
    store = await SqliteStore.open(database, ScriptedClock(), checked=False)
    try:
        yield Rig(store, database.parent, embedder)
    finally:
        await store.close()
