"""Traffic as a busy bot has it: streamed answers, bursts and photos, with sends paced."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from random import Random

from benchmarks.bench.peers import LONGTHREAD, TUNED, Peer, Setup
from benchmarks.bench.process import started
from benchmarks.bench.report import NANOBOT, Cell, Row
from benchmarks.bench.run import FIRST_CHAT, WARM_UP_CHAT, Run, warm_up
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person

EARLIER_TURNS = 25
ANSWER_CHARS = 3000
TOKENS_A_SECOND = 50
ARRIVING_FOR = 3.0  # seconds over which the questions are spread
ASKERS, ASKED_EVERY = 10, 0.5  # during a burst; seconds
FIRST_OTHER_CHAT = 100_000
JOBS_DUE_AFTER = "20s"
ALBUMS, PHOTOS_AN_ALBUM, PHOTO_BYTES = 2, 5, 950_000  # a larger photo would be shrunk


def markdown_answer(person: Person) -> str:
    """Headings, paragraphs, lists and code, with emphasis in every sentence but the code's."""

    def sentences(count: int) -> list[str]:
        found: list[str] = []
        while len(found) < count:
            found += person.reply().removesuffix(".").split(". ")
        return found[:count]

    def styled(sentence: str, mark: str) -> str:
        start, _, word = sentence.rpartition(" ")
        return f"{start} {mark}{word}{mark}."

    blocks: list[str] = []
    while sum(len(block) + 2 for block in blocks) < ANSWER_CHARS:
        title, first, second, third, *items, code = sentences(8)
        blocks += (
            f"## {' '.join(title.split()[:5])}",
            " ".join([styled(first, "**"), styled(second, "*"), styled(third, "`")]),
            "\n".join(f"- {styled(item, '**')}" for item in items),
            f"```\n# {code}\n```",
        )
    while sum(len(block) + 2 for block in blocks[:-1]) >= ANSWER_CHARS:
        blocks.pop()
    return "\n\n".join([*blocks, "That is all."])


async def streamed(run: Run) -> list[Row]:
    """CPU for a turn with recall and a streamed answer in Markdown. Size: chats (60)."""
    chats = run.size or 60

    async def measure(peer: Peer) -> list[Cell]:
        people = {chat: Person(chat) for chat in range(WARM_UP_CHAT, FIRST_CHAT + chats)}

        async def talk(chat: int) -> None:
            for _ in range(EARLIER_TURNS):
                await stage.ask(chat, *people[chat].turn())

        async def ask(chat: int, after: float = 0) -> None:
            await asyncio.sleep(after)
            question, answer = people[chat].question_about_the_past(), markdown_answer(people[chat])
            await stage.ask(chat, question, answer, tokens_a_second=TOKENS_A_SECOND)

        async with Stage() as stage:
            setup = Setup(run.new_folder(peer), stage.url)
            async with started(peer, setup, stage) as program:  # unpaced, or this takes minutes
                await program.watch(stage.polled.wait())
                await program.watch(asyncio.gather(*map(talk, people)))
                await program.settle()
            async with started(peer, replace(setup, live=True), stage) as program:
                await program.watch(stage.polled.wait())
                await program.watch(ask(WARM_UP_CHAT))
                await program.settle()
                async with program.profiled(run.profile_of(peer)):
                    cpu, shown = program.cpu(), stage.shown.total()
                    asking = (ask(FIRST_CHAT + n, ARRIVING_FOR * n / chats) for n in range(chats))
                    await program.watch(asyncio.gather(*asking), run.limit)
                    await program.settle()
                    cpu, shown = program.cpu() - cpu, stage.shown.total() - shown
        return [cpu * 1000 / chats, shown / chats]

    rows = [
        Row(f"CPU per streamed turn, {chats:,} chats with a past", "ms", 0.05, NANOBOT),
        Row("… texts shown for each, previews and reply"),
    ]
    return await run.among(LONGTHREAD, TUNED).fill(rows, measure)


async def _worst_wait(
    run: Run, peer: Peer, config: dict[str, object], begin: Callable[[Stage], None]
) -> list[Cell]:
    """The longest that a member waits for a reply, once other chats have begun to get messages."""

    async def ask(number: int) -> float:
        await asyncio.sleep(number * ASKED_EVERY)
        return await stage.ask(FIRST_CHAT + number, *Person(number).turn())

    async def burst_begun() -> None:
        while max(stage.shown) < FIRST_OTHER_CHAT:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async with Stage() as stage:
        setup = Setup(run.new_folder(peer), stage.url, live=True, config=config)
        async with started(peer, setup, stage) as program:
            await warm_up(stage, program)
            begin(stage)
            async with program.profiled(run.profile_of(peer)):
                await program.watch(burst_begun())
                waits = await program.watch(asyncio.gather(*map(ask, range(ASKERS))), run.limit)
    return [max(waits), sum(chat >= FIRST_OTHER_CHAT for chat in stage.shown)]


def _burst_rows(what: str) -> list[Row]:
    return [
        Row(f"The slowest of {ASKERS} replies behind {what}", "s", 2),
        Row("… of those, sent meanwhile"),
    ]


async def strangers(run: Run) -> list[Row]:
    """Replies while a crowd of strangers is being refused. Size: strangers (600)."""
    others = range(FIRST_OTHER_CHAT, FIRST_OTHER_CHAT + (run.size or 600))
    members = list(range(WARM_UP_CHAT, FIRST_CHAT + ASKERS))
    config: dict[str, object] = {"channels": {"telegram": {"allow_from": members}}}

    def write(stage: Stage) -> None:
        for chat in others:
            stage.say(chat, text="Hello")

    rows = _burst_rows(f"{len(others):,} strangers' refusals")
    return await run.among(LONGTHREAD).fill(rows, lambda p: _worst_wait(run, p, config, write))


async def jobs(run: Run) -> list[Row]:
    """Replies while many jobs are due at once, each for a chat of its own. Size: jobs (1,000)."""
    others = range(FIRST_OTHER_CHAT, FIRST_OTHER_CHAT + (run.size or 1000))
    job = {"every": JOBS_DUE_AFTER, "prompt": "Say good morning."}
    config: dict[str, object] = {
        "jobs": [job | {"name": f"job{chat}", "deliver_to": f"telegram:{chat}"} for chat in others]
    }
    rows = _burst_rows(f"{len(others):,} jobs due at once")
    return await run.among(LONGTHREAD).fill(
        rows, lambda peer: _worst_wait(run, peer, config, lambda stage: None)
    )


async def photos(run: Run) -> list[Row]:
    """Memory at rest, after each chat has sent ten photos. Size: chats (32)."""
    chats = run.size or 32

    async def measure(peer: Peer) -> list[Cell]:
        async def send_albums() -> None:
            for chat in range(FIRST_CHAT, FIRST_CHAT + chats):
                person = Person(chat)
                for _ in range(ALBUMS):
                    await stage.ask(chat, *person.turn(), photos=PHOTOS_AN_ALBUM)

        async with run.serving(peer) as (stage, program):
            stage.photo = b"\xff\xd8\xff\xe0" + Random(0).randbytes(PHOTO_BYTES)
            await program.watch(send_albums())
            await program.settle()
            return [program.memory(), stage.most_images]

    rows = [
        Row(f"Memory with {chats:,} idle chats that hold photos", "MB", 150),
        Row("… photos in the largest request"),
    ]
    return await run.among(LONGTHREAD).fill(rows, measure)
