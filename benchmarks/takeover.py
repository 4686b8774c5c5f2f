"""Times a standby's take-over with 50 turns under way, and checks what each chat got.

    python benchmarks/takeover.py [--only killed frozen] [--repeats 3]

Two real daemons share a real PostgreSQL server, all on loopback, with pacing and previews on. Each
chat has a pin and a past. The model holds back its answers until the mishap, and then answers at
once. A leader that was frozen or cut off comes back after the take-over, and gets its answers then.
"""

import argparse
import asyncio
import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.fakes.model import Seen
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.pair import Line, Node, pair
from tests.postgres import Server, rows
from tests.world import World, everything, free_port, said

MISHAPS = "killed", "stopped", "frozen", "cut-off", "restart", "crash"  # the last two: the server's
FIRST_CHAT = 5000
AFTERMATH = 2.0  # seconds in which a late duplicate could still show


@dataclass(frozen=True, slots=True)
class Outcome:
    first: float  # seconds from the mishap to the first answer
    last: float
    faults: Counter[str]
    logs: str


class Takeover:
    def __init__(self, world: World, server: Server, line: Line, chats: int) -> None:
        self._world = world
        self._server = server
        self._line = line
        self._chats = range(FIRST_CHAT, FIRST_CHAT + chats)
        self._held = 0
        self._is_holding = True
        self._released = asyncio.Event()
        world.model.respond = self._respond

    async def play(self, mishap: str) -> Outcome:
        world, sent = self._world, self._world.telegram.sent
        channels = {"telegram": {"allow_from": ["*"], "rate_limit": True}}
        async with pair(world, leaders_url=self._line.url, channels=channels) as (leader, standby):
            for text in "/pin pin-{}", "past-{}":
                due = len(sent) + len(self._chats)
                self._all_say(text)
                await until(lambda due=due: len(sent) == due)
            await self._settled()
            self._all_say("question {}")
            await until(lambda: self._held == len(self._chats))
            self._is_holding, before, began = False, len(sent), time.monotonic()
            await self._befall(mishap, leader)
            await until(lambda: {s.chat for s in sent[before:] if not s.silent} >= {*self._chats})
            await self._settled()
            traces = self._traces()
            await self._come_back(mishap, leader)
            await asyncio.sleep(AFTERMATH)
            answers = [each for each in sent[before:] if not each.silent]
            whole = {each.chat for each in answers if each.text == f"answer {each.chat}"}
            faults = Counter(
                {
                    "unanswered, or without the pin or the past": len(self._chats) - len(whole),
                    "answered twice": len(answers) - len(self._chats),
                    "sent or written afterwards": self._traces() != traces,
                }
            )
            times = [each.at - began for each in answers]
            return Outcome(min(times), max(times), +faults, leader.log + standby.log)

    def _all_say(self, text: str) -> None:
        for chat in self._chats:
            self._world.telegram.say(text.format(chat), user=chat)

    async def _respond(self, seen: Seen) -> str:
        if not (asked := re.search(r"question (\d+)", said(seen))):
            return "noted"
        if self._is_holding:
            self._held += 1
            await self._released.wait()
            return "late"
        knows = all(f"{what}-{asked[1]}" in everything(seen) for what in ("pin", "past"))
        return f"answer {asked[1]}" if knows else "forgotten"

    async def _befall(self, mishap: str, leader: Node) -> None:
        match mishap:
            case "killed":
                await leader.kill()
            case "stopped":
                leader.process.terminate()
            case "frozen":
                leader.process.send_signal(signal.SIGSTOP)
            case "cut-off":
                self._line.cut()
            case _:
                await asyncio.to_thread(self._server.stop, crash=mishap == "crash")
                await asyncio.to_thread(self._server.start)

    async def _come_back(self, mishap: str, leader: Node) -> None:
        self._released.set()
        if mishap in ("frozen", "cut-off"):
            await asyncio.sleep(0.5)  # for the late answers to reach it
            leader.process.send_signal(signal.SIGCONT)
            self._line.mend()
            await leader.becomes("standby")

    def _rows(self, query: str) -> list[object]:
        return list(rows(self._world.store_url, query))

    async def _settled(self) -> None:
        busy = "SELECT 1 FROM outbox UNION SELECT 1 FROM inbox WHERE done = 0"
        while self._rows(busy):  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def _traces(self) -> list[object]:
        telegram, tables = self._world.telegram, ("transcript", "events", "usage", "inbox", "views")
        shown = telegram.sent, telegram.drafts, telegram.edits, telegram.typing
        return [*map(len, shown), *(self._rows(f"SELECT * FROM {t} ORDER BY {t}") for t in tables)]


async def play(folder: Path, server: Server, mishap: str, chats: int = 50) -> Outcome:
    url = server.new_schema()
    async with World(folder, FakeOpenAI(), url) as world, Line(url) as line:
        return await Takeover(world, server, line, chats).play(mishap)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=MISHAPS, default=MISHAPS)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for name in list(os.environ):
        if name.upper().startswith("LONGTHREAD_"):  # it could point the daemon at a real platform
            del os.environ[name]
    print("| Mishap | First answer | All 50 | Faults |\n|---|---|---|---|")
    failed = False
    with Server(free_port(), durable=True) as server:
        for mishap in options.only:
            outcomes = []
            for _ in range(options.repeats):
                with tempfile.TemporaryDirectory() as folder:
                    outcomes.append(asyncio.run(play(Path(folder), server, mishap)))
            first, last = sorted(o.first for o in outcomes), sorted(o.last for o in outcomes)
            faults = sum((outcome.faults for outcome in outcomes), Counter[str]())
            spans = (f"{times[0]:.1f} to {times[-1]:.1f} s" for times in (first, last))
            print(f"| {mishap} | {' | '.join(spans)} | {dict(faults) or 'none'} |", flush=True)
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
