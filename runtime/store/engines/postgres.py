"""The engine on a PostgreSQL server, which several daemons may share.

A daemon leads while its one connection holds an advisory lock, so a daemon that has lost the lock
cannot write. An engine never reconnects: a commit that was cut off may or may not have happened,
so its owner must drop all that it has cached, and open another.
"""

import asyncio
import os
import socket
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import errors

from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.engines.base import Connection, Engine, Operation
from runtime.store.engines.postgres_connect import SILENCE, connect, name_of, reason_of
from runtime.store.engines.postgres_dialect import PostgresConnection
from runtime.store.engines.postgres_schema import migrate, version_of
from runtime.store.migrations import APPLICATION_ID, missing_steps
from runtime.system.tasks import cancel

HEARTBEAT = 0.5  # seconds
FRESH = 1.5  # seconds for which the server's last answer shows that the locks are still held
ASK_EVERY = 0.2  # seconds between two tries for a lock
UNANSWERED = 20  # seconds; for a hung server or proxy, whose TCP still answers

_KEY = "hashtext(concat(current_schema(), ' ', {name}))"
_LOCK = f"{APPLICATION_ID}, {_KEY}"
_NAMED = "CAST(? AS text)"
_HOLDER = (
    "pg_locks l LEFT JOIN pg_stat_activity a USING (pid) WHERE locktype = 'advisory' AND granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    f" AND classid = {APPLICATION_ID} AND objid = CAST({_KEY.format(name=_NAMED)} AS oid)"
)
# The server's own timeouts do not cover a client that freezes in the middle of a pipeline.
_END_FROZEN_HOLDER = (
    f"SELECT pg_terminate_backend(pid) FROM {_HOLDER} AND usename = current_user"
    " AND state = 'active' AND wait_event_type = 'Client'"
    f" AND state_change < now() - interval '{SILENCE} s'"
)
# Like SQLite's BEGIN IMMEDIATE, it makes a command and the daemon take turns.
_BEGIN = f"BEGIN; SELECT pg_advisory_xact_lock({_LOCK.format(name=repr('writer'))})"
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_NUMBERED = (
    "SELECT table_name, column_name, pg_get_serial_sequence(quote_ident(table_name), column_name)"
    " FROM information_schema.columns WHERE table_schema = current_schema()"
    " AND is_identity = 'YES'"
)
_FAILURES = (
    *(psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError),
    *(errors.InsufficientPrivilege, errors.UndefinedTable),
)


class Postgres(Engine):
    """The `Engine` on PostgreSQL."""

    def __init__(
        self,
        thread: ThreadPoolExecutor,
        server: psycopg.Connection[Any],
        name: str,
        *,
        read_only: bool = False,
    ) -> None:
        super().__init__(thread)
        self.name = name
        self.lost = asyncio.Event()
        self._server = server
        self._db = PostgresConnection(server)
        self._begin = (_BEGIN_READING if read_only else _BEGIN).encode()
        self._is_migrating = False  # which may take long
        self._heartbeat: asyncio.Task[None] | None = None

    @classmethod
    async def connect(cls, url: str, *, read_only: bool = False) -> "Postgres":
        """Raises `StartError`. Call `migrate` before any operation."""
        thread = ThreadPoolExecutor(1, "store")
        try:
            server = await asyncio.wrap_future(thread.submit(connect, url))
        except BaseException:
            thread.shutdown(wait=False)
            raise
        return cls(thread, server, name_of(url), read_only=read_only)

    async def version(self) -> int:
        """The schema's, or 0 if there is none yet. Raises `StartError` if it is too new."""
        version: int = await self._alone(lambda _: version_of(self._server))
        missing_steps(version, self.name)
        return version

    async def migrate(self) -> None:
        """Raises `StartError`."""

        def apply(_: Connection) -> None:
            try:
                self._server.execute(_BEGIN.encode())
                migrate(self._server, self.name)
                self._server.commit()
            except psycopg.Error as error:
                message = f"Cannot make Longthread's tables in {self.name}: {reason_of(error)}."
                raise StartError(message) from None

        if missing_steps(await self.version(), self.name):
            self._is_migrating = True
            try:
                await self._alone(apply)
            finally:
                self._is_migrating = False

    async def try_lock(self, name: str) -> bool:
        """Take the named lock if it is free. It is held until the connection ends."""
        query = f"SELECT pg_try_advisory_lock({_LOCK.format(name=_NAMED)})"
        return bool(await self._alone(lambda db: db.execute(query, (name,)).fetchone()[0]))

    async def lock(self, name: str) -> None:
        """Raises `StartError` unless the lock is free, or is this connection's already."""
        if not await self.try_lock(name):
            raise StartError(
                f"Another Longthread ({name}) is already using {self.name}. Stop it first."
            )

    async def wait_for_lock(self, name: str) -> None:
        """It keeps asking: a request that waited in the server would hold back vacuuming."""
        while not await self.try_lock(name):
            await self._alone(lambda db: db.execute(_END_FROZEN_HOLDER, (name,)))
            await asyncio.sleep(ASK_EVERY)

    async def is_locked(self, name: str) -> bool:
        query = f"SELECT 1 FROM {_HOLDER}"
        return bool(await self._alone(lambda db: db.execute(query, (name,)).fetchall()))

    async def hold_while_alive(self) -> None:
        """Have the server free the locks if this process freezes, which TCP would not show."""
        await self._alone(lambda db: db.execute(f"SET idle_session_timeout = '{SILENCE}s'"))
        self._heartbeat = self._heartbeat or asyncio.create_task(self._beat())

    async def allow_long_transactions(self) -> None:
        """For a copy, whose transaction waits on another database."""
        await self._alone(lambda db: db.execute("SET idle_in_transaction_session_timeout = 0"))

    async def is_connected(self) -> bool:
        """Whether the locks are still held. After a pause, it asks the server."""
        for _ in range(2):  # the first answer may be one that had waited for the process to thaw
            if self._is_stale(FRESH):
                await self._ping()
        return not self.is_lost

    async def damage(self) -> str:
        return ""  # the server checks its own files

    async def scrub(self) -> None:
        """No client can reach the server's copies: dead rows, its log, replicas and archives."""

    async def scrub_fully(self, scrubs_before: int) -> bool:
        return True

    def last_ids(self, db: Connection) -> dict[str, int]:
        return {
            table: db.execute(f"SELECT last_value FROM {sequence}").fetchone()[0]
            for table, _, sequence in db.execute(_NUMBERED).fetchall()
        }

    def continue_ids(self, db: Connection, last_ids: Mapping[str, int]) -> None:
        for table, column, sequence in db.execute(_NUMBERED).fetchall():
            change = f"SELECT setval(?, greatest(max({column}), ?, 1)) FROM {table}"
            db.execute(change, (sequence, last_ids.get(table, 0)))

    async def close(self) -> None:
        if self._heartbeat:
            while self._flusher:  # the heartbeat ends this wait if the server is silent
                await self._flusher
            await cancel(self._heartbeat)
            if self._is_stale(FRESH):
                self._hang_up()
        await super().close()

    async def _beat(self) -> None:
        while not self.is_lost:
            await asyncio.sleep(HEARTBEAT)
            if self._is_stale(HEARTBEAT / 2):
                ping = asyncio.create_task(self._ping())
                try:
                    while not (await asyncio.wait([ping], timeout=HEARTBEAT))[0]:
                        if self._is_stale(UNANSWERED) and not self._is_migrating:
                            self._hang_up()
                finally:
                    await cancel(ping)

    def _is_stale(self, seconds: float) -> bool:
        return not self.is_lost and self._db.silence > seconds

    async def _ping(self) -> None:
        def ask(db: Connection) -> None:
            if self._is_stale(HEARTBEAT / 2):  # or one that was ahead in the queue has asked
                db.execute("SELECT 1")

        with suppress(StoreError):
            await self._alone(ask)

    async def _outcomes(self, operations: list[Operation[Any]]) -> list[Any]:
        outcomes: list[Any] = await self._alone(lambda _: self._run(operations))
        # A process that froze after its commit must not act on it: the next leader has done so.
        if self._heartbeat and not await self.is_connected():
            return [StoreError("The connection to the database was lost")] * len(operations)
        return outcomes

    async def _alone(self, work: Operation[Any]) -> Any:
        """Run it on the connection's thread, outside the queue and its transactions."""
        try:
            return await asyncio.wrap_future(self._thread.submit(work, self._db))
        except psycopg.Error as error:
            raise self._failure(error) from None
        finally:
            if self._server.closed:
                self.is_lost = True
                self.lost.set()

    def _hang_up(self) -> None:
        """Fail whatever the connection's thread is waiting for."""
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(self._server.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    def _transact(self, operations: list[Operation[Any]]) -> list[Any]:
        try:
            self._server.execute(self._begin, prepare=False)
            results = [operation(self._db) for operation in operations]
        except BaseException:
            with suppress(psycopg.Error):
                self._server.rollback()
            raise
        self._server.commit()
        return results

    def _failure(self, error: Exception) -> Exception:
        is_too_large = isinstance(error, errors.ProgramLimitExceeded)  # and would be so again
        if isinstance(error, _FAILURES) and not is_too_large:
            return StoreError(f"The database failed: {reason_of(error)}")
        return error

    def _disconnect(self) -> None:
        self._server.close()
