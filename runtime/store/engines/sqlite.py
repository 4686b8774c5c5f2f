"""The default engine: one SQLite file."""

import asyncio
import fcntl
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.engines import sqlite_wipe
from runtime.store.engines.base import Connection, Engine, Operation
from runtime.store.lock import make_private
from runtime.store.migrations import APPLICATION_ID, MIGRATIONS, migrate
from runtime.system.files import atomic_write

log = logging.getLogger(__name__)
T = TypeVar("T")

BUSY_SECONDS = 10
OLDEST_SQLITE = (3, 35)  # for RETURNING, and ON CONFLICT without a target
LARGEST_REWRITE = 4_000_000  # bytes; every chat waits for a rewrite, so a larger file is wiped
LARGEST_CHECK = 20_000_000  # bytes; a larger file is read through only if the caller asks
_REST_AFTER_FAILURE = 20  # times as long as the scrub that failed
_SMALLEST_PAGE = 512
_ROOM_TO_RESUME = 1_000_000  # bytes
_REMEDY = "Restore it from a backup, or move it and its -wal and -shm files away to start empty."


def companions(path: Path) -> list[Path]:
    """The files that SQLite may keep beside a database."""
    return [Path(f"{path}-{suffix}") for suffix in ("wal", "shm", "journal")]


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StartError(
            f"Longthread needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this "
            f"Python has {sqlite3.sqlite_version}. Upgrade the system's SQLite library, or use a "
            "Python that brings its own, or the Docker image."
        )


def database_exists(path: Path) -> bool:
    """False only if no file shows that a database ever existed at this path."""
    # Look for the log first: another process may be creating the database, and makes the log last.
    left = [file for file in companions(path) if os.path.lexists(file)]
    try:
        path.lstat()
    except FileNotFoundError:
        if left:
            raise StartError(
                f"The database {path} is missing, but {left[0].name} is still there. "
                "Put the database back, restore a backup, or move the -wal and -shm files away "
                "to start empty."
            ) from None
        return False
    return True


def connect_existing(path: Path, *, check_same_thread: bool = True) -> sqlite3.Connection:
    # SQLite would take such a file for a new database, and delete the log beside it.
    if (size := path.stat().st_size) < _SMALLEST_PAGE and path.is_file():
        raise sqlite3.DatabaseError(f"it has only {size} bytes")
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(
        address,
        uri=True,
        isolation_level=None,
        timeout=BUSY_SECONDS,
        check_same_thread=check_same_thread,
    )


def check(db: sqlite3.Connection, name: Path, *, thorough: bool = False) -> None:
    """Raises `DatabaseError` for damage. A thorough check compares the indexes too."""
    (verdict,) = db.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    _check_owner(db, name)


def _check_owner(db: sqlite3.Connection, name: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise StartError(f"{name} is another program's database. Choose another data_dir.")


def _is_current(db: sqlite3.Connection) -> bool:
    return db.execute("PRAGMA user_version").fetchall() == [(len(MIGRATIONS),)]


def _prepare(db: sqlite3.Connection, name: Path, *, read_only: bool = False) -> None:
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA secure_delete = ON")  # /forget must leave nothing in free pages
    if not _is_current(db):  # only then is the write lock needed
        db.execute("BEGIN IMMEDIATE")
        migrate(db, str(name))
        db.execute("COMMIT")
    db.execute("PRAGMA query_only = ON" if read_only else "PRAGMA journal_mode = WAL")


def _create(path: Path) -> None:
    """A new database appears whole, so an empty file is always damage, never a cut-off start."""
    draft = Path(f"{path}.new")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        folder = os.open(path.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        fcntl.flock(folder, fcntl.LOCK_EX)
        if database_exists(path):  # another process was first
            return
        for leftover in companions(draft):
            leftover.unlink(missing_ok=True)
        # SQLite gives its other files the draft's private mode.
        with (
            atomic_write(path, draft=draft),
            closing(sqlite3.connect(draft, isolation_level=None)) as db,
        ):
            _prepare(db, path)
        os.fsync(folder)


def _connect(path: Path, checked: bool | None, read_only: bool) -> sqlite3.Connection:
    check_sqlite_version()
    try:
        if not database_exists(path):
            _create(path)
        with ExitStack() as on_failure:
            db = on_failure.enter_context(closing(connect_existing(path)))
            if checked is None or not (checked or _is_current(db)):  # the latter: to be migrated
                checked = path.stat().st_size <= LARGEST_CHECK
            if checked:
                check(db, path)
            else:
                _check_owner(db, path)
                db.execute("PRAGMA cell_size_check = ON")  # check each page as it is read
            _prepare(db, path, read_only=read_only)
            make_private(path, *companions(path))
            on_failure.pop_all()
    except (OSError, sqlite3.OperationalError) as error:
        raise StartError(f"Cannot open the database {path}: {error}.") from None
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # the latter: a garbled schema
        raise StartError(f"The database {path} is damaged ({error}). {_REMEDY}") from None
    return db


class Database(Engine):
    """The `Engine` on a SQLite file."""

    def __init__(
        self, thread: ThreadPoolExecutor, db: sqlite3.Connection, *, read_only: bool = False
    ) -> None:
        super().__init__(thread)
        self._scrubbed = 0  # the number of the last one that succeeded
        self._scrubbing = asyncio.Lock()
        self._next_scrub = 0.0  # not before this monotonic time
        self._begin = "BEGIN" if read_only else "BEGIN IMMEDIATE"
        self._db = db
        self._disk_failed = False
        self._log_holds_deleted = False

    @classmethod
    async def open(
        cls, path: Path, *, checked: bool | None = True, read_only: bool = False
    ) -> "Database":
        """`checked` reads the whole file, and None does so if it is small.

        Otherwise damage fails only the operations that meet it, and `damage` looks for the rest.
        With `read_only` the write lock is neither taken nor waited for, except to migrate.
        """
        thread = ThreadPoolExecutor(1, "store")
        try:
            db = await asyncio.wrap_future(thread.submit(_connect, path, checked, read_only))
            return cls(thread, db, read_only=read_only)
        except BaseException:
            thread.shutdown()
            raise

    async def damage(self) -> str:
        """What is wrong with the file, or "". It reads all of it, beside the other operations."""
        path = await self._on_thread(self._path)
        try:
            db = connect_existing(path, check_same_thread=False)
        except (OSError, sqlite3.DatabaseError) as error:
            return str(error)

        def read_through() -> str:
            with closing(db):
                try:
                    check(db, path)
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    return str(error)
            return ""

        try:
            async with self._scrubbing:  # a scrub would fail beside this reader
                return await asyncio.to_thread(read_through)
        finally:
            with suppress(sqlite3.ProgrammingError):  # it has ended
                db.interrupt()

    async def scrub(self) -> None:
        if await self._on_thread(self._is_small):
            await self.scrub_fully(self.scrubs)
        else:
            await self._on_thread(self._empty_log)

    async def scrub_fully(self, scrubs_before: int) -> bool:
        """Remove the copies of deleted rows that `secure_delete` misses, unless a reader has them.

        Some lie in pages that SQLite has rearranged, and the others in the write-ahead log. One
        scrub serves all callers that are waiting.
        """
        async with self._scrubbing:
            if self._scrubbed <= scrubs_before and time.monotonic() >= self._next_scrub:
                self.scrubs += 1
                began = time.monotonic()
                if await self._scrub():
                    self._scrubbed = self.scrubs
                elif not self._log_holds_deleted:  # it was no reader, so it may fail again
                    ended = time.monotonic()
                    self._next_scrub = ended + _REST_AFTER_FAILURE * (ended - began)
            return self._scrubbed > scrubs_before

    async def _scrub(self) -> bool:
        try:
            await self._on_thread(self._empty_log)
            if self._log_holds_deleted:
                return False
            if await self._on_thread(self._is_to_be_wiped):
                return await self._wipe()
            await self._on_thread(lambda: self._db.execute("VACUUM").close())
            await self._on_thread(self._empty_log)
        except (OSError, sqlite3.DatabaseError) as error:  # such as no room for the copy
            log.warning("Deleted text could not be removed from the disk: %s", error)
            return False
        return not self._log_holds_deleted

    def _is_small(self) -> bool:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with suppress(sqlite3.OperationalError):
            return bool(self._db.execute(size).fetchone()[0] <= LARGEST_REWRITE)
        return False

    def _is_to_be_wiped(self) -> bool:
        """`auto_vacuum`, which only another program turns on, adds pages of another kind."""
        query = "SELECT * FROM pragma_page_count, pragma_auto_vacuum"
        pages, auto_vacuum = self._db.execute(query).fetchone()
        return pages < sqlite_wipe.MOST_PAGES and not auto_vacuum and not self._is_small()

    async def _wipe(self) -> bool:
        wiper = await asyncio.to_thread(sqlite_wipe.Wiper, await self._on_thread(self._path))
        try:
            # A stage that runs on the connection's thread holds back the operations.
            return (
                await asyncio.to_thread(wiper.advance)
                and await self._on_thread(wiper.advance)
                and await asyncio.to_thread(wiper.advance)
                and await self._on_thread(wiper.advance)
            )
        finally:
            wiper.close()

    def _path(self) -> Path:
        query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
        return Path(os.fsdecode(self._db.execute(query).fetchone()[0]))

    async def _on_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    def _empty_log(self) -> None:
        self._log_holds_deleted = True
        self._db.execute("PRAGMA busy_timeout = 0")
        with suppress(sqlite3.OperationalError):
            busy, *_ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._log_holds_deleted = bool(busy)
        self._db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def last_ids(self, db: Connection) -> dict[str, int]:
        return dict(db.execute("SELECT name, seq FROM sqlite_sequence"))

    def continue_ids(self, db: Connection, last_ids: Mapping[str, int]) -> None:
        query = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
        for (table,) in db.execute(query).fetchall():
            last = max(last_ids.get(table, 0), self.last_ids(db).get(table, 0))
            db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
            db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))

    def _disconnect(self) -> None:
        self._db.close()

    def _failure(self, error: Exception) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        self._disk_failed |= code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
            return StoreError(f"The database failed: {error}")
        return error

    def _transact(self, operations: list[Operation[Any]]) -> list[Any]:
        db, changes = self._db, self._db.total_changes
        with db:
            db.execute(self._begin)
            results = [operation(db) for operation in operations]
            if resuming := self._disk_failed and db.total_changes > changes:
                # A full disk still takes a write as small as the health check's, in the space
                # that the failed write left. So the next write succeeds only if there is real room.
                db.execute(f"CREATE TABLE room AS SELECT zeroblob({_ROOM_TO_RESUME})")
                db.execute("DROP TABLE room")
        if resuming:
            self._disk_failed = False
        if self._log_holds_deleted:
            self._empty_log()
        return results
