"""The harness of `make bench` still runs, and counts fairly. No test here looks at a time."""

import sys
from dataclasses import dataclass

import pytest

from benchmarks.bench import cost, load, long_chat, speed, storage
from benchmarks.bench.billing import Bill
from benchmarks.bench.peers import DEFAULT, FLOOR, LONGTHREAD, TUNED, Floor, Longthread, Setup
from benchmarks.bench.process import started
from benchmarks.bench.report import NANOBOT, Row, table
from benchmarks.bench.run import Run
from benchmarks.bench.stage import Stage
from benchmarks.bench.talk import Person
from runtime.messages import Kind
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the harness reads /proc")


@dataclass
class Script:
    code: str
    name: str = LONGTHREAD

    def command(self, setup):
        return [sys.executable, "-c", self.code, setup.url]

    def variables(self):
        return {}


def ours(rows):
    return [row.cells[LONGTHREAD] for row in rows]


@on_linux
async def test_every_program_answers_every_chat(tmp_path):
    rows = await speed.cpu(Run([Longthread(), Floor()], tmp_path, size=4))
    assert [{name: type(cell) for name, cell in row.cells.items()} for row in rows] == [
        {LONGTHREAD: float, FLOOR: float}
    ] * 3
    assert "all 12 answered" in [*table(rows)][-1]


@on_linux
async def test_a_summary_is_recognised_and_billed(tmp_path):
    peer = Longthread({"max_history_messages": 10, "compaction": {"recent_keep": 2}})
    async with Run([peer], tmp_path).serving(peer, billed=True) as (stage, program):
        await program.watch(speed.converse(stage, 1000, 7))
    assert (stage.answered, stage.open) == (8, {})
    assert stage.calls - 8 == stage.summaries > 0
    assert stage.bill.total > stage.bill.largest > 0


@on_linux
async def test_a_streamed_answer_in_markdown_is_recognised(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "EARLIER_TURNS", 1)
    monkeypatch.setattr(load, "TOKENS_A_SECOND", 5000)
    _, shown = ours(await load.streamed(Run([Longthread()], tmp_path, size=1)))
    assert shown >= 1


@on_linux
async def test_a_program_that_ends_is_reported_and_misses_its_target(tmp_path):
    row, *_ = await speed.latency(Run([Script("raise SystemExit(3)")], tmp_path))
    assert str(row.cells[LONGTHREAD]) == "exited with 3: 0 answered"
    assert row.judged()[-1] == "**missed**"


@on_linux
async def test_a_child_s_memory_counts(tmp_path):
    child = (
        "import sys, signal, urllib.request as r; held = b'x' * 100_000_000; "
        "r.urlopen(sys.argv[1] + '/bot123456:benchmark/getUpdates'); signal.pause()"
    )
    parent = f"import subprocess as s, sys; s.run([sys.executable, '-c', {child!r}, sys.argv[1]])"
    async with Stage() as stage, started(Script(parent), Setup(tmp_path, stage.url), stage) as p:
        await p.watch(stage.polled.wait())
        assert p.memory() > 100


async def test_only_the_whole_reply_in_its_own_chat_is_an_answer():
    stage = Stage()
    exchange = stage.prepare(1, "Hello.", "Good morning.")
    stage.posted(2, exchange.reply)
    stage.posted(1, exchange.reply[5:])
    assert stage.answered == 0
    stage.posted(1, exchange.reply)
    stage.posted(1, exchange.reply)
    assert stage.answered == 1


async def test_the_long_chat_has_a_summary_and_a_few_turns_in_view(tmp_path):
    database = tmp_path / "data" / "longthread.db"
    await long_chat.build(database, Person(1), 40)
    store = await SqliteStore.open(database, SystemClock())
    stored, unfinished = await store.load(long_chat.SESSION), await store.unfinished()
    await store.close()
    assert (stored.last_id, unfinished) == (81, [])
    assert [entry.kind for entry in stored.view.entries] == [Kind.USER, Kind.ASSISTANT] * 12
    assert stored.view.summary


async def test_the_tool_heavy_chat_is_pruned_after_its_silence(tmp_path):
    off, on, prunings = ours(await cost.pruning(Run([Longthread()], tmp_path, size=6)))
    assert prunings == 1
    assert on < off


def test_the_cache_reads_a_shared_prefix_and_nothing_after_a_change():
    def block(letter, tokens):
        return "user", letter * 4 * (tokens - 4)

    bill, a, b, c = Bill(), block("a", 2000), block("b", 100), block("c", 100)
    assert [bill.charge(r) for r in ([a, b], [a, b, c], [a, c, b], [b], [b])] == [
        0,
        2100,
        2000,
        0,
        0,
    ]
    assert bill.total == pytest.approx(1.25 * (2100 + 100 + 200) + 0.1 * 4100 + 200)


@pytest.mark.parametrize(
    ("default", "tuned", "judged"),
    [
        (100.0, 40.0, ("0.125× nanobot-tuned", "≤ 0.1×", "**missed**")),
        (50.0, 80.0, ("0.100× nanobot-default", "≤ 0.1×", "met")),
        (Exception("stalled"), Exception("stalled"), ("", "≤ 0.1×", "not compared")),
    ],
)
def test_the_ratio_is_to_the_better_configuration(default, tuned, judged):
    cells = {LONGTHREAD: 5.0, DEFAULT: default, TUNED: tuned}
    assert Row("work", "ms", 0.1, NANOBOT, cells=cells).judged() == judged


@on_linux
async def test_the_large_file_is_erased_and_expired(tmp_path):
    rows = await storage.large(Run([Longthread()], tmp_path, size=200, repeats=1))
    assert [type(cell) for cell in ours(rows)] == [float] * 9
