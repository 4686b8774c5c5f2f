import asyncio
import json
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.context.expiry import without_expired_quote
from runtime.context.view import Checkpoint, ViewRecord
from runtime.events import CompactStarted, Occurrence
from runtime.exchange import export_lines
from runtime.exchange.source import BadFile
from runtime.messages import Entry, Image, Inbound, Kind, Reasoning, ToolCall
from runtime.store.archive import ArchiveError, WholeSession
from runtime.store.base import Change
from runtime.store.sql.archive import PAGE_ROWS
from runtime.store.sql.store import SqliteStore
from runtime.store.state import SessionState
from tests.fakes.clock import FakeClock
from tests.runtime.exchange.files import CHAT, PNG, exported, lines, read

TEXT = st.text(max_size=8)
ROUGH = st.text(st.sampled_from('aé😀"\\\n\r\0\x85\u2028\ufeff\ud83d'), max_size=8)
TIMES = st.floats(0, 4e9)
KINDS = "user", "assistant", "tool_result", "context", "summary", "hook", "reset", "rewind"


@st.composite
def entries(draw, number):
    kind = Kind(draw(st.sampled_from(KINDS)))
    own = {}
    if kind is Kind.ASSISTANT:
        own["tool_calls"] = st.lists(st.builds(ToolCall, ROUGH, ROUGH, ROUGH)).map(tuple)
        own["reasoning"] = st.none() | st.builds(Reasoning, TEXT, ROUGH, st.booleans())
    rough = dict.fromkeys(
        ("text", "speaker", "preamble", "call_id", "tool_name", "recalled"), ROUGH
    )
    entry = st.builds(
        Entry,
        kind=st.just(kind),
        id=st.just(number),
        at=TIMES,
        source=TEXT,
        trace_id=TEXT,
        is_error=st.booleans(),
        images=st.sampled_from([(), (Image("image/png", PNG),)]),
        recalled_ids=st.just(tuple(range(1, number))),
        **rough | own,
    )
    return draw(entry)


@st.composite
def changes(draw):
    transcript = [draw(entries(n)) for n in range(1, draw(st.integers(1, 7)))]
    ids = st.integers(0, len(transcript))

    def of(kind):
        return st.sampled_from([0, *(entry.id for entry in transcript if entry.kind is kind)])

    records = st.builds(
        ViewRecord,
        **{field.name: ids for field in fields(ViewRecord) if field.type is int}
        | {"summary_id": of(Kind.SUMMARY), "hook_id": of(Kind.HOOK)},
        shown=st.dictionaries(ids, ROUGH),
        left_out=st.frozensets(ids),
        rewound=st.sets(ids).map(lambda chosen: tuple((n, n) for n in sorted(chosen))),
        pins=st.lists(ROUGH).map(tuple),
    )
    simple = {int: ids, bool: st.booleans(), float: st.floats(1, 4), str: ROUGH}
    state = {f.name: simple[f.type] for f in fields(SessionState) if f.type in simple}
    events = st.builds(Occurrence, st.just(CHAT), TIMES, TEXT, st.builds(CompactStarted, ids))
    record = draw(records)
    return Change(
        CHAT,
        [without_expired_quote(entry, record.expired_through) for entry in transcript],
        record,
        draw(st.builds(SessionState, **state)),
        draw(st.lists(events, max_size=3)),
        checkpoints=draw(st.lists(st.builds(Checkpoint, TEXT, TIMES, ids, records), max_size=2)),
    )


async def round_trip(change, folder):
    first, second = [await SqliteStore.open(folder / name, FakeClock()) for name in "ab"]
    try:
        await first.commit(change)
        data = await exported(first)
        session = read(data).session
        assert (session.entries, session.record) == (change.entries, change.record)
        assert (session.state, session.checkpoints) == (change.state, change.checkpoints)
        assert len(session.events) == len(change.events)
        assert len(data.decode().splitlines()) == data.count(b"\n")
        await second.archive.restore(CHAT, session)
        assert await exported(second) == data
    finally:
        await first.close()
        await second.close()


@settings(max_examples=60)
@given(changes())
def test_any_session_comes_back_whole(change):
    with TemporaryDirectory() as folder:
        asyncio.run(round_trip(change, Path(folder)))


def talk(count, at=1.0):
    return [Entry(Kind.USER, f"olá {n}", id=n, at=at) for n in range(1, count + 1)]


async def test_what_is_said_during_an_export_stays_out_of_it(store):
    *early, late = talk(2 * PAGE_ROWS + 2)
    await store.commit(Change(CHAT, early))
    before = await exported(store)
    stream = export_lines(store.archive, CHAT)
    header = await anext(stream)
    event = Occurrence(CHAT, 1, "", CompactStarted(1, False))
    await store.commit(Change(CHAT, [late], ViewRecord(trimmed_through=late.id), events=[event]))
    assert header + b"".join([line async for line in stream]) == before
    assert read(before).session.entries == early
    assert "olá".encode() in before


async def test_an_export_fails_if_its_session_is_erased_and_begun_again(store):
    await store.commit(Change(CHAT, talk(2)))
    stream = export_lines(store.archive, CHAT)
    await anext(stream)
    await store.commit(Change(CHAT, talk(2, at=2.0), erase=True))
    with pytest.raises(ArchiveError, match="erased"):
        await anext(stream)


async def test_an_export_cut_anywhere_is_refused(store):
    await store.commit(Change(CHAT, talk(1)))
    data = await exported(store)
    for size in range(1, len(data) - 1):
        with pytest.raises(BadFile, match=r"cut short|not valid JSON"):
            read(data[:size])


@pytest.mark.parametrize(
    ("line", "edit", "cause"),
    [
        (2, {"text": 5}, "entry.text should be a valid string"),
        (2, {"id": "1"}, "entry.id should be a valid integer"),
        (2, {"id": 2**70}, "too large"),
        (2, {"at": float("nan")}, "NaN"),
        (2, {"at": 1.8e12}, "seconds since 1970"),
        (2, {"kind": "system"}, "in a transcript"),
        (2, {"txet": ""}, "entry.txet is not a field"),
        (2, {"images": [{"media_type": "image/png", "data": "?"}]}, "not base64"),
        (2, {"tool_calls": [{"id": "a", "name": "b", "arguments": ""}]}, "should be assistant"),
        (2, {"recalled_ids": [7]}, "earlier entries"),
        (3, {"id": 1}, "above 1"),
        (3, {"id": 2**40}, "at most"),
        (4, {"summary_id": 1}, "not a summary"),
        (4, {"trimmed_through": 3}, "ends at 2"),
        (4, {"expired_through": 3}, "ends at 2"),
        (4, {"shown": {"9": ""}}, "ends at 2"),
        (4, {"rewound": [[2, 1]]}, "rising"),
        (4, {"pins": "one"}, "view.pins"),
        (5, {"scale": 0}, "from 1 to 4"),
        (6, {"record": {"hook_id": 2}}, "not a hook"),
        (7, {"entries": 3}, "the file has 2"),
    ],
)
async def test_a_bad_edit_is_named_by_line_and_cause(store, line, edit, cause):
    await store.commit(Change(CHAT, talk(2), checkpoints=[Checkpoint("a", 1, 2, ViewRecord())]))
    values = [json.loads(text) for text in (await exported(store)).splitlines()]
    [part] = values[line - 1].values()
    part |= edit
    with pytest.raises(BadFile, match=f"^line {line}: .*{cause}"):
        read(lines(*values))


async def test_a_newer_format_asks_for_an_upgrade(store):
    with pytest.raises(BadFile, match="upgrade"):
        read((await exported(store)).replace(b'"version": 1', b'"version": 2'))


async def test_a_session_in_use_is_refused_but_leftovers_are_replaced(store):
    session = WholeSession(talk(1))
    await store.accept([Inbound("k", "console:busy", "console:busy", "", "hi", 1)])
    with pytest.raises(ArchiveError, match="waiting"):
        await store.archive.restore("console:busy", session)
    await store.commit(Change(CHAT, record=ViewRecord(pins=("old",)), state=SessionState(calls=3)))
    await store.archive.restore(CHAT, session)
    with pytest.raises(ArchiveError, match="/forget"):
        await store.archive.restore(CHAT, replace(session, entries=talk(2)))
    stored = await store.load(CHAT)
    assert (stored.last_id, stored.view.record, stored.state) == (1, ViewRecord(), SessionState())
