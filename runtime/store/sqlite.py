"""The store on SQLite."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from runtime.clock import Clock
from runtime.context.estimate import well_formed
from runtime.context.preamble import CONTEXT_ENTRIES
from runtime.context.view import Checkpoint, View, ViewRecord
from runtime.messages import Entry, File, Inbound, Outbound
from runtime.state import SessionState
from runtime.store import codec
from runtime.store.base import Change, Queued, StoredSession, StoreError
from runtime.store.database import Database, Operation
from runtime.store.sqlite_archive import SqliteArchive
from runtime.store.sqlite_index import SqliteIndex, index_entries, unindex_session

_IN_TURNS = "kind IN ('user', 'assistant', 'tool_result')"
AUTOMATIC_CHECKPOINTS = 20  # per session; older ones are deleted


class SqliteStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.index = SqliteIndex(database)
        self.archive = SqliteArchive(database)
        self._database = database
        self._clock = clock
        self._watchers: list[Callable[[Queued], None]] = []

    @classmethod
    async def open(cls, path: Path, clock: Clock) -> "SqliteStore":
        return cls(await Database.open(path), clock)

    async def accept(
        self, messages: Sequence[Inbound], outbound: Sequence[Outbound] = ()
    ) -> list[Inbound]:
        new: list[Inbound] = []

        def accept(db: Connection) -> None:
            new[:] = [message for message in messages if _accept(db, message)]

        await self._write(accept, outbound)
        return new

    async def unfinished(self) -> list[Inbound]:
        query = f"SELECT {codec.INBOX_COLUMNS} FROM inbox WHERE NOT done ORDER BY id"
        return [codec.inbound_from_row(row) for row in await self._rows(query)]

    async def load(self, session_id: str, record: ViewRecord | None = None) -> StoredSession:
        return await self._database.submit(lambda db: _load(db, session_id, record))

    async def entries(self, session_id: str, after: int, through: int) -> list[Entry]:
        where = "id > ? AND id <= ? ORDER BY id"
        return await self._database.submit(
            lambda db: _entries(db, session_id, where, after, through)
        )

    async def checkpoints(self, session_id: str) -> list[Checkpoint]:
        query = (
            f"SELECT {codec.CHECKPOINT_COLUMNS} FROM checkpoints WHERE session_id = ? ORDER BY id"
        )
        return [codec.checkpoint_from_row(row) for row in await self._rows(query, session_id)]

    async def departure(self, session_id: str, entry_id: int) -> float | None:
        rows = await self._rows(
            "SELECT at FROM events WHERE session_id = ?"
            " AND ? BETWEEN json_extract(data, '$.first_id') AND json_extract(data, '$.last_id')"
            " ORDER BY id DESC LIMIT 1",
            *(session_id, entry_id),
        )
        return rows[0][0] if rows else None

    async def commit(self, change: Change) -> None:
        await self._write(lambda db: _apply(db, change), change.outbound)
        if change.erase:
            await self._database.scrub()

    def watch_outbox(self, watcher: Callable[[Queued], None]) -> None:
        self._watchers.append(watcher)

    async def unsent(self) -> list[Queued]:
        rows = await self._rows(
            "SELECT id, at, pieces_sent, session_id, text, silent, file_name, file FROM outbox"
            " WHERE refused IS NULL ORDER BY id"
        )
        return [
            Queued(row_id, at, Outbound(to, text, bool(silent), name and File(name, data)), sent)
            for row_id, at, sent, to, text, silent, name, data in rows
        ]

    async def mark_progress(self, outbox_id: int, pieces_sent: int) -> None:
        await self._rows("UPDATE outbox SET pieces_sent = ? WHERE id = ?", pieces_sent, outbox_id)

    async def mark_sent(self, outbox_id: int) -> None:
        await self._rows("DELETE FROM outbox WHERE id = ?", outbox_id)

    async def mark_refused(self, outbox_id: int, reason: str) -> None:
        await self._rows("UPDATE outbox SET refused = ? WHERE id = ?", reason, outbox_id)

    async def writable(self) -> bool:
        try:
            await self._rows("UPDATE health SET checks = checks + 1")
        except StoreError:
            return False
        return True

    async def close(self) -> None:
        await self._database.close()

    async def _rows(self, statement: str, *values: object) -> list[Any]:
        return await self._database.submit(lambda db: db.execute(statement, values).fetchall())

    async def _write(self, operation: Operation[None], outbound: Sequence[Outbound]) -> None:
        now = self._clock.now()

        def write(db: Connection) -> list[Queued]:
            operation(db)
            return [_enqueue(db, message, now) for message in outbound]

        # Watchers hear of the commit even if its caller is cancelled meanwhile.
        future = self._database.submit(write)
        future.add_done_callback(self._announce)
        await asyncio.shield(future)

    def _announce(self, commit: "asyncio.Future[list[Queued]]") -> None:
        for queued in () if commit.exception() else commit.result():
            for watcher in self._watchers:
                watcher(queued)


def _accept(db: Connection, message: Inbound) -> bool:
    cursor = db.execute(
        f"INSERT INTO inbox ({codec.INBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO NOTHING",
        codec.inbound_to_row(message),
    )
    return cursor.rowcount == 1


def _enqueue(db: Connection, message: Outbound, at: float) -> Queued:
    message = replace(message, text=well_formed(message.text))
    file = (message.file.name, message.file.data) if message.file else (None, None)
    cursor = db.execute(
        "INSERT INTO outbox (session_id, at, text, silent, file_name, file)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (message.session_id, at, message.text, message.silent, *file),
    )
    return Queued(cursor.lastrowid or 0, at, message)


def _erase(db: Connection, session_id: str) -> None:
    unindex_session(db, session_id)
    for table in ("transcript", "views", "sessions", "checkpoints", "events"):
        db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
    db.execute("DELETE FROM outbox WHERE session_id = ? AND refused IS NOT NULL", (session_id,))


def _apply(db: Connection, change: Change) -> None:
    session_id = change.session_id
    if change.erase:
        _erase(db, session_id)
    if change.measured:
        db.execute(
            "UPDATE events SET data = json_set(data, '$.true_post_compact_token_count', ?)"
            " WHERE id = (SELECT id FROM events WHERE session_id = ?"
            " AND type = 'compact_completed' ORDER BY id DESC LIMIT 1)",
            (change.measured, session_id),
        )
    db.executemany(
        f"INSERT INTO transcript (session_id, {codec.ENTRY_COLUMNS})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(session_id, *codec.entry_to_row(entry)) for entry in change.entries],
    )
    index_entries(db, session_id, change.entries)
    for checkpoint in change.checkpoints:
        _add_checkpoint(db, session_id, checkpoint)
    db.executemany(
        "INSERT INTO events (session_id, at, trace_id, type, data) VALUES (?, ?, ?, ?, ?)",
        [
            (session_id, item.at, item.trace_id, item.event.type, codec.to_json(item.event))
            for item in change.events
        ],
    )
    if change.record:
        db.execute("REPLACE INTO views VALUES (?, ?)", (session_id, codec.to_json(change.record)))
    if change.state:
        db.execute("REPLACE INTO sessions VALUES (?, ?)", (session_id, codec.to_json(change.state)))
    if change.done:
        # The row stays, to recognise a redelivery; the transcript has what was said.
        db.execute(
            "UPDATE inbox SET done = 1, sender = '', speaker = '', text = '', details = ''"
            " WHERE key = ?",
            (change.done.key,),
        )


def _add_checkpoint(db: Connection, session_id: str, checkpoint: Checkpoint) -> None:
    db.execute(
        f"INSERT INTO checkpoints (session_id, {codec.CHECKPOINT_COLUMNS})"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (session_id, *codec.checkpoint_to_row(checkpoint)),
    )
    db.execute(
        "DELETE FROM checkpoints WHERE id IN (SELECT id FROM checkpoints WHERE session_id = ?"
        " AND cause = ? AND cause != 'command' ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (session_id, checkpoint.cause, AUTOMATIC_CHECKPOINTS),
    )


def _entries(db: Connection, session_id: str, where: str, *values: object) -> list[Entry]:
    rows = db.execute(
        f"SELECT {codec.ENTRY_COLUMNS} FROM transcript WHERE session_id = ? AND {where}",
        (session_id, *values),
    )
    return [codec.entry_from_row(row) for row in rows]


def _load(db: Connection, session_id: str, record: ViewRecord | None) -> StoredSession:
    stored_record, stored_state, last_id = db.execute(
        "SELECT (SELECT record FROM views WHERE session_id = :id),"
        " (SELECT state FROM sessions WHERE session_id = :id),"
        " (SELECT max(id) FROM transcript WHERE session_id = :id)",
        {"id": session_id},
    ).fetchone()
    record = record or (codec.record_from_json(stored_record) if stored_record else ViewRecord())
    state = codec.state_from_json(stored_state) if stored_state else SessionState()
    standing = _entries(db, session_id, "id IN (?, ?)", record.summary_id, record.hook_id)
    kept: list[Entry] = []
    waiting: list[Entry] = []
    spans = record.live_spans(last_id or 0)
    for span in spans:
        kept += _entries(db, session_id, f"id BETWEEN ? AND ? AND {_IN_TURNS} ORDER BY id", *span)
    for first, last in spans:
        where = "id BETWEEN ? AND ? AND kind = 'context' ORDER BY id DESC LIMIT ?"
        first = max(first, kept[-1].id) if kept else first
        waiting += _entries(db, session_id, where, first, last, CONTEXT_ENTRIES)[::-1]
    return StoredSession(View.restore(record, [*standing, *kept]), state, last_id or 0, waiting)
