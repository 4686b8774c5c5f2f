"""Embeddings from a model on this machine, which runs in a process of its own."""

import asyncio
import itertools
import json
import os
import sys
from collections.abc import Sequence

from runtime.search.vectors import EmbeddingError
from runtime.system.process import StreamingChild


class LocalEmbeddings:
    """Starts the child when it is needed, and again after it has ended.

    Texts go one at a time, so a question waits for one passage at most and not for a batch.
    """

    def __init__(self, model: str) -> None:
        # -P: import nothing from the working directory.
        self._command = sys.executable, "-P", "-m", "runtime.providers.embeddings.child", model
        self._child: StreamingChild | None = None
        self._turn = asyncio.Lock()
        self._numbers = itertools.count(1)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [await self._embed(text) for text in texts]

    async def _embed(self, text: str) -> list[float]:
        async with self._turn:
            child, number = await self._running(), next(self._numbers)
            child.send(json.dumps([number, text]).encode() + b"\n")
            reason = "its process ended"
            while line := await child.stdout.readline():
                match json.loads(line):  # an answer that nobody waits for any more is skipped
                    case [answered, list(vector)] if answered == number:
                        return vector
                    case str(reason):
                        break
            await self.close()
            raise EmbeddingError(reason)

    async def _running(self) -> StreamingChild:
        if self._child is None:
            child = StreamingChild()
            try:
                await child.start(self._command, os.environ, stderr=asyncio.subprocess.DEVNULL)
            except OSError as error:
                raise EmbeddingError(f"its process cannot be started: {error}") from None
            self._child = child
        return self._child

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            if not child.exited.is_set():
                child.kill()  # it holds nothing that needs saving
            await child.wait()
