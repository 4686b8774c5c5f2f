"""The index's storage gives what counting the words gives, however they came and went."""

import hashlib
import random
import sqlite3
import struct
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace

import pytest

from runtime.messages import Entry, Kind
from runtime.search.terms import terms
from runtime.store import codec
from runtime.store.base import Change
from runtime.store.migrations import MIGRATIONS
from runtime.store.sql import index, old_index
from runtime.store.sql.chores import Task, first_chore
from runtime.store.sql.index import BATCH, SHELF
from runtime.store.sql.rows import insert
from runtime.store.sql.segments import Segment, SegmentSearch
from runtime.store.sql.store import SqliteStore
from tests.engines import open_store
from tests.fakes.clock import FakeClock

WORDS = [str(number) for number in range(100, 400)]
FIRST = SHELF - 300


def talk(seed, count):
    chance = random.Random(seed)

    def text():
        words = chance.choices(WORDS, [1 / n for n in range(1, 301)], k=chance.randrange(12))
        return " ".join(words + [WORDS[7]] * chance.choice([0] * 20 + [31, 32, 33, 64, 700]))

    return [Entry(Kind.ASSISTANT, text(), n, 1.0) for n in range(FIRST, FIRST + count)]


def counted(entries):
    found = defaultdict(list)
    for entry in entries[::-1]:
        words = terms(entry.text)
        for word, count in Counter(words).items():
            found[word].append((entry.id, count, len(words)))
    return found


async def indexed(store, after=0, through=10**6):
    return (await store.index.matches("s", WORDS, after, through)).postings


@pytest.fixture(autouse=True)
def unbounded(monkeypatch):
    monkeypatch.setattr(index, "MOST_POSTINGS", 10**7)


@pytest.fixture
async def store(tmp_path, store_url):
    store = await open_store(tmp_path / "db", store_url)
    yield store
    await store.close()


@pytest.mark.parametrize("seed", range(4))
async def test_postings_survive_merging_and_expiry(store, seed):
    entries, chance, done = talk(seed, 900), random.Random(seed), 0
    while batch := entries[done : done + chance.choice([1, 2, 30, 200])]:
        await store.commit(Change("s", batch))
        done += len(batch)
        if chance.random() < 0.5:
            start = chance.randrange(done)
            assert await indexed(store, FIRST + start - 1) == counted(entries[start:done])
    assert await indexed(store, 0, FIRST + 499) == counted(entries[:500])
    gone = chance.randrange(1, 900)
    await store.commit(Change("s", expire_through=FIRST + gone - 1))
    await store.sweep(0)
    assert await indexed(store) == counted(entries[gone:])


@pytest.mark.parametrize("searched_every", [1, 10])
async def test_frequent_searches_leave_few_segments(store, searched_every):
    for number, entry in enumerate(talk(0, 150)):
        await store.commit(Change("s", [entry if number else replace(entry, text="1")]))
        if number % searched_every == 0:
            await store.index.matches("s", [], 0, entry.id)
    [(segments,)] = await store._database.rows("SELECT count(*) FROM segments")
    assert segments < 10


def as_released(path, entries):
    """A database of schema 2, with the index that its release wrote."""
    salt, lists = b"salt" * 4, defaultdict(bytes)
    for word, postings in counted(entries).items():
        digest = hashlib.blake2b(word.encode(), digest_size=6, salt=salt).digest()
        for posting in postings[::-1]:
            key = posting[0] // SHELF, int.from_bytes(digest, signed=True), posting[0] // BATCH
            lists[key] += struct.pack("<IHH", *posting)
    with closing(sqlite3.connect(path)) as db, db:
        for statement in (*MIGRATIONS[0], *MIGRATIONS[1], "PRAGMA user_version = 2"):
            db.execute(statement)
        insert(db, "s", "transcript", codec.ENTRY_COLUMNS, map(codec.entry_to_row, entries))
        db.execute("INSERT INTO indexed_chats VALUES (1, 's', ?, ?, 1, 1)", (salt, entries[-1].id))
        rows = [(*key[:2], struct.unpack_from("<I", data)[0], data) for key, data in lists.items()]
        db.executemany("INSERT INTO postings VALUES (1, ?, ?, ?, ?)", rows)


async def test_a_releases_index_serves_at_once_and_at_every_step(tmp_path, monkeypatch):
    monkeypatch.setattr(old_index, "STEP_ROWS", 300)
    entries, done = talk(0, 900), 600
    as_released(tmp_path / "db", entries[:done])
    store = await SqliteStore.open(tmp_path / "db", FakeClock())
    database = store._database
    assert await indexed(store) == counted(entries[:done])
    assert await database.rows("SELECT * FROM segments") == []
    while chore := await database.submit(lambda db: first_chore(db, [Task.REPACK_INDEX])):
        await database.submit(lambda db: chore.step(db, index.repack))
        await store.commit(Change("s", entries[done : done + 10]))
        done += 10
        assert await indexed(store) == counted(entries[:done])
    assert done > 660
    assert await database.rows("SELECT * FROM postings") == []
    await store.close()


async def test_forgetting_takes_a_releases_index_along(tmp_path, monkeypatch):
    monkeypatch.setattr(old_index, "STEP_ROWS", 300)
    as_released(tmp_path / "db", talk(0, 600))
    store = await SqliteStore.open(tmp_path / "db", FakeClock())
    await store.commit(Change("s", erase=True))
    for table in ("postings", "indexed_chats", "transcript", "chores", "imports"):
        assert await store._database.rows(f"SELECT * FROM {table}") == []
    await store.close()


async def test_a_word_may_fill_every_entry_of_a_shelf(store):
    def stored(db):
        Segment.of({n: {7: 20_000} for n in range(1, SHELF)}).insert(db, 1)
        return [*SegmentSearch(db, 1, [7], 0, SHELF).postings(7)]

    postings = [(n, 20_000, 20_000) for n in range(1, SHELF)]
    assert await store._database.submit(stored) == [(SHELF - 1, postings)]


async def test_a_common_words_newest_postings_are_those_that_are_read(store, monkeypatch):
    entries, chance, done = talk(1, 900), random.Random(1), 0
    while batch := entries[done : done + chance.choice([1, 2, 30, 200])]:
        await store.commit(Change("s", batch))
        await indexed(store, 10**5)
        done += len(batch)
    expected = counted(entries)[WORDS[0]]
    for most in range(1, 400, 7):
        monkeypatch.setattr(index, "MOST_POSTINGS", most)
        matches = await store.index.matches("s", WORDS[:1], 0, 10**6)
        assert matches.postings[WORDS[0]] == expected[:most]
