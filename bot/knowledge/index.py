"""The index of the knowledge folders: a SQLite file of its own, which can always be rebuilt.

Every method blocks, and opens its own connection, so any thread or process may call it.
"""

import logging
import os
import sqlite3
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from bot.knowledge.folders import printable
from bot.knowledge.passages import Passage, passages_of
from bot.knowledge.reading import Reading, Record
from runtime.search.terms import terms
from runtime.search.vectors import Vector
from runtime.store.engines.sqlite import companions
from runtime.system.masking import mask

log = logging.getLogger(__name__)

FILE_NAME = "knowledge.db"
FORMAT = 1  # raise it when the same file would give other passages, terms or vectors
BUSY_SECONDS = 5
CACHED_WORDS = 20_000
SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as "ollama"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    id INTEGER PRIMARY KEY,
    folder BLOB NOT NULL, -- bytes, since a path need not be UTF-8
    name BLOB NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    problem TEXT NOT NULL,
    retry_at REAL,
    UNIQUE (folder, name)
);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    position INTEGER NOT NULL,
    place TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (file, position);
-- The terms are ours, so the tokenizer has only to split at spaces.
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    terms, file UNINDEXED, tokenize = "ascii tokenchars '*'"
);
CREATE TABLE IF NOT EXISTS vectors (
    passage INTEGER PRIMARY KEY, file INTEGER NOT NULL, signs BLOB NOT NULL, numbers BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS signs_by_file ON vectors (file, signs);
-- The model that the vectors are from, and the last passage that it has been given.
CREATE TABLE IF NOT EXISTS embedded (
    id INTEGER PRIMARY KEY, model TEXT NOT NULL, through INTEGER NOT NULL
);
INSERT OR IGNORE INTO embedded VALUES (1, '', 0);
CREATE TRIGGER IF NOT EXISTS file_deleted AFTER DELETE ON files BEGIN
    DELETE FROM passages WHERE file = old.id;
END;
CREATE TRIGGER IF NOT EXISTS passage_deleted AFTER DELETE ON passages BEGIN
    DELETE FROM words WHERE rowid = old.id;
    DELETE FROM vectors WHERE passage = old.id;
END;
"""
_SAMPLE = "Running INV-20931 children's Häuser, книги, 東京都の, ภาษาไทย, किताबें, הספרים"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class IndexUnavailable(Exception):
    """The index cannot be used now, as on a full disk. The text is for the log."""


class IndexBusy(IndexUnavailable):
    """Another process is writing to it."""


class IndexDiscarded(IndexUnavailable):
    """It was damaged or outdated, and starts again from nothing."""


@cache
def _version() -> int:
    """Follows the schema and the terms by itself, and so also a new release of the stemmers."""
    return zlib.crc32(repr((FORMAT, _SCHEMA, terms(_SAMPLE))).encode()) >> 1


def title_of(name: str, place: str) -> str:
    """A passage is also found by its file's name and its headings, but not by `.pdf`."""
    return f"{printable(name.removesuffix(Path(name).suffix))} {place}".strip()


class KnowledgeIndex:
    """Stores files' passages, terms and vectors. `ranking.py` has the queries that search them."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / FILE_NAME
        self.closing = threading.Event()  # ends a long write early, at a shutdown

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Raises `IndexUnavailable`."""
        try:
            with closing(self._connect()) as db, db:
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield db
        except OSError as error:
            raise IndexUnavailable(f"{self.path}: {error.strerror}") from None
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in _DAMAGE or str(error).startswith(("no such table", "vtable constructor")):
                log.warning("Rebuilding %s: %s", self.path, error)
                self.discard()
                raise IndexDiscarded(str(error)) from None
            unavailable = IndexBusy if code == sqlite3.SQLITE_BUSY else IndexUnavailable
            raise unavailable(f"{self.path}: {error}") from None

    def _connect(self) -> sqlite3.Connection:
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        db = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)
        try:
            db.execute("PRAGMA synchronous = NORMAL")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if not version:
                db.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {_SCHEMA}"
                    f"PRAGMA user_version = {_version()}; COMMIT"
                )
            elif version != _version():
                raise sqlite3.DatabaseError("another version of Longthread made it")
        except BaseException:
            db.close()
            raise
        return db

    def discard(self) -> None:
        for path in (*companions(self.path), self.path):
            path.unlink(missing_ok=True)

    def records(self, folder: str) -> dict[str, Record]:
        with self.transaction() as db:
            return _records(db, folder)

    def peek(self, folder: str) -> dict[str, Record]:
        """Like `records`, but it neither makes nor repairs the index."""
        address = f"{self.path.as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
            if db.execute("PRAGMA user_version").fetchone() == (_version(),):
                return _records(db, folder)
        return {}

    def folders(self) -> list[str]:
        with self.transaction() as db:
            return [
                os.fsdecode(path) for (path,) in db.execute("SELECT DISTINCT folder FROM files")
            ]

    def remove(self, folder: str, names: Iterable[str]) -> None:
        keys = ((os.fsencode(folder), os.fsencode(name)) for name in names)
        with self.transaction(writing=True) as db:
            db.executemany("DELETE FROM files WHERE folder = ? AND name = ?", keys)

    def store(self, readings: Sequence[Reading], secrets: Sequence[str]) -> None:
        # Words recur, and stemming holds the interpreter lock, which the chats need.
        terms_of = lru_cache(CACHED_WORDS)(terms)
        with self.transaction(writing=True) as db:
            for reading in readings:
                source = reading.source
                [(file,)] = db.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                    " stamp = excluded.stamp, digest = excluded.digest,"
                    " problem = excluded.problem, retry_at = excluded.retry_at RETURNING id",
                    (os.fsencode(source.folder), os.fsencode(source.name), *reading.record),
                )
                if reading.text is not None:
                    passages = _masked(passages_of(reading.text, source.name), secrets)
                    self._store_passages(db, file, source.name, passages, terms_of)

    def _store_passages(
        self,
        db: sqlite3.Connection,
        file: int,
        name: str,
        passages: Iterable[Passage],
        terms_of: Callable[[str], list[str]],
    ) -> None:
        """A passage that an edit has left alone keeps its row, and so its terms and its vector."""
        stored = defaultdict[tuple[str, str], list[int]](list)
        query = "SELECT id, place, text FROM passages WHERE file = ?"
        for row, place, text in db.execute(query, (file,)):
            stored[place, text].append(row)
        for position, (place, text) in enumerate(passages):
            if self.closing.is_set():
                raise IndexUnavailable("Longthread is stopping")
            if same := stored.get((place, text)):
                db.execute("UPDATE passages SET position = ? WHERE id = ?", (position, same.pop()))
                continue
            values = file, position, place, text
            row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
            words = f"{title_of(name, place)} {text}".split()
            found = " ".join(chain.from_iterable(map(terms_of, words)))
            db.execute(
                "INSERT INTO words (rowid, terms, file) VALUES (?, ?, ?)", (row, found, file)
            )
        gone = ((row,) for rows in stored.values() for row in rows)
        db.executemany("DELETE FROM passages WHERE id = ?", gone)

    def unembedded(self, model: str, most: int) -> dict[int, str]:
        """The next passages that this model has not seen. Another model's vectors are deleted."""
        with self.transaction() as db:
            stored, through = db.execute("SELECT model, through FROM embedded").fetchone()
            rows = db.execute(
                "SELECT p.id, name, place, text FROM passages p JOIN files f ON f.id = file"
                " WHERE p.id > ? ORDER BY p.id LIMIT ?",
                (through if stored == model else 0, most),
            ).fetchall()
        if stored != model:
            with self.transaction(writing=True) as db:
                db.execute("DELETE FROM vectors")
                db.execute("UPDATE embedded SET model = ?, through = 0", (model,))
        return {
            row: f"{title_of(os.fsdecode(name), place)}\n{text}" for row, name, place, text in rows
        }

    def lacks_vectors(self, model: str) -> bool:
        with self.transaction() as db:
            query = "SELECT 1 FROM embedded e, passages p WHERE p.id > iif(model = ?, through, 0)"
            return db.execute(query, (model,)).fetchone() is not None

    def store_vectors(self, model: str, vectors: dict[int, Vector | None]) -> None:
        """For what `unembedded` gave. None stands for a passage that the model refused."""
        with self.transaction(writing=True) as db:
            advance = "UPDATE embedded SET through = max(through, ?) WHERE model = ?"
            if db.execute(advance, (max(vectors), model)).rowcount:
                db.executemany(
                    "REPLACE INTO vectors SELECT id, file, ?, ? FROM passages WHERE id = ?",
                    [(v.signs, v.values, row) for row, v in vectors.items() if v],
                )


def _masked(passages: Iterable[Passage], secrets: Sequence[str]) -> Iterator[Passage]:
    for passage in passages:
        yield Passage(*(mask(part, secrets, shortest=SHORTEST_SECRET) for part in passage))


def _records(db: sqlite3.Connection, folder: str) -> dict[str, Record]:
    query = "SELECT name, stamp, digest, problem, retry_at FROM files WHERE folder = ?"
    rows = db.execute(query, (os.fsencode(folder),))
    return {os.fsdecode(name): Record(*rest) for name, *rest in rows}
