"""How much of the evidence for a question reaches the model, long after it was said.

    python benchmarks/recall.py FOLDER [--group]
    python benchmarks/recall.py FOLDER --turns 100000

FOLDER holds one JSON file per conversation of LoCoMo (Maharana et al., "Evaluating Very Long-Term
Conversational Memory of LLM Agents", ACL 2024). Its authors wrote the questions and labelled the
evidence. It is not part of this project.
"""

import argparse
import asyncio
import itertools
import json
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from bot.texts.narrator import ChatNarrator
from runtime.agents.agent import Agent
from runtime.agents.model import Model
from runtime.agents.prompt import system_prompt
from runtime.chats.event_stream import EventStream
from runtime.chats.services import ChatSetup, Services
from runtime.chats.session import Session
from runtime.context.profile import Profile
from runtime.messages import Entry, Inbound, Kind
from runtime.providers.base import Completion, ModelInfo, Request
from runtime.search.recall import SearchScope, recall, search
from runtime.store.base import Change
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock
from runtime.tools import default_tools

CHAT = "console:benchmark"
WINDOW = 50
FILLER = "…"  # stands in where the data has no message, so that turns alternate
RECALL_TARGET = 0.75
ATTACHED_TARGET = 1 / 3


@dataclass(frozen=True, slots=True)
class Line:
    speaker: str
    text: str
    at: float


@dataclass(frozen=True, slots=True)
class Conversation:
    name: str
    first_speaker: str
    lines: list[Line]
    questions: list[tuple[str, set[int]]]  # each with the places of its evidence in `lines`


def read(path: Path) -> Conversation:
    data = json.loads(path.read_text(encoding="utf-8"))
    lines: list[Line] = []
    places: dict[str, int] = {}
    for number in sorted(int(key[8:]) for key in data if re.fullmatch(r"session_\d+", key)):
        date = data[f"session_{number}_date_time"]
        at = datetime.strptime(date, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).timestamp()
        for said in data[f"session_{number}"]:
            places[said["dia_id"]] = len(lines)
            lines.append(Line(said["speaker"], said["text"], at))
    questions = []
    for item in data["qa"]:
        labels = re.findall(r"D\d+:\d+", " ".join(item["evidence"]))
        evidence = {places[label] for label in labels if label in places}
        if evidence and item["category"] <= 4:  # the fifth has no answer in the conversation
            questions.append((item["question"], evidence))
    return Conversation(path.stem, data["speaker_a"], lines, questions)


def turns(conversation: Conversation, group: bool) -> Iterator[tuple[Line, str]]:
    """Each message, with the model's reply. Outside a group the model plays the second speaker."""
    lines, user = list(reversed(conversation.lines)), conversation.first_speaker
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


class Rig:
    """One chat on the real session code and store, with default settings."""

    def __init__(self, store: SqliteStore, clock: ScriptedClock, folder: Path) -> None:
        self.provider = ScriptedProvider()
        model = Model("scripted", self.provider, self.provider.info, clock)
        profile = Profile()
        prompt = system_prompt(None, {}, compact=profile.compact_context)
        agent = Agent(prompt, model, profile, default_tools())
        self._setup = ChatSetup(agent, ChatNarrator(True, UTC), UTC)
        self._services = Services(store, EventStream(), clock, asyncio.Semaphore(), folder)
        self._session = Session(CHAT, self._setup, self._services)
        self._clock = clock
        self._keys = itertools.count()

    async def say(self, line: Line, reply: str = FILLER) -> list[Entry]:
        """The request that the model got. Any summary that follows is finished on return."""
        self._clock.time, self.provider.reply, self.provider.seen = line.at, reply, []
        key = f"message:{next(self._keys)}"
        await self._session.answer(Inbound(key, CHAT, "person", line.speaker, line.text, line.at))
        if self._session.compactor:
            await self._session.compactor.task
        if not self.provider.seen:
            raise RuntimeError(f"The model was not called for {line.text!r}")
        return self.provider.seen


async def feed(conversation: Conversation, group: bool, folder: Path) -> Counter[str]:
    tally: Counter[str] = Counter()
    clock = ScriptedClock()
    store = await SqliteStore.open(folder / "fed.db", clock)
    try:
        rig = Rig(store, clock, folder)
        for line, reply in turns(conversation, group):
            request = await rig.say(line, reply)
            could_fire = any(entry.kind in (Kind.SUMMARY, Kind.BREADCRUMB) for entry in request)
            if could_fire and line.text != FILLER:
                tally.update(ordinary=1, attached=int(bool(request[-1].recalled)))
    finally:
        await store.close()
    return tally


async def ask(question: Line, state: bytes, folder: Path) -> list[Entry]:
    """On a fresh copy of the database, so that no question sees a trace of another."""
    path, clock = folder / "asked.db", ScriptedClock()
    path.write_bytes(state)
    store = await SqliteStore.open(path, clock)
    try:
        return await Rig(store, clock, folder).say(question)
    finally:
        await store.close()


async def measure(conversation: Conversation, group: bool, folder: Path) -> Counter[str]:
    tally = await feed(conversation, group, folder)
    state, lines = (folder / "fed.db").read_bytes(), conversation.lines
    for text, evidence in conversation.questions:
        request = await ask(Line("Visitor", text, lines[-1].at + 3600), state, folder)
        shown = " ".join(" ".join(entry.content for entry in request).split())
        found = sum(" ".join(lines[place].text.split()) in shown for place in evidence)
        recent = sum(place >= len(lines) - WINDOW for place in evidence)
        tally.update(questions=1, evidence=len(evidence), found=found, recent=recent)
        tally["shares"] += found / len(evidence)
    return tally


def row(name: str, tally: Counter[str]) -> str:
    shares = (
        tally[part] / max(1, tally[whole])
        for part, whole in (
            ("shares", "questions"),
            ("found", "evidence"),
            ("recent", "evidence"),
            ("attached", "ordinary"),
        )
    )
    return f"{name:<8}{tally['questions']:>10}" + "".join(f"{share:>14.1%}" for share in shares)


async def report(conversations: list[Conversation], group: bool) -> None:
    headings = "per question", "pooled", f"last {WINDOW}", "attached"
    print(f"{'':<8}{'questions':>10}" + "".join(f"{heading:>14}" for heading in headings))
    total: Counter[str] = Counter()
    for conversation in conversations:
        with tempfile.TemporaryDirectory() as folder:
            tally = await measure(conversation, group, Path(folder))
        print(row(conversation.name, tally), flush=True)
        total.update(tally)
    print(row("all", total), end="\n\n")
    for meaning, met in (
        (
            f"per question: the mean share of a question's evidence that is whole in the request; "
            f"at least {RECALL_TARGET:.0%}",
            total["shares"] >= RECALL_TARGET * total["questions"],
        ),
        (
            f"pooled: the same share of all {total['evidence']} labels; "
            f"at least {RECALL_TARGET:.0%}",
            total["found"] >= RECALL_TARGET * total["evidence"],
        ),
        (
            f"attached: of the {total['ordinary']} ordinary messages sent once part of the chat "
            "had left the view, those that got passages; at most a third",
            total["attached"] <= ATTACHED_TARGET * total["ordinary"],
        ),
    ):
        print(f"{meaning}: {'met' if met else 'MISSED'}")


async def report_times(conversations: list[Conversation], count: int, folder: Path) -> None:
    """In one chat that repeats the conversations until it has `count` turns."""
    lines = itertools.cycle(line for each in conversations for line in each.lines)
    questions = [text for each in conversations for text, _ in each.questions][::10]
    store = await SqliteStore.open(folder / "large.db", SystemClock())
    try:
        scope, kinds = SearchScope(CHAT, 0, 2 * count), (Kind.ASSISTANT, Kind.USER)
        start = time.perf_counter()
        for first in range(1, scope.through + 1, 64):
            entries = [
                Entry(kinds[number % 2], line.text, number, line.at, speaker=line.speaker)
                for number in range(first, min(first + 64, scope.through + 1))
                for line in [next(lines)]
            ]
            await store.commit(Change(CHAT, entries))
        print(f"store and index: {(time.perf_counter() - start) * 1000 / count:.2f} ms a turn")
        for name, texts, look in (
            ("recall", questions, lambda text: recall(store.index, scope, text, "", 800, UTC)),
            ("search", questions, lambda text: search(store.index, scope, text, 10)),
            (
                "absent phrase",
                ["nobody ever said this"] * 3,
                lambda text: search(store.index, scope, text, 10, phrase=True),
            ),
        ):
            times = []
            for text in texts:
                start = time.perf_counter()
                await look(text)
                times.append((time.perf_counter() - start) * 1000)
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
    finally:
        await store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--group", action="store_true", help="both speakers are members of a group")
    parser.add_argument("--turns", type=int, help="only time searches, in a chat this long")
    options = parser.parse_args()
    conversations = [read(path) for path in sorted(options.folder.glob("*.json"))]
    if not conversations:
        parser.error(f"{options.folder} holds no .json files")
    if options.turns:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(report_times(conversations, options.turns, Path(folder)))
    else:
        asyncio.run(report(conversations, options.group))


if __name__ == "__main__":
    main()
