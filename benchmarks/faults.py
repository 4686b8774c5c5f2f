"""Kills the real daemon at random moments under traffic, and checks that nothing was lost.

    python benchmarks/faults.py [--kills 200] [--seed N] [--standby]

Both platforms and the model are emulators on loopback. The seed fixes the traffic, the faults and
the delay of each kill; where in the daemon's work a kill lands also depends on the machine.

A message that was under way at two kills waits 10 seconds for its last try, longer than the daemon
lives here, and its chat waits behind it. So after every 25 kills the daemon is left to catch up
before the next, which keeps all chats in the test. Traffic and faults go on meanwhile.

With --standby the data is in a real PostgreSQL server. Each kill hits the leader of two daemons,
which then comes back as the standby.
"""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from random import Random
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.fault_check import (
    AFTER_A_LOSS,
    AT_A_KILL,
    VIOLATIONS,
    Record,
    judge,
    unexpected,
    violations,
)
from benchmarks.fault_traffic import Traffic
from tests.fakes.openai_api import FakeOpenAI
from tests.pair import Node
from tests.postgres import Server
from tests.world import World, free_port

IN_START_UP = 0.2  # the share of kills that are timed from the start of the process
LONGEST_LIFE = 1.0  # seconds from its first contact with a platform, for the others
CATCH_UP_EVERY = 25
PATIENCE = 60.0
AFTERMATH = 2.0  # seconds in which a late duplicate could still show


class Run:
    def __init__(self, world: World, seed: int) -> None:
        self.record = Record()
        self.traffic = Traffic(world, self.record, seed)
        self.early_kills = 0
        self._world = world
        self._random = Random(f"kills {seed}")
        self._node = Node(world.folder, "daemon", self.traffic.config())
        self._start_up = 0.0
        self._contacts_before = 0

    @property
    def log(self) -> str:
        return "".join(path.read_text() for path in sorted(self._world.folder.glob("*.log")))

    async def play(self, kills: int) -> None:
        world = self._world
        async with self._daemon():  # nothing from before a bot's first start is due an answer
            await self._until(lambda: world.telegram.polling and world.discord.connected)
            self._start_up = time.monotonic() - self.record.starts[-1]
        async with asyncio.TaskGroup() as tasks:
            noise = [tasks.create_task(job()) for job in (self.traffic.talk, self.traffic.disturb)]
            for number in range(1, kills + 1):
                await self._live_and_die(catch_up=number % CATCH_UP_EVERY == 0)
                await self._pause()
            for task in noise:
                task.cancel()
        world.telegram.heal()
        world.discord.heal()
        async with self._daemon():
            await self._until(self._in_contact)
            await self._catch_up()
            await asyncio.sleep(AFTERMATH)
        self.traffic.observe()

    async def _live_and_die(self, *, catch_up: bool) -> None:
        early, share = self._random.random() < IN_START_UP, self._random.random()
        async with self._daemon():
            if early and not catch_up:
                await asyncio.sleep(share * self._start_up)
                self.early_kills += not self._in_contact()
                return
            await self._serving()
            if catch_up:
                await self._catch_up()
            await asyncio.sleep(share * LONGEST_LIFE)

    async def _pause(self) -> None:
        await asyncio.sleep(self._random.uniform(0, 0.2))

    @asynccontextmanager
    async def _daemon(self) -> AsyncIterator[None]:
        self.record.starts.append(time.monotonic())
        try:
            await self._start()
            yield
            await self._before_kill()
        finally:
            self.record.kills.append(time.monotonic())
            await self._node.kill()
        self.record.exits += self._node.process.returncode != -signal.SIGKILL

    async def _start(self) -> None:
        self._contacts_before = self._contacts()
        await self._node.start()

    async def _serving(self) -> None:
        await self._until(self._in_contact)

    async def _before_kill(self) -> None:
        """One daemon has nothing to prepare."""

    def _contacts(self) -> int:
        return len(self._world.telegram.polls) + self._world.discord.identifies

    def _in_contact(self) -> bool:
        return self._contacts() > self._contacts_before

    async def _catch_up(self) -> None:
        """Wait for the last piece of every reply that is due by now."""
        due = {asked.pieces[-1] for asked in self.record.asked}
        platforms = self._world.telegram, self._world.discord

        def arrived() -> set[str]:
            return {piece for p in platforms for s in p.sent for piece in s.text.split("\n\n")}

        await self._until(lambda: due <= arrived(), step=0.2)

    async def _until(self, condition: Callable[[], bool], step: float = 0.01) -> None:
        """Gives up quietly: what did not happen shows in the verdict."""
        for _ in range(int(PATIENCE / step)):
            if condition() or self._node.process.returncode is not None:
                return
            await asyncio.sleep(step)


class PairRun(Run):
    """Each life but the first begins with a take-over, so the early kills land on those."""

    def __init__(self, world: World, seed: int) -> None:
        super().__init__(world, seed)
        self.takeovers: list[float] = []  # seconds from a kill to the next contact with a platform
        self._standby = Node(world.folder, "other", self.traffic.config())
        self._was_ready = False

    async def play(self, kills: int) -> None:
        try:
            await self._standby.start()
            await super().play(kills)
        finally:
            await self._standby.kill()

    async def _start(self) -> None:
        self._node, self._standby = self._standby, self._node
        await asyncio.sleep(0.05)  # for a request that the killed daemon had sent
        self._contacts_before = self._contacts()

    async def _serving(self) -> None:
        await super()._serving()
        if self._was_ready:
            self.takeovers.append(time.monotonic() - self.record.kills[-1])
            self._start_up = self.takeovers[-1]

    async def _before_kill(self) -> None:
        self._was_ready = self._in_contact()
        await self._standby.start()
        if self._was_ready:
            await self._standby.becomes("standby")

    async def _pause(self) -> None:
        """A standby does not wait."""


async def play(folder: Path, kills: int, seed: int, store_url: str | None = None) -> Run:
    async with World(folder, FakeOpenAI(window=200_000), store_url) as world:
        run = (PairRun if store_url else Run)(world, seed)
        await run.play(kills)
    return run


def figures(run: Run) -> dict[str, int]:
    record, traffic, counts = run.record, run.traffic, judge(run.record)
    return {
        "kills during start-up": run.early_kills,
        **{f"faults injected, {target}": n for target, n in sorted(traffic.faults.items())},
        "messages sent": len(record.asked),
        "replies of several pieces": sum(len(asked.pieces) > 1 for asked in record.asked),
        "tools run": len(set(record.effects)),
        "summaries asked for": traffic.summaries,
        "tracebacks in the log": run.log.count("Traceback (most recent"),
        **{name: counts[name] for name in (AT_A_KILL, AFTER_A_LOSS, *VIOLATIONS)},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the data and the log in")
    parser.add_argument("--standby", action="store_true", help="two daemons on PostgreSQL")
    options = parser.parse_args()
    for name in list(os.environ):
        if name.upper().startswith("LONGTHREAD_"):  # it could point the daemon at a real platform
            del os.environ[name]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        url = None
        if options.standby:
            url = stack.enter_context(Server(free_port(), durable=True)).new_database()
        folder = (options.keep or Path(scratch) / "run").resolve()
        folder.mkdir(parents=True)
        run = asyncio.run(play(folder, options.kills, options.seed, url))
        print(f"{options.kills} kills, seed {options.seed}, {time.monotonic() - began:.0f} s")
        for name, count in figures(run).items():
            print(f"{name:<48}{count:>6}")
        if isinstance(run, PairRun) and (times := run.takeovers):
            print(
                f"{len(times)} take-overs: median {median(times):.2f} s, at most {max(times):.2f} s"
            )
    for post in unexpected(run.record):
        print(f"Unexpected in {post.chat}: {post.text[:200]!r}")
    broken = violations(judge(run.record))
    print(f"FAILED: {', '.join(broken)}" if broken else "No violation.")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
