"""The store on SQLite."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection

from runtime.clock import Clock
from runtime.context.estimate import well_formed
from runtime.context.preamble import CONTEXT_ENTRIES
from runtime.context.view import View, ViewRecord
from runtime.messages import Entry, Inbound, Outbound
from runtime.state import SessionState
from runtime.store import codec
from runtime.store.base import Change, Queued, StoredSession, StoreError
from runtime.store.database import Database, Operation

_IN_TURNS = "kind IN ('user', 'assistant', 'tool_result')"
_INBOX_COLUMNS = "key, session_id, sender, speaker, text, at, addressed, in_group"


class SqliteStore:
    def __init__(self, database: Database, clock: Clock) -> None:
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
        rows = await self._database.submit(
            lambda db: db.execute(
                f"SELECT {_INBOX_COLUMNS} FROM inbox WHERE NOT done ORDER BY id"
            ).fetchall()
        )
        return [
            Inbound(key, session_id, sender, speaker, text, at, bool(addressed), bool(in_group))
            for key, session_id, sender, speaker, text, at, addressed, in_group in rows
        ]

    async def load(self, session_id: str) -> StoredSession:
        return await self._database.submit(lambda db: _load(db, session_id))

    async def messages(self, session_id: str, after: int, through: int) -> list[Entry]:
        where = f"id > ? AND id <= ? AND {_IN_TURNS} ORDER BY id"
        return await self._database.submit(
            lambda db: _entries(db, session_id, where, after, through)
        )

    async def commit(self, change: Change) -> None:
        await self._write(lambda db: _apply(db, change), change.outbound)

    def watch_outbox(self, watcher: Callable[[Queued], None]) -> None:
        self._watchers.append(watcher)

    async def unsent(self) -> list[Queued]:
        rows = await self._database.submit(
            lambda db: db.execute(
                "SELECT id, at, session_id, text, silent, pieces_sent FROM outbox"
                " WHERE refused IS NULL ORDER BY id"
            ).fetchall()
        )
        return [
            Queued(outbox_id, at, Outbound(session_id, text, bool(silent)), pieces_sent)
            for outbox_id, at, session_id, text, silent, pieces_sent in rows
        ]

    async def mark_progress(self, outbox_id: int, pieces_sent: int) -> None:
        await self._execute(
            "UPDATE outbox SET pieces_sent = ? WHERE id = ?", pieces_sent, outbox_id
        )

    async def mark_sent(self, outbox_id: int) -> None:
        await self._execute("DELETE FROM outbox WHERE id = ?", outbox_id)

    async def mark_refused(self, outbox_id: int, reason: str) -> None:
        await self._execute("UPDATE outbox SET refused = ? WHERE id = ?", reason, outbox_id)

    async def writable(self) -> bool:
        try:
            await self._execute("UPDATE health SET checks = checks + 1")
        except StoreError:
            return False
        return True

    async def close(self) -> None:
        await self._database.close()

    async def _execute(self, statement: str, *values: object) -> None:
        await self._database.submit(lambda db: db.execute(statement, values).rowcount)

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
    who = message.key, message.session_id, message.sender, well_formed(message.speaker)
    what = well_formed(message.text), message.at, message.addressed, message.in_group
    cursor = db.execute(
        f"INSERT INTO inbox ({_INBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO NOTHING",
        who + what,
    )
    return cursor.rowcount == 1


def _enqueue(db: Connection, message: Outbound, at: float) -> Queued:
    message = Outbound(message.session_id, well_formed(message.text), message.silent)
    cursor = db.execute(
        "INSERT INTO outbox (session_id, at, text, silent) VALUES (?, ?, ?, ?)",
        (message.session_id, at, message.text, message.silent),
    )
    return Queued(cursor.lastrowid or 0, at, message)


def _apply(db: Connection, change: Change) -> None:
    session_id = change.session_id
    db.executemany(
        f"INSERT INTO transcript (session_id, {codec.ENTRY_COLUMNS})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(session_id, *codec.entry_to_row(entry)) for entry in change.entries],
    )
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
        db.execute("UPDATE inbox SET done = 1, text = '' WHERE key = ?", (change.done.key,))


def _entries(db: Connection, session_id: str, where: str, *values: object) -> list[Entry]:
    rows = db.execute(
        f"SELECT {codec.ENTRY_COLUMNS} FROM transcript WHERE session_id = ? AND {where}",
        (session_id, *values),
    )
    return [codec.entry_from_row(row) for row in rows]


def _load(db: Connection, session_id: str) -> StoredSession:
    stored_record, stored_state, last_id = db.execute(
        "SELECT (SELECT record FROM views WHERE session_id = :id),"
        " (SELECT state FROM sessions WHERE session_id = :id),"
        " (SELECT max(id) FROM transcript WHERE session_id = :id)",
        {"id": session_id},
    ).fetchone()
    record = codec.record_from_json(stored_record) if stored_record else ViewRecord()
    state = codec.state_from_json(stored_state) if stored_state else SessionState()
    summary = next(iter(_entries(db, session_id, "id = ?", record.summary_id)), None)
    kept = _entries(db, session_id, f"id > ? AND {_IN_TURNS} ORDER BY id", record.starts_after)
    waiting = _entries(
        db,
        session_id,
        "id > ? AND kind = 'context' ORDER BY id DESC LIMIT ?",
        kept[-1].id if kept else record.starts_after,
        CONTEXT_ENTRIES,
    )
    return StoredSession(View.restore(record, summary, kept), state, last_id or 0, waiting[::-1])
