"""Storing an import in small steps, between which a running daemon gets the database."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from runtime.messages import Entry
from runtime.search.past import is_past, past_of
from runtime.store import codec
from runtime.store.archive import ArchiveError, NewPast, WholeSession
from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.index import (
    IndexedChat,
    Postings,
    add_chat,
    index_more,
    indexed_chat,
    unindex_session,
)
from runtime.store.sql.names import note_speakers
from runtime.store.sql.past import drop_staged, past_span
from runtime.store.sql.rows import Row, insert
from runtime.store.sql.staged import is_staging, last_shown
from runtime.store.state import SessionState

T = TypeVar("T")

STEP_ENTRIES = 512
STEP_TOKENS = 25_000
_CLAIMS = "SELECT session_id FROM imports WHERE token = ?"


@dataclass(slots=True)
class _Staged:
    """What has been written to one transcript, and its totals for the index."""

    transcript: str
    after: int
    index: IndexedChat
    first_id: int = 0
    last_id: int = 0
    searchable: int = 0
    length: int = 0


class Importer:
    """One import. Nothing of it can be seen until its last commit, which is a small one."""

    def __init__(self, database: Engine, now: float) -> None:
        self._database = database
        self._now = now
        self._token = secrets.token_hex(8)
        self._staged: list[_Staged] = []
        self._rested_at = 0.0

    async def restore(self, session_id: str, session: WholeSession) -> None:
        events = [(e.at, e.trace_id, e.type, codec.to_json(e.data)) for e in session.events]
        checkpoints = [codec.checkpoint_to_row(checkpoint) for checkpoint in session.checkpoints]
        speakers = {entry.source: entry for entry in session.entries if entry.speaker}

        def finish(db: Connection) -> None:
            _check_unused(db, session_id)
            for table in ("views", "sessions", "checkpoints", "events"):
                db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
            note_speakers(db, session_id, speakers.values())
            insert(db, session_id, "views", "record", [(codec.to_json(session.record),)])
            insert(db, session_id, "sessions", "state", [(codec.to_json(session.state),)])
            insert(db, session_id, "checkpoints", codec.CHECKPOINT_COLUMNS, checkpoints)
            insert(db, session_id, "events", codec.EVENT_COLUMNS, events)
            self._publish(db)

        def start(db: Connection) -> int:
            _check_unused(db, session_id)
            if not is_staging(db, session_id):  # retention may have left an empty chat's index
                unindex_session(db, session_id)
            return 0

        try:
            await self._write(await self._claim(session_id, start), session.entries)
            if session.past:
                start_past = partial(_start_past, session_id=session_id, last_id=0)
                await self._write(await self._claim(past_of(session_id), start_past), session.past)
            await self._step(finish)
        except Exception:
            await self._give_up()
            raise

    async def add_pasts(self, pasts: Sequence[NewPast]) -> None:
        def finish(db: Connection) -> None:
            for past in pasts:
                db.execute(
                    "INSERT INTO sessions VALUES (?, ?) ON CONFLICT (session_id) DO NOTHING",
                    (past.snapshot.session_id, codec.to_json(SessionState(title=past.title))),
                )
            self._publish(db)

        try:
            for past in pasts:
                session_id, last_id = past.snapshot.session_id, past.snapshot.past.last_id
                start = partial(_start_past, session_id=session_id, last_id=last_id)
                staged = await self._claim(past_of(session_id), start)
                numbered = enumerate(past.entries, staged.after + 1)
                await self._write(staged, (replace(entry, id=n) for n, entry in numbered))
            await self._step(finish)
        except Exception:
            await self._give_up()
            raise

    async def _claim(self, transcript: str, start: Callable[[Connection], int]) -> _Staged:
        """`start` checks the session, and returns the id that the new entries come after."""

        def claim(db: Connection) -> tuple[int, IndexedChat]:
            after = start(db)
            db.execute(
                "INSERT INTO imports VALUES (?, ?, ?, ?) ON CONFLICT (session_id) DO UPDATE"
                " SET token = excluded.token, after_id = excluded.after_id, at = excluded.at",
                (transcript, self._token, after, self._now),
            )
            return after, indexed_chat(db, transcript) or add_chat(db, transcript)

        staged = _Staged(transcript, *await self._step(claim))
        self._staged.append(staged)
        # Clear what a killed import left, and finish rebuilding the index of the earlier ones.
        while await self._step(
            lambda db: drop_staged(db, transcript) or index_more(db, transcript)
        ):
            pass
        return staged

    async def _write(self, staged: _Staged, entries: Iterable[Entry]) -> None:
        for batch in _batches(entries):
            # Most of the work, so it is done before the daemon is locked out.
            rows, postings = [*map(codec.entry_to_row, batch)], Postings.of(staged.index, batch)
            await self._step(partial(_insert, staged, rows, postings))
            staged.first_id, staged.last_id = staged.first_id or batch[0].id, batch[-1].id
            staged.searchable += postings.entries
            staged.length += postings.length

    def _publish(self, db: Connection) -> None:
        db.execute("DELETE FROM imports WHERE token = ?", (self._token,))
        for each in (staged for staged in self._staged if staged.last_id):
            db.execute(
                "UPDATE indexed_chats SET through = ?, entries = entries + ?, length = length + ?"
                " WHERE id = ?",
                (each.last_id, each.searchable, each.length, each.index.id),
            )
            db.execute(
                "UPDATE indexed_chats SET embedded = ? WHERE id = ? AND embedded > ?",
                (each.after, each.index.id, each.after),
            )
            if is_past(each.first_id):
                row = each.first_id, each.last_id, self._now
                insert(db, each.transcript, "pasts", "first_id, last_id, at", [row])

    async def _give_up(self) -> None:
        def drop(db: Connection) -> bool:
            row = db.execute(_CLAIMS, (self._token,)).fetchone()
            if row and not drop_staged(db, row[0]):
                db.execute("DELETE FROM imports WHERE session_id = ?", row)
            return bool(row)

        self._staged.clear()
        while await self._step(drop):
            pass

    async def _step(self, operation: Callable[[Connection], T]) -> T:
        """Each step is followed by a rest as long as itself, since SQLite's waiters only poll."""

        def if_still_ours(db: Connection) -> T:
            ours = {name for (name,) in db.execute(_CLAIMS, (self._token,))}
            if any(staged.transcript not in ours for staged in self._staged):
                raise ArchiveError(
                    "The chat was used, erased or imported into meanwhile, so nothing was "
                    "imported. Run the command again."
                )
            return operation(db)

        await asyncio.sleep(self._rested_at - time.monotonic())
        began = time.monotonic()
        result = await self._database.submit(if_still_ours)
        self._rested_at = 2 * time.monotonic() - began
        return result


def _batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    tokens = 0
    for entry in entries:
        batch.append(entry)
        tokens += entry.tokens
        if len(batch) == STEP_ENTRIES or tokens >= STEP_TOKENS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _insert(staged: _Staged, rows: Sequence[Row], postings: Postings, db: Connection) -> None:
    insert(db, staged.transcript, "transcript", codec.ENTRY_COLUMNS, rows)
    postings.insert(db, above=staged.after)


def _start_past(db: Connection, session_id: str, last_id: int) -> int:
    """`last_id` is where the past ended when the new entries were compared with it."""
    if last_shown(db, past_of(session_id)) != last_id:
        raise ArchiveError(
            f"The past of {session_id} changed meanwhile, so nothing was imported. "
            "Run the command again."
        )
    return past_span(db, session_id)[1]


def _check_unused(db: Connection, session_id: str) -> None:
    """A daemon holds a session in memory only if it has entries or a message under way."""
    if last_shown(db, session_id) or last_shown(db, past_of(session_id)):
        raise ArchiveError.in_use(session_id)
    if db.execute(
        "SELECT 1 FROM inbox WHERE session_id = ? AND done = 0", (session_id,)
    ).fetchone():
        raise ArchiveError(
            f"{session_id} has messages waiting for an answer. Choose another id with --session, "
            "or add the file to that chat's past with --append."
        )
