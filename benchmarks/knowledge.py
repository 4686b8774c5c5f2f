"""What a large knowledge folder costs the start, a turn and a search. It needs Linux.

The daemon is a whole process between loopback emulators, with a model that answers at once. The
documents are Markdown, of made-up words with the frequencies of Zipf's law.
"""

import argparse
import asyncio
import itertools
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from benchmarks.bench.peers import Longthread, Setup
from benchmarks.bench.process import started
from benchmarks.bench.run import FIRST_CHAT, PAUSE, converse
from benchmarks.bench.stage import Stage
from bot.config.load import load_settings
from bot.knowledge.index import KnowledgeIndex
from bot.knowledge.library import Library
from bot.knowledge.tool import HITS
from runtime.system.clock import SystemClock
from runtime.system.tasks import Supervisor
from tests.world import to_toml

VOCABULARY = 50_000
SECTIONS, SECTION_WORDS, QUERY_WORDS = 5, 80, 5
STARTS, TURNS, SEARCHES = 3, 100, 50


@dataclass(frozen=True, slots=True)
class WithFolder(Longthread):
    documents: Path | None = None

    def command(self, setup: Setup) -> list[str]:
        command = Longthread.command(self, setup)
        if self.documents:
            agents = {"default": {"knowledge_dirs": [str(self.documents)]}}
            with Path(command[-1]).open("a") as config:
                config.write("\n" + to_toml({"agents": agents}))
        return command


def write_documents(folder: Path, count: int) -> dict[str, str]:
    """Returns some queries, each with the name of the file whose words it has."""
    chance, queries = random.Random(1), {}
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    for number in range(count):
        parts = [
            chance.choices(words, cum_weights=weights, k=SECTION_WORDS) for _ in range(SECTIONS)
        ]
        (path := folder / f"{number % 100}/{number}.md").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"# {part[0]}\n\n{' '.join(part)}.\n\n" for part in parts))
        if number % max(1, count // SEARCHES) == 0:
            queries[" ".join(chance.sample(parts[0], QUERY_WORDS))] = str(path.relative_to(folder))
    return queries


def spread(seconds: list[float]) -> str:
    slow = quantiles(seconds, n=20, method="inclusive")[-1]
    return f"{median(seconds) * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms"


def files_indexed(index: KnowledgeIndex) -> int:
    with index.transaction() as db:
        return int(db.execute("SELECT count(*) FROM files").fetchone()[0])


async def measure_daemon(label: str, peer: WithFolder, home: Path, to_index: int = 0) -> None:
    """With `to_index`, each start is without an index, and the last waits until it is whole."""
    await asyncio.to_thread(home.mkdir, exist_ok=True)
    index, starts = KnowledgeIndex(home / "data"), []
    async with Stage() as stage:
        for left in reversed(range(STARTS)):
            if to_index:
                index.discard()
            chat = FIRST_CHAT + random.randrange(10**9)
            async with started(peer, Setup(home, stage.url), stage) as program:
                await program.watch(stage.polled.wait())
                await program.watch(converse(stage, chat, 1))
                starts.append(time.perf_counter() - program.began)
                if left:
                    continue
                turns = await program.watch(converse(stage, chat, TURNS, PAUSE))
                while to_index and files_indexed(index) < to_index:  # noqa: ASYNC110
                    await asyncio.sleep(1)
                seconds, memory = time.perf_counter() - program.began, program.memory("VmHWM")
    print(f"{label}: first reply {median(starts):.2f} s; turn {spread(turns)}; {memory:.0f} MB")
    if to_index:
        megabytes = index.path.stat().st_size / 1e6
        print(f"Indexed in {seconds:.0f} s, into {megabytes:.0f} MB")


async def measure_searches(home: Path, queries: dict[str, str]) -> None:
    clock = SystemClock()
    library = Library(load_settings(home / "config.toml"), clock, is_daemon=True)
    seconds, found = [], 0
    async with library.indexing(Supervisor(clock)):
        await library.indexer.next_round()
        for query, name in queries.items():
            began = time.perf_counter()
            results = await library.search("default", query, HITS)
            seconds.append(time.perf_counter() - began)
            found += any(hit.name == name for hit in results.hits)
    print(f"A search: {spread(seconds)}; {found} of {len(queries)} found their file")
    print(f"A look at the folder: {library.indexer.look_seconds:.2f} s")


async def measure(folder: Path, count: int) -> None:
    queries = write_documents(documents := folder / "documents", count)
    peer, home = WithFolder(documents=documents), folder / "with"
    await measure_daemon("No folder", WithFolder(), folder / "without")
    await measure_daemon("While indexing", peer, home, to_index=count)
    await measure_daemon("Indexed", peer, home)
    await measure_searches(home, queries)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.knowledge", description=__doc__)
    parser.add_argument("--documents", type=int, default=10_000, help="how many (10,000)")
    count = parser.parse_args().documents
    if count < 2:
        parser.error("--documents must be at least 2")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), count))


if __name__ == "__main__":
    main()
