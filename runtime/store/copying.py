"""Copying every row from one engine to another, whole or not at all."""

import asyncio
import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from runtime.errors import StartError
from runtime.store.engines.base import Connection, Engine
from runtime.store.engines.sqlite import Database
from runtime.store.migrations import migrate
from runtime.store.sql.rows import Row

PAGE_BYTES = 4_000_000  # aimed at, by the size of the last page's rows
PAGE_ROWS = 2000
_NO_DATA = ("health", "sqlite_sequence")

Progress = Callable[[int, int], None]  # the steps that are done, and all steps


@dataclass(frozen=True, slots=True)
class _Table:
    name: str
    columns: Sequence[str]
    key: Sequence[str]

    def count(self, db: Connection) -> int:
        return int(db.execute(f"SELECT count(*) FROM {self.name}").fetchone()[0])

    def pages(self, db: Connection) -> Iterator[list[Row]]:
        key, size = ", ".join(self.key), 8
        select, after = f"SELECT {', '.join(self.columns)} FROM {self.name}", list[Any]()
        while True:
            where = f"WHERE ({key}) > ({_places(self.key)})" if after else ""
            rows = db.execute(f"{select} {where} ORDER BY {key} LIMIT ?", (*after, size)).fetchall()
            if not rows:
                return
            yield rows
            after = [rows[-1][self.columns.index(column)] for column in self.key]
            held = sum(len(v) for row in rows for v in row if isinstance(v, str | bytes))
            size = min(PAGE_ROWS, 2 * size, 1 + PAGE_BYTES * len(rows) // (1 + held))

    def insert(self, db: Connection, rows: Sequence[Row]) -> None:
        columns = ", ".join(self.columns)
        try:
            db.executemany(
                f"INSERT INTO {self.name} ({columns}) VALUES ({_places(self.columns)})", rows
            )
        except Exception as error:
            reason = str(error).partition("\n")[0]  # the rest may quote a row
            message = f"Cannot write {self.name} to the target: {reason}. Nothing was copied."
            raise StartError(message) from None


async def copy_store(source: Engine, target: Engine, progress: Progress) -> int:
    """Returns the number of rows. Raises `StartError` or `StoreError`, and then copies nothing.

    One of the two is on PostgreSQL. Each takes part with one transaction, so the copy is of one
    moment, and it is read back and compared before it is committed.
    """
    loop, stopped = asyncio.get_running_loop(), threading.Event()

    def report(done: int, steps: int) -> None:
        if stopped.is_set():
            raise StartError("The copy was interrupted.")
        progress(done, steps)

    def copy(reading: Connection, writing: Connection) -> int:
        rows = _copy(reading, writing, report)
        target.continue_ids(writing, source.last_ids(reading))
        return rows

    def wait_for(engine: Engine, operation: Callable[[Connection], int]) -> int:
        async def submit() -> int:
            return await engine.submit(operation)

        return asyncio.run_coroutine_threadsafe(submit(), loop).result()

    # The work is done on the inner engine's thread, since a SQLite connection is bound to its own.
    if isinstance(source, Database):
        work = target.submit(lambda into: wait_for(source, lambda db: copy(db, into)))
    else:
        work = source.submit(lambda db: wait_for(target, lambda into: copy(db, into)))
    try:
        return await asyncio.shield(work)
    finally:
        stopped.set()
        await asyncio.gather(work, return_exceptions=True)


def _copy(source: Connection, target: Connection, progress: Progress) -> int:
    tables = _tables()
    if used := [table.name for table in tables if next(table.pages(target), None)]:
        raise StartError(
            f"The target is not empty: it has rows in {', '.join(used)}. Nothing was copied. "
            "Create a new database, or move the SQLite file away."
        )
    total, done = sum(table.count(source) for table in tables), 0
    for table in tables:
        difference = 0
        for page in table.pages(source):
            table.insert(target, page)
            difference += _digest(page)
            progress(done := done + len(page), 2 * total)
        for page in table.pages(target):
            difference -= _digest(page)
            progress(done := done + len(page), 2 * total)
        if difference:
            raise StartError(f"The copy of {table.name} differs, so nothing was copied.")
    return total


def _tables() -> list[_Table]:
    """As the schema's steps make them, so that no list here can miss one."""
    with closing(sqlite3.connect(":memory:")) as db:
        migrate(db, "an empty database")

        def columns(table: str, which: str) -> list[str]:
            query = f"SELECT name FROM pragma_table_info(?) {which}"
            return [name for (name,) in db.execute(query, (table,))]

        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return [
            _Table(name, columns(name, "ORDER BY cid"), columns(name, "WHERE pk ORDER BY pk"))
            for (name,) in names
            if name not in _NO_DATA
        ]


def _digest(rows: Iterable[Row]) -> int:
    """A sum, so that neither the order of the rows nor the size of the pages matters."""
    return sum(int.from_bytes(hashlib.sha256(repr(row).encode()).digest()) for row in rows)


def _places(columns: Sequence[str]) -> str:
    return ", ".join("?" * len(columns))
