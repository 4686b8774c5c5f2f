"""Imports in steps, and what a chat may do between those."""

import io
from zoneinfo import ZoneInfo

import pytest

from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.exchange.appending import Addition, add_pasts, append_entries
from runtime.exchange.importing import read_session
from runtime.messages import Entry, Kind
from runtime.store.archive import ArchiveError, WholeSession
from runtime.store.base import Change
from runtime.store.sql.importer import STEP_ENTRIES, Importer
from tests.runtime.exchange.files import CHAT, lines, read

NOW = 5.0
MANY = [Entry(Kind.USER, f"tuba {n}", n, 100.0 + n) for n in range(1, 3 * STEP_ENTRIES)]


async def past(store, chat=CHAT):
    return [entry.text async for entry in store.archive.past(await store.archive.snapshot(chat))]


def midway(monkeypatch, action):
    """Run the action once, when the import has written its entries and is yet to show them."""
    write = Importer._write

    async def then_act(self, staged, entries):
        monkeypatch.setattr(Importer, "_write", write)
        await write(self, staged, entries)
        await action()

    monkeypatch.setattr(Importer, "_write", then_act)


async def test_a_chat_that_starts_meanwhile_wins(store, monkeypatch):
    hello = Entry(Kind.USER, "hello", 1, 1.0)

    async def start():
        assert (await store.load(CHAT)).last_id == (await store.outline(CHAT))[1] == 0
        assert await store.archive.entries_before(CHAT, None, 5) == []
        await store.commit(Change(CHAT, [hello]))

    midway(monkeypatch, start)
    with pytest.raises(ArchiveError, match="nothing was imported"):
        await store.archive.restore(CHAT, WholeSession(MANY))
    assert await store.entries(CHAT, 0, 9999) == [hello]
    assert [*(await store.index.matches(CHAT, ["tuba", "hello"], 0, 1)).postings] == ["hello"]


async def test_a_chat_may_talk_while_its_past_is_added(store, monkeypatch):
    midway(monkeypatch, lambda: store.commit(Change(CHAT, [Entry(Kind.USER, "hello", 1, 1.0)])))
    assert await append_entries(store.archive, CHAT, MANY, NOW) == len(MANY)
    assert (await store.load(CHAT)).last_id == 1


async def test_an_erasure_meanwhile_stops_the_import_of_every_chat(store, monkeypatch):
    midway(monkeypatch, lambda: store.commit(Change(CHAT, erase=True)))
    with pytest.raises(ArchiveError):
        await add_pasts(store.archive, [Addition(CHAT, MANY), Addition("console:b", MANY)], NOW)
    assert await store.archive.sessions() == []


async def test_of_two_imports_at_once_the_later_wins(store, monkeypatch):
    midway(monkeypatch, lambda: append_entries(store.archive, CHAT, MANY[:2], NOW))
    with pytest.raises(ArchiveError):
        await append_entries(store.archive, CHAT, MANY, NOW)
    assert await past(store) == ["tuba 1", "tuba 2"]


async def test_a_log_without_times_is_not_doubled_but_may_repeat_a_short_line(store):
    for texts in (["hi", "one"], ["hi", "one", "more"], ["hi", "two"], ["hi", "one", "more"]):
        log = read(lines(*({"role": "user", "content": text} for text in texts)))
        await append_entries(store.archive, CHAT, log.session.entries, NOW)
    assert await past(store) == ["hi", "one", "more", "hi", "two"]


def test_a_bots_own_records_are_counted_and_its_timestamps_can_be_kept():
    data = lines(
        {"_type": "metadata", "key": "telegram:1", "metadata": {}},
        {"role": "user", "content": "hi", "timestamp": "1970-01-01T02:00:00.5"},
        {"role": "assistant", "content": "hello"},
    )
    limits = Limits(Profile(), 32_000, 200_000, 0)
    imported = read_session(io.BytesIO(data), limits, NOW, zone=ZoneInfo("Europe/Berlin"))
    assert [(e.text, e.at) for e in imported.session.entries] == [("hi", 3600.5), ("hello", NOW)]
    [note] = imported.notes
    assert (note.place, note.what) == ("line 1", "skipped 1 line that is no message")
