"""What the requests would cost, in units of one uncached input token."""

import asyncio
from dataclasses import replace

from benchmarks.bench.billing import Bill, units
from benchmarks.bench.peers import LONGTHREAD, Longthread, Peer
from benchmarks.bench.process import Unfinished
from benchmarks.bench.report import NANOBOT, Cell, Row
from benchmarks.bench.run import FIRST_CHAT, PAUSE, Run, converse
from benchmarks.bench.talk import BusyPerson, Person, document, summaries
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.model import Answer, Seen
from tests.world import World, wants_summary

WINDOW = 32_000
SUMMARY_TURNS = 7  # two more than fit between the default threshold and the cap
BURST, GAP = 4, 900  # turns between two silences, and a silence's seconds
FILE_CHARS = 6_000, 12_000, 18_000
_VARIANTS = {
    "no automatic recall": {"recall": {"auto": False}},
    "no compaction": {"compaction": {"strategy": "off"}},
    "`trim_headroom = 0` and no compaction": {
        "trim_headroom": 0,
        "compaction": {"strategy": "off"},
    },
}


async def cost(run: Run) -> list[Row]:
    """The input cost of one chat, and the turns that wait for a summary. Size: turns (300)."""
    turns = run.size or 300

    async def measure(peer: Peer) -> list[Cell]:
        async with run.serving(peer, window=WINDOW, billed=True) as (stage, program):
            stage.bill = bill = Bill()  # without the warm-up
            await program.watch(converse(stage, FIRST_CHAT, turns, PAUSE))
            await program.settle()
            return [bill.total / 1000, bill.largest, stage.summaries, stage.waited]

    async def total(peer: Peer) -> list[Cell]:
        return (await measure(peer))[:1]

    label = f"Input cost of {turns:,} turns under a 32k window"
    usual = Row(label, "k units", 0.6, NANOBOT, "the defaults")
    rows = [
        usual,
        Row("… largest request", "tokens"),
        Row("… summaries written"),
        Row("… turns that waited for a summary", target=0),
    ]
    await run.among(LONGTHREAD, *NANOBOT).fill(rows, measure)
    for label, profile in _VARIANTS.items() if run.among(LONGTHREAD).peers else ():
        varied = replace(run, peers=[Longthread(profile)], profile=None)
        rows += await varied.fill([Row(f"… cost with {label}", "k units", against=usual)], total)
    return rows


async def busy(run: Run) -> list[Row]:
    """The input cost of a chat that outruns its summaries, with filler. Size: turns (300)."""
    turns = run.size or 300

    async def measure(peer: Peer) -> list[Cell]:
        async with run.serving(peer, window=WINDOW, billed=True) as (stage, program):
            stage.bill, stage.summary_turns = (bill := Bill()), SUMMARY_TURNS

            async def talk(person: Person) -> None:
                for _ in range(turns):
                    await stage.ask(FIRST_CHAT, *person.turn())
                    await asyncio.sleep(PAUSE)

            await program.watch(talk(BusyPerson(FIRST_CHAT)))
            await program.settle()
            return [bill.total / 1000, stage.summaries]

    label = f"Input cost of {turns:,} turns, when a summary takes {SUMMARY_TURNS}"
    rows = [Row(label, "k units", 0.6, NANOBOT), Row("… summaries written")]
    return await run.among(LONGTHREAD, *NANOBOT).fill(rows, measure)


async def pruning(run: Run) -> list[Row]:
    """The input cost of a chat that reads a file in every turn. Size: turns (60).

    Pruning is for Claude and follows silences, so this runs in the harness's own process, on a
    fake clock, against the tests' Anthropic emulator and its cache markers.
    """
    turns = run.size or 60

    async def measure(peer: Peer, mode: str) -> list[Cell]:
        person, model, summary = Person(FIRST_CHAT), FakeAnthropic(window=200_000), summaries()

        def respond(seen: Seen) -> Answer | str:
            if wants_summary(seen):
                return next(summary)
            read = Answer(calls=[("read_file", {"path": f"{turn}.txt"})])
            return reply if seen.messages[-1].role == "tool" else read

        async with World(run.new_folder(peer), model) as world:
            model.respond = respond
            profile = {"context_pruning": {"mode": mode}}
            await world.start(provider={"cache_ttl": "5m"}, profile=profile)
            for turn in range(turns):
                if turn % BURST == 0:
                    world.clock.advance(GAP)
                    model.cache.clear()
                world.put_file(f"{turn}.txt", document(turn, FILE_CHARS[turn % len(FILE_CHARS)]))
                text, reply = person.turn()
                if reply not in await world.say(text):
                    raise Unfinished(f"turn {turn + 1} was not answered")
            prunings = len(world.events("context_pruned"))
        total = sum(units(r.tokens, r.cache_read, r.cache_write) for r in model.requests)
        return [total / 1000, prunings] if mode != "off" else [total / 1000]

    label = f"Input cost of {turns:,} tool turns, with a silence after every {BURST}, pruning off"
    off = Row(label, "k units", short="pruning off")
    on = [Row("… pruning on", "k units", against=off), Row("… times that it pruned")]
    run = run.among(LONGTHREAD)
    rows = await run.fill([off], lambda peer: measure(peer, "off"))
    return rows + await run.fill(on, lambda peer: measure(peer, "cache-ttl"))
