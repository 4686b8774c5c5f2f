"""The disk that a turn takes, and what the store's long work costs the other chats."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.bench.large_file import GROUP, MEMBERS, fill, megabytes, query
from benchmarks.bench.long_chat import SESSION, build
from benchmarks.bench.peers import LONGTHREAD, Peer, Setup
from benchmarks.bench.process import Running, Unfinished, started
from benchmarks.bench.report import Cell, Row
from benchmarks.bench.run import FIRST_CHAT, PAUSE, Run, converse, warm_up
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person
from benchmarks.imports import run_import, texts, write_log, write_telegram

DISK_CHATS = 4
QUIET_TURNS = 10  # in one chat, and then the next takes over
BYTES_FOR_A_TURN = 10_000  # of the large file, for each turn of its first chat
LONGEST_WORK = 1200  # seconds
_quiet_chats = count(200_000)


def _database(setup: Setup) -> Path:
    return setup.folder / "data" / "longthread.db"


async def disk(run: Run) -> list[Row]:
    """The database's growth for a turn, without embeddings. Size: turns (2,000)."""
    turns = max(1, (run.size or 2000) // DISK_CHATS)

    def usual(chat: int) -> Iterator[tuple[str, str]]:
        return iter(Person(chat).turn, None)

    def with_rare_words(chat: int) -> Iterator[tuple[str, str]]:
        words = (word for text in texts(100, 100) for word in text.split())
        for turn in usual(chat):
            text, reply = (" ".join(next(words) for _ in range(len(t) // 7)) for t in turn)
            yield text, reply

    async def growth(peer: Peer, talk: Callable[[int], Iterator[tuple[str, str]]]) -> float:
        async def converse(chat: int) -> None:
            for _, turn in zip(range(turns), talk(chat), strict=False):
                await stage.ask(chat, *turn)

        async with Stage() as stage:
            setup = Setup(run.new_folder(peer), stage.url)
            async with started(peer, setup, stage) as program:
                await warm_up(stage, program)
                before, chats = megabytes(_database(setup)), range(DISK_CHATS)
                await program.watch(asyncio.gather(*(converse(FIRST_CHAT + n) for n in chats)))
                await program.settle()
                return (megabytes(_database(setup)) - before) * 1000 / (turns * DISK_CHATS)

    async def measure(peer: Peer) -> list[Cell]:
        return [await growth(peer, usual), await growth(peer, with_rare_words)]

    rows = [
        Row(f"Disk for a turn, {DISK_CHATS} chats of {turns:,} turns", "KB", 4),
        Row("… in a vocabulary of 50,000 words", "KB", 4),
    ]
    return await run.among(LONGTHREAD).fill(rows, measure)


async def _beside(stage: Stage, program: Running, work: Awaitable[object]) -> list[Cell]:
    """The quiet chats' worst wait in milliseconds, and the seconds that the work took."""

    async def timed() -> float:
        began = time.perf_counter()
        await work
        return time.perf_counter() - began

    async def talk() -> float:
        waits = await converse(stage, next(_quiet_chats), QUIET_TURNS, PAUSE)
        while not working.done():
            waits += await converse(stage, next(_quiet_chats), QUIET_TURNS, PAUSE)
        return max(waits) * 1000

    working = asyncio.create_task(timed())
    try:
        return [await program.watch(talk(), LONGEST_WORK), await working]
    finally:
        working.cancel()


def _wait_rows(work: str, target: float | None = 500) -> list[Row]:
    return [Row(f"A quiet chat's worst wait beside {work}", "ms", target), Row("… which took", "s")]


async def imports(run: Run) -> list[Row]:
    """A quiet chat's wait beside `sessions import`. Size: messages (20,000)."""
    messages = run.size or 20_000

    async def measure(peer: Peer) -> list[Cell]:
        async with Stage() as stage:
            setup = Setup(folder := run.new_folder(peer), stage.url)
            write_log(log := folder / "log.jsonl", messages)
            write_telegram(export := folder / "result.json", messages)
            async with started(peer, setup, stage) as program:
                await warm_up(stage, program)
                cells = (await _beside(stage, program, asyncio.sleep(10)))[:1]
                for file in (log, export):
                    arguments = folder / "config.toml", file, f"console:{file.stem}"
                    async with program.profiled(run.profile_of(peer)):
                        importing = asyncio.to_thread(run_import, *arguments)
                        cells += await _beside(stage, program, importing)
                return cells

    rows = [
        Row("A quiet chat's worst wait in ten seconds with no other work", "ms"),
        *_wait_rows(f"an import of a log of {messages:,} messages"),
        *_wait_rows("an import of a Telegram export of as many"),
    ]
    return await run.among(LONGTHREAD).fill(rows, measure)


async def large(run: Run) -> list[Row]:
    """The start, /forget and retention on a file of 1 GB. Size: turns of a chat (100,000)."""
    turns = max(100, run.size or 100_000)
    size = turns * BYTES_FOR_A_TURN / 1e6

    async def measure(peer: Peer) -> list[Cell]:
        async with Stage() as stage:
            empty, full = (Setup(run.new_folder(peer), stage.url) for _ in range(2))
            await build(database := _database(full), Person(FIRST_CHAT), turns)
            fill(database, size)
            cells = [megabytes(database), *await _starts(run, peer, stage, empty, full)]
            async with started(peer, full, stage) as program:
                await warm_up(stage, program)
                async with program.profiled(run.profile_of(peer)):
                    cells += await _beside(stage, program, _forget(stage, database))
                    cells += await _beside(stage, program, _forget_member(stage, database))
            [(first,)] = query(database, "SELECT min(at) FROM transcript")
            days = max(1, round((time.time() - first) / 86_400 / 10))
            expiring = replace(full, config={"limits": {"retention_days": days}})
            expired = _until_expired(database, time.time() - days * 86_400)
            async with started(peer, expiring, stage) as program:
                await program.watch(stage.polled.wait())
                return cells + await _beside(stage, program, expired)

    on_empty = Row("Start to first reply, on an empty file", "s", short="the empty one")
    rows = [
        Row(f"A large file of chats with {turns:,} turns each", "MB"),
        on_empty,
        Row("… on the large file", "s", 1.3, on_empty),
        *_wait_rows("`/forget` of one such chat"),
        *_wait_rows(f"`/forget me` of one of its {len(MEMBERS)} members", None),
        *_wait_rows("retention of all but the last tenth"),
    ]
    return await run.among(LONGTHREAD).fill(rows, measure)


async def _starts(run: Run, peer: Peer, stage: Stage, *setups: Setup) -> list[float]:
    """The median for each, taking turns."""
    times: list[list[float]] = [[] for _ in setups]
    for _ in range(run.repeats + 1):
        for setup, seconds in zip(setups, times, strict=True):
            async with started(peer, setup, stage) as program:
                await program.watch(stage.polled.wait())
                await program.watch(converse(stage, next(_quiet_chats), 1))
                seconds.append(time.perf_counter() - program.began)
    return [median(seconds[1:]) for seconds in times]  # the first makes the empty file


async def _forget(stage: Stage, database: Path) -> None:
    await _confirmed(stage, database, FIRST_CHAT, "/forget")
    if query(database, "SELECT 1 FROM transcript WHERE session_id = ? LIMIT 1", SESSION):
        raise Unfinished("the chat was not erased")


async def _forget_member(stage: Stage, database: Path) -> None:
    place = {"id": GROUP, "type": "group", "title": "Bench"}
    await _confirmed(stage, database, MEMBERS[0], "/forget me", chat=place)
    theirs = "SELECT 1 FROM transcript WHERE session_id = ? AND source = ? LIMIT 1"
    if query(database, theirs, f"telegram:{GROUP}", f"telegram:{MEMBERS[0]}"):
        raise Unfinished("the member was not erased")


async def _confirmed(
    stage: Stage, database: Path, person: int, command: str, **where: dict
) -> None:
    """Returns once the chat has been told that the words are off the disk."""
    chat = where["chat"]["id"] if where else person
    for text in (command, f"{command} confirm"):
        shown = stage.shown[chat]
        stage.say(person, text=text, **where)
        await _until(lambda shown=shown: stage.shown[chat] > shown)
    delayed = "SELECT 1 FROM marks WHERE name LIKE 'erasure:%' AND value != ''"
    await _until(lambda: not query(database, delayed))


async def _until_expired(database: Path, cutoff: float) -> None:
    left = (
        "SELECT 1 FROM chores UNION ALL"
        " SELECT 1 WHERE (SELECT at FROM events ORDER BY id LIMIT 1) < ?"
    )
    await _until(lambda: not query(database, left, cutoff))


async def _until(condition: Callable[[], bool]) -> None:
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.2)
