"""One SQLite connection on its own thread, with concurrent operations sharing a commit."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.migrations import migrate

T = TypeVar("T")
Operation = Callable[[sqlite3.Connection], T]


def _connect(path: Path) -> sqlite3.Connection:
    try:
        path.touch(mode=0o600)  # SQLite gives its other files the same mode
        with ExitStack() as on_failure:
            db = sqlite3.connect(path, isolation_level=None, timeout=10)
            on_failure.callback(db.close)
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = ON")  # /forget must leave nothing in free pages
            db.execute("BEGIN IMMEDIATE")
            migrate(db, str(path))
            db.execute("COMMIT")
            db.execute("PRAGMA journal_mode = WAL")
            on_failure.pop_all()
    except (OSError, sqlite3.OperationalError) as error:
        raise StartError(f"Cannot open the database {path}: {error}.") from None
    except sqlite3.DatabaseError as error:
        raise StartError(
            f"The database {path} is damaged ({error}). "
            "Restore it from a backup, or move it away to start empty."
        ) from None
    return db


class Database:
    """While one batch is being flushed to disk the next gathers, so many chats cost one fsync."""

    def __init__(self, thread: ThreadPoolExecutor, db: sqlite3.Connection) -> None:
        self._thread = thread
        self._db = db
        self._gathered: list[tuple[Operation[Any], asyncio.Future[Any]]] = []
        self._flusher: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, path: Path) -> "Database":
        thread = ThreadPoolExecutor(1, "store")
        try:
            return cls(thread, await asyncio.wrap_future(thread.submit(_connect, path)))
        except BaseException:
            thread.shutdown()
            raise

    def submit(self, operation: Operation[T]) -> "asyncio.Future[T]":
        """Queue an operation. Cancelling the future does not take it back."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._gathered.append((operation, future))
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return future

    async def scrub(self) -> None:
        """Empty the write-ahead log, which still holds what was deleted."""
        with suppress(sqlite3.OperationalError):  # the next checkpoint overwrites it anyway
            statement = "PRAGMA wal_checkpoint(TRUNCATE)"
            work = self._thread.submit(lambda: self._db.execute(statement).fetchall())
            await asyncio.wrap_future(work)

    async def close(self) -> None:
        while self._flusher:
            await self._flusher
        await asyncio.wrap_future(self._thread.submit(self._db.close))
        self._thread.shutdown()

    async def _flush(self) -> None:
        while self._gathered:
            batch, self._gathered = self._gathered, []
            work = self._thread.submit(self._run, [operation for operation, _ in batch])
            for (_, future), outcome in zip(batch, await asyncio.wrap_future(work), strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        self._flusher = None

    def _run(self, operations: list[Operation[Any]]) -> list[Any]:
        """Each operation's result or exception. One that fails does not fail the others."""
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                return [operation(self._db) for operation in operations]
        except Exception as error:
            if len(operations) > 1:
                return [self._run([operation])[0] for operation in operations]
            # The other errors are faults of ours, which trying again cannot mend.
            if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
                return [StoreError(f"The database failed: {error}")]
            return [error]
