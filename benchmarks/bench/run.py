"""What the scenarios share: the options of a run, and a warmed-up program on its own stage."""

import asyncio
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.bench.peers import LONGTHREAD, Peer, Setup
from benchmarks.bench.process import Running, Unfinished, started
from benchmarks.bench.report import Cell, Row, shown
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person

WARM_UP_CHAT, FIRST_CHAT = 999, 1000
PAUSE = 0.05  # seconds between a reply and the next message, in which a program ends its turn


@dataclass(frozen=True, slots=True)
class Run:
    peers: Sequence[Peer]
    folder: Path
    size: int | None = None  # in place of the scenario's own
    limit: float = 120.0
    repeats: int = 5
    profile: Path | None = None

    def among(self, *names: str) -> "Run":
        return replace(self, peers=[peer for peer in self.peers if peer.name in names])

    def new_folder(self, peer: Peer) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{peer.name}-", dir=self.folder))

    def profile_of(self, peer: Peer) -> Path | None:
        return self.profile if peer.name == LONGTHREAD else None

    @asynccontextmanager
    async def serving(
        self, peer: Peer, *, window: int = 200_000, billed: bool = False
    ) -> AsyncIterator[tuple[Stage, Running]]:
        async with (
            Stage(billed=billed) as stage,
            started(peer, Setup(self.new_folder(peer), stage.url, window), stage) as program,
        ):
            await warm_up(stage, program)
            async with program.profiled(self.profile_of(peer)):
                yield stage, program

    async def fill(
        self, rows: Sequence[Row], measure: Callable[[Peer], Awaitable[Iterable[Cell]]]
    ) -> list[Row]:
        """Measure one program at a time. `measure` gives a figure for each row."""
        for peer in self.peers:
            began = time.monotonic()
            try:
                cells = list(await measure(peer))
            except Unfinished as fault:
                cells = [fault] * len(rows)
            for row, cell in zip(rows, cells, strict=True):
                row.cells[peer.name] = cell
            seconds, first = time.monotonic() - began, shown(cells[0], rows[0].unit)
            print(f"[{seconds:3.0f} s] {rows[0].label}, {peer.name}: {first}", file=sys.stderr)
        return list(rows)


async def warm_up(stage: Stage, program: Running) -> None:
    """One turn in a chat of its own, which loads whatever is loaded on first use."""
    await program.watch(stage.polled.wait())
    await program.watch(stage.ask(WARM_UP_CHAT, *Person(WARM_UP_CHAT).turn()))
    await program.settle()


async def converse(stage: Stage, chat: int, turns: int, pause: float = 0) -> list[float]:
    """Each message waits for the reply to the one before. Returns the seconds that each took."""
    person, seconds = Person(chat), []
    for _ in range(turns):
        seconds.append(await stage.ask(chat, *person.turn()))
        await asyncio.sleep(pause)
    return seconds
