"""Work in steps, cut off after each of its commits: a reader finds all of it done, or none."""

import itertools
from contextlib import suppress
from dataclasses import replace

import pytest

from runtime.context.view import ViewRecord
from runtime.events import Occurrence, PinsChanged
from runtime.messages import Entry, Inbound, Kind
from runtime.search.terms import terms
from runtime.store.archive import MemberErasure
from runtime.store.base import Change, StoreError
from runtime.store.engines.sqlite import Database
from runtime.store.sql import chores, deletion, index, members, upkeep
from runtime.store.sql.store import SqlStore
from runtime.store.state import SessionState
from tests.engines import open_store
from tests.fakes.clock import FakeClock

CHAT, OTHER = "telegram:-5", "telegram:6"
TALK = [
    Entry(Kind.USER, f"{word} {n}", n, float(n), word, f"t{n}", word.title())
    for n, word in zip(range(1, 25), itertools.cycle(["walrus", "heron"]))
]
TALK[-1] = replace(TALK[-1], recalled="walrus 1", recalled_ids=(1,))
TALK[13] = replace(TALK[13], recalled="walrus 3", recalled_ids=(3,))


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    for module in (chores, deletion, index, members, upkeep):
        monkeypatch.setattr(module, "STEP_ROWS", 5)
    monkeypatch.setattr(index, "BATCH", 4)


@pytest.fixture
async def store(tmp_path, store_url):
    store = await open_store(tmp_path / "db", store_url)
    yield store
    await store.close()


async def fill(store, chat):
    await store.commit(Change(chat, erase=True))
    events = [Occurrence(chat, e.at, e.trace_id, PinsChanged(0, 0)) for e in TALK]
    await store.commit(Change(chat, TALK, ViewRecord(), SessionState(), events))


async def killed_after(store, commits, work):
    """True if the work was cut off. The store keeps nothing in memory, so it serves on."""
    database, count = store._database, itertools.count()
    submit = database.submit

    def dying(operation):
        if next(count) >= commits:
            raise Killed
        return submit(operation)

    database.submit = dying
    try:
        with suppress(Killed):
            await work(store)
            return False
        return True
    finally:
        del database.submit


async def exported(store, chat):
    snapshot = await store.archive.snapshot(chat)
    return [entry async for entry in store.archive.entries(snapshot)], snapshot.past.count


async def viewed(store, chat):
    return [*(await store.load(chat)).view.entries]


async def browsed(store, chat):
    return await store.archive.entries_after(chat, 0, 100)


async def found(store, chat):
    """As a turn searches: once the chat is loaded, and above what has expired."""
    session = await store.load(chat)
    span = session.view.record.expired_through, session.last_id
    return (await store.index.matches(chat, ["walrus", "heron"], *span)).postings


async def forget(store):
    await store.commit(Change(CHAT, erase=True))


async def forget_member(store):
    command = Inbound("key", CHAT, "walrus", "Walrus", "/forget me", 30.0)
    theirs = [entry for entry in TALK if entry.source == "walrus"]
    blanked = [replace(e, recalled="", recalled_ids=()) for e in TALK if e.recalled]
    ids, traces = {e.id for e in theirs}, {e.trace_id for e in theirs}
    erasure = MemberErasure(command, ids, blanked, ViewRecord(), [], traces, str)
    await store.archive.erase_member(erasure)
    await store.finish_deleting(CHAT)


async def expire(store):
    record = ViewRecord(expired_through=12, summarised_through=12)
    await store.commit(Change(CHAT, record=record, expire_through=12))
    await store.sweep(0)


async def rows(store):
    tables = "transcript", "events", "speakers", "rewrites", "chores", "indexed_chats"
    return [await store._database.rows(f"SELECT count(*) FROM {table}") for table in tables]


@pytest.mark.parametrize("work", [forget, forget_member, expire])
@pytest.mark.parametrize("read", [exported, viewed, browsed, found])
async def test_a_reader_finds_all_or_none_of_a_deletion(store, work, read):
    await fill(store, OTHER)
    await fill(store, CHAT)
    before, untouched = await read(store, CHAT), await read(store, OTHER)
    await work(store)
    after, seen = await read(store, CHAT), []
    assert before != after
    for commits in itertools.count():
        await fill(store, CHAT)
        if not await killed_after(store, commits, work):
            break
        seen.append(await read(store, CHAT))
    assert all(outcome in (before, after) for outcome in seen)
    assert seen.count(after) > 2
    assert await read(store, OTHER) == untouched


@pytest.mark.parametrize("work", [forget, forget_member, expire])
async def test_the_next_start_finishes_what_was_decided(store, work):
    await fill(store, CHAT)
    await work(store)
    whole, resumed = await rows(store), 0
    for commits in itertools.count():
        await fill(store, CHAT)
        if not await killed_after(store, commits, work):
            break
        if await store._database.rows("SELECT 1 FROM chores"):
            await store.finish_chores()
            assert await rows(store) == whole
            resumed += 1
    assert resumed > 1


async def test_a_chat_that_talks_on_after_a_cut_off_erasure_keeps_its_new_words(store):
    await fill(store, CHAT)
    assert await killed_after(store, 1, forget)
    new = Entry(Kind.USER, "heron anew", 1, 99.0)
    await store.commit(Change(CHAT, [new]))
    await store.finish_chores()
    assert await viewed(store, CHAT) == [new]
    assert await found(store, CHAT) == {"heron": [(1, 1, len(terms(new.text)))]}


async def test_a_scrub_stays_owed_until_one_succeeds(store, monkeypatch):
    await fill(store, CHAT)
    outcomes = [False, True]

    async def scrub(_):
        return outcomes.pop(0)

    monkeypatch.setattr(store._database, "scrub_fully", scrub)
    await expire(store)
    assert outcomes == [True]
    for _ in range(2):
        await store.finish_chores()
        assert outcomes == []


@pytest.mark.sqlite_only
async def test_a_reader_that_cannot_write_is_told_of_a_half_done_erasure(store, tmp_path):
    await fill(store, CHAT)
    assert await killed_after(store, 1, expire)
    reader = SqlStore(await Database.open(tmp_path / "db", read_only=True), FakeClock())
    with pytest.raises(StoreError, match="is being erased"):
        await exported(reader, CHAT)
    await reader.close()
