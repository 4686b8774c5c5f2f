"""Kills the real daemon at random moments under traffic, and checks that nothing was lost.

    python benchmarks/faults.py [--kills 200] [--seed N]

Both platforms and the model are emulators on loopback. The seed fixes the traffic, the faults and
the delay of each kill; where in the daemon's work a kill lands also depends on the machine.

A message that was under way at two kills waits 10 seconds for its last try, longer than the daemon
lives here, and its chat waits behind it. So after every 25 kills the daemon is left to catch up
before the next, which keeps all chats in the test. Traffic and faults go on meanwhile.
"""

import argparse
import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.fault_check import AFTER_A_LOSS, AT_A_KILL, VIOLATIONS, Record, judge, violations
from benchmarks.fault_traffic import Traffic
from tests.fakes.openai_api import FakeOpenAI
from tests.process import spawned
from tests.world import World

IN_START_UP = 0.2  # the share of kills that are timed from the start of the process
LONGEST_LIFE = 1.0  # seconds from its first contact with a platform, for the others
CATCH_UP_EVERY = 25
PATIENCE = 60.0
AFTERMATH = 2.0  # seconds in which a late duplicate could still show


class Run:
    def __init__(self, world: World, seed: int) -> None:
        self.record = Record()
        self.traffic = Traffic(world, self.record, seed)
        self.log = world.folder / "daemon.log"
        self.early_kills = 0
        self._world = world
        self._random = Random(f"kills {seed}")
        self._config = self.traffic.config_file()
        self._start_up = 0.0
        self._contacts_before = 0

    async def play(self, kills: int) -> None:
        world = self._world
        async with self._daemon():  # nothing from before a bot's first start is due an answer
            await self._until(lambda: world.telegram.polling and world.discord.connected)
            self._start_up = time.monotonic() - self.record.starts[-1]
        async with asyncio.TaskGroup() as tasks:
            noise = [tasks.create_task(job()) for job in (self.traffic.talk, self.traffic.disturb)]
            for number in range(1, kills + 1):
                await self._live_and_die(catch_up=number % CATCH_UP_EVERY == 0)
                await asyncio.sleep(self._random.uniform(0, 0.2))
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
            if catch_up:
                await self._catch_up()
            elif early:
                await asyncio.sleep(share * self._start_up)
                self.early_kills += not self._in_contact()
                return
            await self._until(self._in_contact)
            await asyncio.sleep(share * LONGEST_LIFE)

    @asynccontextmanager
    async def _daemon(self) -> AsyncIterator[None]:
        self.record.starts.append(time.monotonic())
        self._contacts_before = self._contacts()
        with self.log.open("ab") as log:
            command = "run", "--config", self._config
            async with spawned(*command, stdout=log, stderr=log) as self._process:
                yield
                self.record.kills.append(time.monotonic())  # leaving the block sends SIGKILL
        self.record.exits += self._process.returncode != -signal.SIGKILL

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
            if condition() or self._process.returncode is not None:
                return
            await asyncio.sleep(step)


async def play(folder: Path, kills: int, seed: int) -> Run:
    async with World(folder, FakeOpenAI(window=200_000)) as world:
        run = Run(world, seed)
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
        "tracebacks in the log": run.log.read_text().count("Traceback (most recent"),
        **{name: counts[name] for name in (AT_A_KILL, AFTER_A_LOSS, *VIOLATIONS)},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the data and the log in")
    options = parser.parse_args()
    for name in list(os.environ):
        if name.upper().startswith("LONGTHREAD_"):  # it could point the daemon at a real platform
            del os.environ[name]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch) / "run").resolve()
        folder.mkdir(parents=True)
        run = asyncio.run(play(folder, options.kills, options.seed))
        print(f"{options.kills} kills, seed {options.seed}, {time.monotonic() - began:.0f} s")
        for name, count in figures(run).items():
            print(f"{name:<48}{count:>6}")
    broken = violations(judge(run.record))
    print(f"FAILED: {', '.join(broken)}" if broken else "No violation.")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
