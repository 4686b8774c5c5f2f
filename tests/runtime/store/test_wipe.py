"""Wiping a live file: no copy of a deleted row stays, and no live row changes."""

import asyncio
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from runtime.store.engines import sqlite, sqlite_wipe
from runtime.store.engines.sqlite import Database
from runtime.store.engines.sqlite_wipe import Wiper, unused

WORD = "xylophone"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a #1? 100%.db"


@pytest.fixture
async def database(path, monkeypatch):
    monkeypatch.setattr(sqlite, "LARGEST_REWRITE", 0)
    database = await Database.open(path)
    yield database
    await database.close()


def holds_word(path):
    """By another process: closing the database's file would drop this one's locks on it."""
    return subprocess.run(["grep", "-rq", WORD, path.parent]).returncode == 0


def churn(db, seed, word="other"):
    """Rows that grow and go, so that SQLite moves their neighbours between pages."""
    chance = random.Random(seed)
    for _ in range(3000):
        name, text = f"{chance.randrange(1500)}", chance.choice([word, "kept"]) + " "
        if chance.random() < 0.3:
            db.execute("DELETE FROM views WHERE session_id = ?", (name,))
        else:
            text *= chance.choice([2, 10, 30, 60, 900])
            db.execute("REPLACE INTO views VALUES (?, ?)", (name, text))
            db.execute("REPLACE INTO marks VALUES (?, ?)", (name, text))


def contents(db):
    assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return db.execute("SELECT * FROM views UNION ALL SELECT * FROM marks").fetchall()


async def leave_copies(database, path, seed):
    await database.submit(lambda db: churn(db, seed, WORD))
    await database.rows("DELETE FROM views WHERE record LIKE ?", f"{WORD}%")
    await database.rows("DELETE FROM marks WHERE value LIKE ?", f"{WORD}%")
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert holds_word(path)  # so `secure_delete` is not enough


@pytest.mark.parametrize("seed", range(3))
async def test_the_copies_go_and_the_rows_stay(database, path, seed):
    await leave_copies(database, path, seed)
    before = await database.submit(contents)
    assert await database.scrub_fully(database.scrubs)
    assert not holds_word(path)
    assert await database.submit(contents) == before


@pytest.mark.parametrize("seed", range(3))
async def test_writes_go_on_meanwhile_and_bring_no_copy_back(database, path, seed, monkeypatch):
    await leave_copies(database, path, seed)
    loop, advance, stages = asyncio.get_running_loop(), Wiper.advance, iter(range(4))

    async def write():
        await database.rows("UPDATE marks SET value = upper(value)")
        await database.submit(lambda db: churn(db, seed + 10))

    def write_before_the_long_stage(wiper):
        if next(stages) == 2:
            asyncio.run_coroutine_threadsafe(write(), loop).result()
        return advance(wiper)

    monkeypatch.setattr(Wiper, "advance", write_before_the_long_stage)
    assert await database.scrub_fully(database.scrubs)
    assert not holds_word(path)
    await database.rows("UPDATE marks SET value = lower(value)")  # from the connection's cache
    assert not holds_word(path)
    assert await database.submit(contents)


@pytest.mark.parametrize("stage", [1, 3])
async def test_a_reader_that_comes_in_between_fails_it(database, path, stage):
    with closing(Wiper(path)) as wiper, closing(sqlite3.connect(path)) as reader:
        assert all(wiper.advance() for _ in range(stage))
        await database.rows("UPDATE health SET checks = checks + 1")
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM health").fetchall()
        assert not wiper.advance()


async def test_a_wipe_that_cannot_run_is_logged_and_not_taken_for_done(
    database, monkeypatch, caplog
):
    monkeypatch.setattr(sqlite_wipe, "__file__", "missing.py")
    assert not await database.scrub_fully(database.scrubs)
    assert "missing.py" in caplog.text


async def test_a_file_with_auto_vacuum_is_rewritten_instead(path, monkeypatch):
    monkeypatch.setattr(sqlite, "LARGEST_REWRITE", 0)
    await (await Database.open(path)).close()
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    database = await Database.open(path)
    await leave_copies(database, path, 0)
    assert await database.scrub_fully(database.scrubs)
    assert await database.rows("PRAGMA freelist_count") == [(0,)]
    assert not holds_word(path)
    await database.close()


def test_a_page_whose_cell_lies_in_its_unused_space_is_left_alone():
    def page(pointer):
        return bytes([13, 0, 0, 0, 1, 1, 0, 0, *pointer.to_bytes(2)]).ljust(512, b"x")

    assert unused(page(256)) == range(10, 256)
    assert not unused(page(100))
