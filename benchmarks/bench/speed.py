"""Time, CPU and memory, with a model that answers at once."""

import asyncio
import time
from statistics import median, quantiles

from benchmarks.bench.peers import DEFAULT, LONGTHREAD, TUNED, Peer, Setup
from benchmarks.bench.process import started
from benchmarks.bench.report import NANOBOT, Cell, Row
from benchmarks.bench.run import FIRST_CHAT, PAUSE, Run, converse, warm_up
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person
from tests.fakes.discord_api import FakeDiscord

TURNS_A_CHAT = 3
IDLE_FOR = 3.0  # seconds; discord.py counts as ready two seconds after its last server arrives
AT_A_TIME = 100
DISCORD_USER = 2001


async def _at_once(run: Run, peer: Peer, chats: int, turns: int, limit: float) -> list[Cell]:
    """Milliseconds of CPU a turn, peak memory, and the seconds until all were answered."""
    async with run.serving(peer) as (stage, program):
        cpu, began = program.cpu(), time.perf_counter()
        talks = [converse(stage, FIRST_CHAT + n, turns) for n in range(chats)]
        await program.watch(asyncio.gather(*talks), limit)
        seconds = time.perf_counter() - began
        await program.settle()
        program.memory("VmHWM")
        return [(program.cpu() - cpu) * 1000 / (chats * turns), program.peak, seconds]


async def cpu(run: Run) -> list[Row]:
    """CPU per turn with many chats at once. Size: chats (500)."""
    chats = run.size or 500
    rows = [
        Row(
            f"CPU per turn, {chats:,} chats at once, {TURNS_A_CHAT} turns each", "ms", 0.1, NANOBOT
        ),
        Row("… peak memory", "MB", against=NANOBOT),
        Row(f"… all {chats * TURNS_A_CHAT:,} answered in", "s", against=NANOBOT),
    ]
    limit = run.limit * TURNS_A_CHAT
    return await run.fill(rows, lambda peer: _at_once(run, peer, chats, TURNS_A_CHAT, limit))


async def crowd(run: Run) -> list[Row]:
    """One message from each of very many chats, and from a tenth as many. Size: chats (10,000)."""
    most = run.size or 10_000
    if any(peer.name == TUNED for peer in run.peers):  # one nanobot is enough to wait out
        run = run.among(*(peer.name for peer in run.peers if peer.name != DEFAULT))
    fewer = max(1, most // 10)
    few = Row(f"CPU per turn, {fewer:,} chats at once", "ms", None, NANOBOT, f"{fewer:,} chats")
    many = Row(f"CPU per turn, {most:,} chats at once", "ms", 1.3, few)

    async def measure(chats: int, first: Row, memory: float | None) -> list[Row]:
        rows = [first, Row("… peak memory", "MB", memory), Row(f"… all {chats:,} answered in", "s")]
        return await run.fill(rows, lambda peer: _at_once(run, peer, chats, 1, run.limit))

    return await measure(fewer, few, None) + await measure(most, many, 200)


async def latency(run: Run) -> list[Row]:
    """From a message to its reply, in one chat. Size: turns (200)."""
    turns = max(2, run.size or 200)

    async def measure(peer: Peer) -> list[Cell]:
        async with run.serving(peer) as (stage, program):
            seconds = await program.watch(converse(stage, FIRST_CHAT, turns, PAUSE))
        return [median(seconds) * 1000, quantiles(seconds, n=20, method="inclusive")[-1] * 1000]

    rows = [
        Row(f"Message to reply, median of {turns:,} turns in one chat", "ms", 0.1, NANOBOT),
        Row("… 95th percentile", "ms", against=NANOBOT),
    ]
    return await run.fill(rows, measure)


async def start(run: Run) -> list[Row]:
    """From the start of the process to its first reply. Size: starts (5)."""
    starts = run.size or run.repeats

    async def measure(peer: Peer) -> list[Cell]:
        folder, seconds = run.new_folder(peer), []
        async with Stage() as stage:
            for chat in range(FIRST_CHAT, FIRST_CHAT + starts + 1):
                async with (
                    started(peer, Setup(folder, stage.url), stage) as program,
                    program.profiled(run.profile_of(peer)),
                ):
                    await program.watch(stage.polled.wait())
                    await program.watch(stage.ask(chat, *Person(chat).turn()))
                    seconds.append(time.perf_counter() - program.began)
                    await program.settle()
        return [median(seconds[1:])]  # the first writes the bytecode and makes the data folder

    row = Row(f"Start to first reply, median of {starts}", "s", 0.5, NANOBOT)
    return await run.fill([row], measure)


async def idle(run: Run) -> list[Row]:
    """Memory at rest, with Telegram and Discord connected. It has no size."""

    async def connected(stage: Stage, discord: FakeDiscord) -> None:
        await stage.polled.wait()
        while not discord.connected:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def ask_on(discord: FakeDiscord, stage: Stage) -> None:
        exchange = stage.prepare(discord.dm(DISCORD_USER), *Person(DISCORD_USER).turn())
        await discord.say(exchange.text, DISCORD_USER)
        while not exchange.answered.done():
            await asyncio.sleep(0.05)
            for sent in discord.visible(exchange.chat):
                stage.posted(sent.chat, sent.text)

    async def measure(peer: Peer) -> list[Cell]:
        async with Stage() as stage, FakeDiscord() as discord:
            setup = Setup(run.new_folder(peer), stage.url, discord=discord.settings)
            async with started(peer, setup, stage) as program:
                await program.watch(connected(stage, discord))
                await asyncio.sleep(IDLE_FOR)
                await program.settle()
                fresh = program.memory()
                await warm_up(stage, program)
                await program.watch(ask_on(discord, stage))
                await program.settle()
                return [fresh, program.memory()]

    rows = [
        Row("Idle memory, both platforms connected", "MB", 0.6, NANOBOT),
        Row("… after one reply on each", "MB", 0.6, NANOBOT),
    ]
    return await run.among(LONGTHREAD, *NANOBOT).fill(rows, measure)


async def flat(run: Run) -> list[Row]:
    """Memory over ten turns in each of very many chats. Size: chats (10,000)."""
    chats, rounds = run.size or 10_000, 10

    async def measure(peer: Peer) -> list[Cell]:
        people, samples = {FIRST_CHAT + n: Person(n) for n in range(chats)}, []
        async with run.serving(peer) as (stage, program):

            async def take_turns() -> None:
                for chat, person in waiting:
                    await stage.ask(chat, *person.turn())

            for _ in range(rounds):
                waiting = iter(people.items())
                await program.watch(asyncio.gather(*(take_turns() for _ in range(AT_A_TIME))))
                samples.append(program.memory())
        return [samples[0], samples[-1], ", ".join(f"{sample:.0f}" for sample in samples) + " MB"]

    first = Row(f"Memory after a turn in each of {chats:,} chats", "MB", short="the first")
    last = Row(f"… after {chats * rounds:,} turns", "MB", 1.1, first)  # flat: within a tenth
    rows = [first, last, Row(f"… after every {chats:,}")]
    return await run.among(LONGTHREAD).fill(rows, measure)
