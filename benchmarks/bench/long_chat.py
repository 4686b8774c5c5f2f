"""One very long chat against one a hundredth as long."""

import asyncio
import time
from collections import defaultdict
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.bench.peers import LONGTHREAD, Peer, Setup
from benchmarks.bench.process import started
from benchmarks.bench.report import Cell, Row
from benchmarks.bench.run import FIRST_CHAT, PAUSE, Run, warm_up
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person, summaries
from runtime.context.summary import summary_entry
from runtime.context.view import ViewRecord
from runtime.messages import Entry, Inbound, Kind
from runtime.store.base import Change
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock

SESSION = f"telegram:{FIRST_CHAT}"
IN_VIEW = 12  # turns, halfway between two compactions
BATCH = 500
STATEMENTS, QUESTIONS = 20, 5  # after each start
_FIGURES = (
    ("turn", "A turn without recall", 1.3),
    ("first", "Its first turn after a restart, another chat having had one", 1.3),
    ("start", "Start to first poll", 1.3),
    ("question", "A turn that asks about the past", None),
    ("recall", "Recall (the difference between the two kinds of turn)", None),
)


async def build(database: Path, person: Person, turns: int) -> None:
    """The transcript, its index and the finished inbox. The view is a summary and a few turns."""
    database.parent.mkdir(mode=0o700)
    store, ids, now = await SqliteStore.open(database, SystemClock()), count(1), time.time()
    try:
        for first in range(0, turns, BATCH):
            entries, inbox = [], []
            for turn in range(first, min(first + BATCH, turns)):
                at, (text, reply) = now - 300 * (turns - turn), person.turn()
                inbox.append(Inbound(f"built:{turn}", SESSION, SESSION, "Sam", text, at))
                entries.append(Entry(Kind.USER, text, next(ids), at, speaker="Sam"))
                entries.append(Entry(Kind.ASSISTANT, reply, next(ids), at))
            await store.accept(inbox)
            await store.merge(inbox[0], inbox[1:])
            await store.commit(Change(SESSION, entries, done=inbox[0]))
        summary = summary_entry(next(summaries()), id=next(ids), at=now)
        record = ViewRecord(summary_id=summary.id, summarised_through=2 * max(1, turns - IN_VIEW))
        await store.commit(Change(SESSION, [summary], record))
    finally:
        await store.close()


async def long(run: Run) -> list[Row]:
    """Turns, restarts and recall in a very long chat. Size: turns (100,000)."""
    most = run.size or 100_000
    sizes = max(2, most // 100), most

    async def visit(peer: Peer, setup: Setup, stage: Stage, person: Person) -> dict[str, list]:
        async def ask(text: str) -> float:
            await asyncio.sleep(PAUSE)
            return await program.watch(stage.ask(FIRST_CHAT, text, person.reply()))

        async with started(peer, setup, stage) as program:
            await program.watch(stage.polled.wait())
            seconds = {"start": [time.perf_counter() - program.began]}
            await warm_up(stage, program)  # or imports would drown the loading of the chat
            async with program.profiled(run.profile_of(peer)):
                seconds["first"] = [await ask(person.statement())]
                seconds["turn"] = [await ask(person.statement()) for _ in range(STATEMENTS)]
                questions = [person.question_about_the_past() for _ in range(QUESTIONS)]
                seconds["question"] = [await ask(question) for question in questions]
            await program.settle()
        return seconds

    async def measure(peer: Peer) -> list[Cell]:
        chats = [(run.new_folder(peer), Person(FIRST_CHAT), defaultdict(list)) for _ in sizes]
        for turns, (folder, person, _) in zip(sizes, chats, strict=True):
            await build(folder / "data" / "longthread.db", person, turns)
        async with Stage() as stage:
            for _ in range(run.repeats):  # by turns, so that a busy moment hits both alike
                for folder, person, times in chats:
                    seen = await visit(peer, Setup(folder, stage.url), stage, person)
                    for name, seconds in seen.items():
                        times[name] += seconds
        medians = [{name: median(s) * 1000 for name, s in times.items()} for *_, times in chats]
        for figures in medians:
            figures["recall"] = figures["question"] - figures["turn"]
        return [figures[name] for name, *_ in _FIGURES for figures in medians]

    rows = []
    for _, label, target in _FIGURES:
        short = Row(f"{label}, chat of {sizes[0]:,} turns", "ms", short="the short chat")
        rows += short, Row(f"… of {most:,}", "ms", target, short)
    return await run.among(LONGTHREAD).fill(rows, measure)
