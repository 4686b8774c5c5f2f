"""Writing and reading many rows, of any table."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

from runtime.store.engines.base import Connection, Cursor

Row = tuple[Any, ...]
ALL = 2**62  # above every id; as a LIMIT, for SQLite's OFFSET, since PostgreSQL refuses -1


def insert(
    db: Connection, session_id: str, table: str, columns: str, rows: Iterable[Sequence[object]]
) -> None:
    places = "?" + ", ?" * columns.count(",")
    db.executemany(
        f"INSERT INTO {table} (session_id, {columns}) VALUES (?, {places})",
        [(session_id, *row) for row in rows],
    )


def put(db: Connection, table: str, key: str, column: str, rows: Iterable[Row]) -> None:
    """Add or replace rows of a table that has just a key and one more column."""
    db.executemany(
        f"INSERT INTO {table} VALUES (?, ?)"
        f" ON CONFLICT ({key}) DO UPDATE SET {column} = excluded.{column}",
        rows,
    )


def first_rows(rows: Cursor, most: int, size: Callable[[Row], int]) -> list[Row]:
    """The first rows, until their sizes add up to `most`. The other rows are never read."""
    page, total = [], 0
    with closing(rows):
        for row in rows:
            page.append(row)
            total += size(row)
            if total >= most:
                break
    return page
