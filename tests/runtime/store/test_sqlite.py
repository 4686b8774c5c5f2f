import asyncio
import sqlite3
from contextlib import closing

import pytest

from runtime.context.view import ViewRecord
from runtime.errors import StartError
from runtime.messages import Entry, Inbound, Kind, Outbound, Reasoning, ToolCall
from runtime.store.base import Change
from runtime.store.lock import exclusive
from runtime.store.sql.store import SqliteStore
from runtime.store.state import NoticeState, SessionState, Tally
from tests.fakes.clock import FakeClock

HELLO = Inbound("k1", "s", "telegram:1", "Ana", "hello", 1.0, in_group=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.db"


@pytest.fixture
async def store(path):
    store = await SqliteStore.open(path, FakeClock())
    yield store
    await store.close()


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


async def test_a_message_is_accepted_once_even_after_it_is_done(store):
    assert await store.accept([HELLO, HELLO]) == [HELLO]
    assert await store.unfinished() == [HELLO]
    await store.commit(Change("s", done=HELLO))
    assert await store.accept([HELLO]) == await store.unfinished() == []


async def test_a_session_comes_back_as_it_was_stored(store):
    calls, reasoning = (ToolCall("c", "t", '{"\ud83d'),), Reasoning("main", "[]", True)
    entries = (
        Entry(Kind.USER, "a\0b", 1, 2.5, "telegram:1", "trace", "Ana", "[stamp] "),
        Entry(Kind.ASSISTANT, "", 2, tool_calls=calls, reasoning=reasoning),
        Entry(Kind.TOOL_RESULT, "long", 3, call_id="c", tool_name="t", is_error=True, shown="cut"),
    )
    record = ViewRecord(epoch=2, shown={3: "cut"}, left_out=frozenset({9}))
    state = SessionState(scale=1.5, notices=NoticeState(trims=Tally(5.0, 2, "message_cap")))
    await store.commit(Change("s", entries, record, state))
    loaded = await store.load("s")
    assert (loaded.view.entries, loaded.view.record, loaded.state) == (entries, record, state)
    assert (await store.load("other")).view.entries == ()


async def test_a_failing_commit_changes_nothing_and_spares_the_rest_of_its_batch(store):
    first = Entry(Kind.USER, "x", 1)
    bad = Change("s", [first, first], outbound=[Outbound("s", "lost")])
    good = Change("t", [first], outbound=[Outbound("t", "kept")])
    failed, _ = await asyncio.gather(store.commit(bad), store.commit(good), return_exceptions=True)
    assert isinstance(failed, sqlite3.IntegrityError)
    assert (await store.load("s")).last_id == 0
    assert [queued.message.text for queued in await store.unsent()] == ["kept"]


async def test_a_cancelled_commit_still_happens_and_is_announced(store):
    announced = []
    store.watch_outbox(announced.append)
    commit = asyncio.create_task(store.commit(Change("s", outbound=[Outbound("s", "reply")])))
    await asyncio.sleep(0)
    commit.cancel()
    assert [queued.message.text for queued in await store.unsent()] == ["reply"]
    assert announced == await store.unsent()


async def test_the_transcript_cannot_be_edited(store, path):
    await store.commit(Change("s", [Entry(Kind.USER, "x", 1)]))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(path, "UPDATE transcript SET text = 'y'")


async def test_the_files_are_private_and_in_wal_mode(store, path):
    await store.accept([HELLO])
    assert sql(path, "PRAGMA journal_mode") == [("wal",)]
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda path: path.write_bytes(b"not a database" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "schema version 99"),
        (lambda path: sql(path, "PRAGMA application_id = 1"), "another program's"),
    ],
)
async def test_a_database_that_cannot_be_trusted_is_refused_and_left_alone(path, spoil, says):
    await (await SqliteStore.open(path, FakeClock())).close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StartError, match=says):
        await SqliteStore.open(path, FakeClock())
    assert path.read_bytes() == before


def test_a_lock_keeps_a_second_holder_out_until_it_is_released(tmp_path):
    with exclusive(tmp_path, "daemon"), pytest.raises(StartError, match="already using"):  # noqa: SIM117
        with exclusive(tmp_path, "daemon"):
            pass
    with exclusive(tmp_path, "daemon"):
        pass
