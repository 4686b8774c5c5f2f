import sqlite3
from contextlib import closing

import pytest

from runtime.errors import StartError
from runtime.messages import Entry, Inbound, Kind
from runtime.store.base import Change
from runtime.store.lock import exclusive
from runtime.store.sql.store import SqliteStore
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
