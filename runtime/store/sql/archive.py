"""Whole sessions."""

import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from runtime.context.expiry import without_expired_quote
from runtime.messages import Entry
from runtime.search.past import owner_of, past_of
from runtime.store import codec
from runtime.store.archive import (
    ArchiveError,
    Extent,
    MemberErasure,
    NewPast,
    PastEvent,
    SessionListing,
    Snapshot,
    WholeSession,
)
from runtime.store.engines.base import Connection, Engine, Operation
from runtime.store.sql.chores import Task
from runtime.store.sql.importer import Importer
from runtime.store.sql.members import erase_member
from runtime.store.sql.names import (
    chats_named,
    names_of_chats,
    names_of_people,
    people_named,
)
from runtime.store.sql.past import past_span
from runtime.store.sql.rows import ALL, Row, first_rows
from runtime.store.sql.scrub import SqlScrub
from runtime.store.sql.session import read_checkpoints, read_entries, read_record, read_state
from runtime.store.sql.staged import shown_through
from runtime.store.sql.upkeep import read_after
from runtime.store.state import SessionState
from runtime.system.clock import Clock, SystemClock

T = TypeVar("T")

_IN_SIGHT = Task.ERASE_EVENTS, Task.REWRITE_ENTRIES, Task.EXPIRE_ENTRIES
PAGE_ROWS = 200
PAGE_CHARS = 1_000_000  # a page ends sooner where entries hold images or long results


@dataclass(frozen=True, slots=True)
class _Table:
    """One session's rows of a table, as far as a snapshot reaches."""

    name: str
    columns: str
    session_id: str
    extent: Extent

    def before_last(self, db: Connection, count: int) -> int:
        row = db.execute(
            f"SELECT id FROM {self.name} WHERE session_id = ? AND id <= ?"
            " ORDER BY id DESC LIMIT 1 OFFSET ?",
            (self.session_id, self.extent.last_id, count),
        ).fetchone()
        return row[0] if row else 0

    def page(self, db: Connection, after: int) -> list[Row]:
        """The next rows, each starting with its id. The page is empty if the session was erased."""
        last = self.session_id, self.extent.last_id
        query = f"SELECT at FROM {self.name} WHERE session_id = ? AND id = ?"
        if db.execute(query, last).fetchone() != (self.extent.last_at,):
            return []
        query = (
            f"SELECT id, {self.columns} FROM {self.name}"
            " WHERE session_id = ? AND id <= ? AND id > ? ORDER BY id LIMIT ?"
        )
        return first_rows(db.execute(query, (*last, after, PAGE_ROWS)), PAGE_CHARS, _chars)


def _chars(row: Row) -> int:
    return sum(len(value) for value in row if isinstance(value, str))


class SqlArchive:
    """The `Archive`. It reads in pages, so that an export holds up no chat."""

    def __init__(self, database: Engine, *, clock: Clock | None = None) -> None:
        self._database = database
        self._clock = clock or SystemClock()

    async def sessions(self) -> list[SessionListing]:
        return await self._database.submit(_sessions)

    async def state(self, session_id: str) -> SessionState:
        return await self._database.submit(lambda db: read_state(db, session_id))

    async def browse(self, holding: str, skip: int, most: int) -> tuple[list[SessionListing], int]:
        return await self._database.submit(lambda db: _browse(db, holding, skip, most))

    async def holds(self, session_id: str) -> bool:
        query = "SELECT 1 FROM sessions WHERE session_id = ?"
        return bool(await self._database.rows(query, session_id))

    async def names_of_people(self, people: Sequence[str]) -> dict[str, str]:
        return await self._database.submit(lambda db: names_of_people(db, people))

    async def people_named(self, text: str, most: int) -> dict[str, str]:
        return await self._database.submit(lambda db: people_named(db, text, most))

    async def names_of_chats(self, session_ids: Sequence[str]) -> dict[str, str]:
        return await self._database.submit(lambda db: names_of_chats(db, session_ids))

    async def entries_before(self, session_id: str, before: int | None, most: int) -> list[Entry]:
        where = "id < ? AND id <= ? ORDER BY id DESC LIMIT ?"
        below = ALL if before is None else before
        return (await self._page(session_id, where, below, most))[::-1]

    async def entries_after(self, session_id: str, after: int, most: int) -> list[Entry]:
        where = "id > ? AND id <= ? ORDER BY id LIMIT ?"
        return await self._page(session_id, where, after, most)

    async def latest_events(
        self, session_id: str, types: Sequence[str], before: int | None, most: int
    ) -> dict[int, PastEvent]:
        query = (
            f"SELECT id, {codec.EVENT_COLUMNS} FROM events WHERE session_id = ? AND id < ?"
            " AND type IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT ?"
        )
        below = ALL if before is None else before
        rows = await self._database.rows(query, session_id, below, codec.to_json(types), most)
        return {
            number: PastEvent(at, trace_id, kind, json.loads(data))
            for number, at, trace_id, kind, data in reversed(rows)
        }

    async def chosen_languages(self) -> dict[str, str]:
        query = "SELECT session_id, state FROM sessions WHERE state LIKE ? AND state NOT LIKE ?"
        rows = await self._database.rows(query, '%"language":%', '%"language":""%')
        return {session_id: json.loads(state)["language"] for session_id, state in rows}

    async def backlog(self) -> tuple[int, int]:
        query = (
            "SELECT (SELECT count(*) FROM inbox WHERE done = 0),"
            " (SELECT count(*) FROM outbox WHERE refused IS NULL)"
        )
        [(inbox, outbox)] = await self._database.rows(query)
        return inbox, outbox

    async def snapshot(self, session_id: str) -> Snapshot:
        return await self._settled(session_id, lambda db: _snapshot(db, session_id))

    async def entries(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[Entry]:
        table = _Table("transcript", codec.ENTRY_COLUMNS, snapshot.session_id, snapshot.entries)
        async for row in self._read(table, last):
            yield without_expired_quote(codec.entry_from_row(row), snapshot.record.expired_through)

    async def events(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[PastEvent]:
        table = _Table("events", codec.EVENT_COLUMNS, snapshot.session_id, snapshot.events)
        async for at, trace_id, kind, data in self._read(table, last):
            yield PastEvent(at, trace_id, kind, json.loads(data))

    async def past(self, snapshot: Snapshot, last: int | None = None) -> AsyncIterator[Entry]:
        past = past_of(snapshot.session_id)
        table = _Table("transcript", codec.ENTRY_COLUMNS, past, snapshot.past)
        async for row in self._read(table, last):
            yield codec.entry_from_row(row)

    async def past_span(self, session_id: str) -> tuple[int, int]:
        return await self._database.submit(lambda db: past_span(db, session_id))

    async def restore(self, session_id: str, session: WholeSession) -> None:
        await Importer(self._database, self._clock.now()).restore(session_id, session)

    async def add_pasts(self, pasts: Sequence[NewPast], now: float) -> None:
        await Importer(self._database, now).add_pasts(pasts)

    async def erase_member(self, erasure: MemberErasure) -> None:
        await erase_member(self._database, erasure)

    def scrub(self, session_id: str) -> SqlScrub:
        return SqlScrub(self._database, session_id)

    async def _page(self, session_id: str, where: str, edge: int, most: int) -> list[Entry]:
        def read(db: Connection) -> list[Entry]:
            entries = read_entries(db, session_id, where, edge, shown_through(db, session_id), most)
            # Retention may not have come to their quotes yet.
            expired = read_record(db, session_id).expired_through
            return [without_expired_quote(entry, expired) for entry in entries]

        return await self._settled(session_id, read)

    async def _settled(self, session_id: str, read: Operation[T]) -> T:
        return await read_after(self._database, _IN_SIGHT, session_id, read)

    async def _read(self, table: _Table, last: int | None) -> AsyncIterator[Row]:
        submit, left, after = self._database.submit, table.extent.count, 0
        if last is not None and last < left:
            left, after = last, await submit(partial(table.before_last, count=last))
        while left > 0:
            page = await submit(partial(table.page, after=after))
            if not page:
                raise ArchiveError(
                    f"{owner_of(table.session_id)} was erased while it was being read."
                )
            left, after = left - len(page), page[-1][0]
            for row in page:
                yield row[1:]


def _extent(db: Connection, table: str, session_id: str, through: int = ALL) -> Extent:
    query = f"SELECT count(*), max(id) FROM {table} WHERE session_id = ? AND id <= ?"
    count, last_id = db.execute(query, (session_id, through)).fetchone()
    query = f"SELECT at FROM {table} WHERE session_id = ? AND id = ?"
    (last_at,) = db.execute(query, (session_id, last_id)).fetchone() or (None,)
    return Extent(count, last_id or 0, last_at)


def _entries(db: Connection, transcript: str) -> Extent:
    return _extent(db, "transcript", transcript, shown_through(db, transcript))


def _sessions(db: Connection) -> list[SessionListing]:
    query = (
        "SELECT session_id FROM transcript EXCEPT SELECT session_id FROM imports"
        " UNION SELECT session_id FROM sessions"
    )
    listed = []
    for name in sorted({owner_of(name) for (name,) in db.execute(query)}):
        own, past = _entries(db, name), _entries(db, past_of(name))
        last_at = own.last_at if own.count else past.last_at
        listed.append(SessionListing(name, own.count + past.count, last_at))
    return sorted(listed, key=lambda session: -(session.last_at or 0))


def _browse(db: Connection, holding: str, skip: int, most: int) -> tuple[list[SessionListing], int]:
    """Only the transcripts on the page are counted. Any other session costs one look-up."""
    members = chats_named(db, holding) if holding else {}
    found, among = "FROM sessions s", []
    if holding:
        found += " WHERE session_id IN (SELECT value FROM json_each(?))"
        among.append(codec.to_json([*members]))
    shown = f"coalesce((SELECT after_id FROM imports WHERE session_id = s.session_id), {ALL})"
    of_it = f"FROM transcript WHERE session_id = s.session_id AND id <= {shown}"
    rows = db.execute(
        f"SELECT session_id, (SELECT count(*) {of_it}),"
        f" last_at FROM (SELECT session_id, (SELECT at {of_it} ORDER BY id DESC LIMIT 1) AS last_at"
        f" {found} ORDER BY last_at DESC NULLS LAST, session_id LIMIT ? OFFSET ?) s"
        " ORDER BY last_at DESC NULLS LAST, session_id",
        (*among, most, skip),
    ).fetchall()
    (count,) = db.execute(f"SELECT count(*) {found}", among).fetchone()
    names = names_of_chats(db, [session_id for session_id, *_ in rows])
    return [
        SessionListing(chat, entries, at, names.get(chat, ""), members.get(chat, ""))
        for chat, entries, at in rows
    ], count


def _snapshot(db: Connection, session_id: str) -> Snapshot:
    return Snapshot(
        session_id,
        read_record(db, session_id),
        read_state(db, session_id),
        read_checkpoints(db, session_id),
        _entries(db, session_id),
        _extent(db, "events", session_id),
        _entries(db, past_of(session_id)),
    )
