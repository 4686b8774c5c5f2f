"""The store, on either engine."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from runtime.context.view import Checkpoint, ViewRecord
from runtime.messages import Entry, Inbound, Outbound
from runtime.store import codec
from runtime.store.base import Change, Queued, StoredSession, StoreError
from runtime.store.engines.base import Connection, Engine
from runtime.store.engines.sqlite import Database
from runtime.store.sql.archive import SqlArchive
from runtime.store.sql.boxes import OutboxRows, count_crashes, put_in_inbox
from runtime.store.sql.chores import DELETIONS, ERASURES, STEP_ROWS, UPGRADES, in_steps, owe_scrub
from runtime.store.sql.index import SqlIndex
from runtime.store.sql.job_rows import expire_jobs
from runtime.store.sql.jobs import SqlJobs
from runtime.store.sql.ledger import SqlLedger
from runtime.store.sql.pairings import SqlPairings
from runtime.store.sql.past import expire_imports
from runtime.store.sql.rows import put
from runtime.store.sql.session import (
    apply,
    finish,
    load,
    read_checkpoints,
    read_entries,
    read_record,
)
from runtime.store.sql.staged import last_shown
from runtime.store.sql.upkeep import delete_where, do_chores, finish_deletions, read_after
from runtime.store.sql.vectors import SqlVectors
from runtime.system.clock import Clock

REDELIVERY = 2 * 86_400  # Telegram may send an update again for a day


class SqlStore:
    """The `Store`. It owns the `Engine`, which its parts share."""

    def __init__(self, database: Engine, clock: Clock) -> None:
        self.index = SqlIndex(database)
        self.vectors = SqlVectors(database)
        self.archive = SqlArchive(database, clock=clock)
        self.ledger = SqlLedger(database)
        self.pairings = SqlPairings(database)
        self._database = database
        self._outbox = OutboxRows(database, clock)
        self.jobs = SqlJobs(database, self._outbox, clock)

    async def accept(
        self, messages: Sequence[Inbound], outbound: Sequence[Outbound] = ()
    ) -> list[Inbound]:
        new: list[Inbound] = []

        def accept(db: Connection) -> Sequence[Outbound]:
            new[:] = [message for message in messages if put_in_inbox(db, message)]
            return outbound

        await self._outbox.write(accept)
        return new

    async def unfinished(self, *, keys: Sequence[str] | None = None) -> list[Inbound]:
        among = "" if keys is None else "AND key IN (SELECT value FROM json_each(?))"
        query = f"SELECT {codec.INBOX_COLUMNS} FROM inbox WHERE done = 0 {among} ORDER BY id"
        rows = await self._database.rows(query, *([] if keys is None else [codec.to_json(keys)]))
        return [codec.inbound_from_row(row) for row in rows]

    async def merge(self, message: Inbound, absorbed: Sequence[Inbound]) -> None:
        def merge(db: Connection) -> None:
            key, *row = codec.inbound_to_row(message)
            columns = codec.INBOX_COLUMNS.removeprefix("key, ")
            db.execute(
                f"UPDATE inbox SET ({columns}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE key = ?",
                (*row, key),
            )
            for other in absorbed:
                finish(db, other)

        await self._database.submit(merge)

    async def count_crashes(self, message: Inbound, crashes: int) -> None:
        await self._database.submit(lambda db: count_crashes(db, message, crashes))

    async def load(self, session_id: str, record: ViewRecord | None = None) -> StoredSession:
        return await read_after(
            self._database, ERASURES, session_id, lambda db: load(db, session_id, record)
        )

    async def outline(self, session_id: str) -> tuple[ViewRecord, int]:
        return await self._database.submit(
            lambda db: (read_record(db, session_id), last_shown(db, session_id))
        )

    async def entries(self, session_id: str, after: int, through: int) -> list[Entry]:
        where = "id > ? AND id <= ? ORDER BY id"
        return await self._database.submit(
            lambda db: read_entries(db, session_id, where, after, through)
        )

    async def checkpoints(self, session_id: str) -> list[Checkpoint]:
        return await self._database.submit(lambda db: read_checkpoints(db, session_id))

    async def departure(self, session_id: str, entry_id: int, types: Sequence[str]) -> float | None:
        rows = await self._database.rows(
            "SELECT at FROM events WHERE session_id = ?"
            " AND ? BETWEEN CAST(json_extract(data, '$.first_id') AS BIGINT)"
            " AND CAST(json_extract(data, '$.last_id') AS BIGINT)"
            " AND type IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT 1",
            session_id,
            entry_id,
            codec.to_json(types),
        )
        return rows[0][0] if rows else None

    async def commit(self, change: Change) -> None:
        def commit(db: Connection) -> Sequence[Outbound]:
            if done := change.done:
                for key in done.also_done:
                    finish(db, replace(done, key=key))
            return apply(db, change)

        await self._outbox.write(commit)
        if change.entries:
            self.vectors.announce(change.session_id)
        if change.erase:
            with suppress(StoreError):  # the change is stored, and must not be made again
                await self.finish_deleting(change.session_id)
            await self._database.scrub()

    def watch_outbox(self, watcher: Callable[[Queued], None]) -> None:
        self._outbox.watchers.append(watcher)

    async def unsent(self) -> list[Queued]:
        rows = await self._database.rows(
            f"SELECT id, at, pieces_sent, {codec.OUTBOX_COLUMNS} FROM outbox"
            " WHERE refused IS NULL ORDER BY id"
        )
        return [
            Queued(row_id, at, codec.outbound_from_row(row), sent)
            for row_id, at, sent, *row in rows
        ]

    async def mark_progress(self, outbox_id: int, pieces_sent: int) -> None:
        await self._database.rows(
            "UPDATE outbox SET pieces_sent = ? WHERE id = ?", pieces_sent, outbox_id
        )

    async def mark_sent(self, outbox_id: int) -> None:
        await self._database.rows("DELETE FROM outbox WHERE id = ?", outbox_id)

    async def mark_refused(self, outbox_id: int, reason: str) -> bool:
        def refuse(db: Connection) -> bool:
            db.execute("UPDATE outbox SET refused = ? WHERE id = ?", (reason, outbox_id))
            change = "UPDATE job_runs SET refused = ?, unsettled = 1 WHERE outbox_id = ?"
            return db.execute(change, (reason, outbox_id)).rowcount > 0

        return await self.jobs.change(refuse)

    async def marks(self, prefix: str) -> dict[str, str]:
        query = "SELECT name, value FROM marks WHERE substr(name, 1, ?) = ?"
        return dict(await self._database.rows(query, len(prefix), prefix))

    async def set_marks(self, marks: Mapping[str, str]) -> None:
        rows = list(marks.items())
        await self._database.submit(lambda db: put(db, "marks", "name", "value", rows))

    async def post_once(self, mark: str, value: str, outbound: Sequence[Outbound]) -> None:
        change = (
            "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE"
            " SET value = excluded.value WHERE marks.value != excluded.value"
        )
        await self._outbox.write(
            lambda db: outbound if db.execute(change, (mark, value)).rowcount else ()
        )

    async def older_than(self, cutoff: float) -> list[str]:
        rows = await self._database.rows(
            "SELECT session_id FROM sessions s WHERE"
            " (SELECT at FROM transcript WHERE session_id = s.session_id ORDER BY id LIMIT 1) < ?",
            cutoff,
        )
        return [session_id for (session_id,) in rows]

    async def first_since(self, session_id: str, cutoff: float) -> int | None:
        query = "SELECT id, at FROM transcript WHERE session_id = ? AND id > ? ORDER BY id LIMIT ?"
        after = 0
        while rows := await self._database.rows(query, session_id, after, 4 * STEP_ROWS):
            if recent := [int(entry_id) for entry_id, at in rows if at >= cutoff]:
                return recent[0]
            after = rows[-1][0]
        return None

    async def finish_deleting(self, session_id: str) -> None:
        await do_chores(self._database, DELETIONS, session_id)

    async def finish_chores(self) -> None:
        await finish_deletions(self._database)
        await do_chores(self._database, UPGRADES)

    async def damage(self) -> str:
        return await self._database.damage()

    async def sweep(self, cutoff: float) -> None:
        def expire_more(db: Connection, _: int) -> int | None:
            if is_going_on := expire_imports(db, cutoff) or expire_jobs(db, cutoff):
                owe_scrub(db)
            return 0 if is_going_on else None

        database = self._database
        await in_steps(database, expire_more)
        await delete_where(database, "events", "at < ?", cutoff)
        await delete_where(database, "outbox", "refused IS NOT NULL AND at < ?", cutoff)
        await delete_where(database, "inbox", "done != 0 AND at < ?", cutoff - REDELIVERY)
        await finish_deletions(database)

    async def writable(self) -> bool:
        try:
            await self._database.rows("UPDATE health SET checks = checks + 1")
        except StoreError:
            return False
        return True

    async def close(self) -> None:
        await self._database.close()


class SqliteStore(SqlStore):
    """The store in a SQLite file."""

    @classmethod
    async def open(cls, path: Path, clock: Clock, *, checked: bool | None = True) -> "SqliteStore":
        return cls(await Database.open(path, checked=checked), clock)
