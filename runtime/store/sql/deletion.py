"""Deleting many of a session's rows: what a commit begins, and the steps that finish it."""

import json
from collections.abc import Iterable

from runtime.context.expiry import without_expired_quote
from runtime.messages import trace_of
from runtime.search.past import past_of
from runtime.store import codec
from runtime.store.engines.base import Connection
from runtime.store.sql.chores import STEP_ROWS, Chore, Task, cancel_chores, next_ids, owe_scrub
from runtime.store.sql.index import unindex_session, unindex_through
from runtime.store.sql.job_rows import erase_jobs
from runtime.store.sql.names import drop_speakers
from runtime.store.sql.rows import ALL, Row, insert
from runtime.store.sql.staged import last_shown

_NOBODY = ""  # the token of an import that will never go on


def erase(db: Connection, session_id: str) -> None:
    """The session is empty from here on. Its entries are hidden, like those of a failed import."""
    for transcript in (session_id, past_of(session_id)):
        cancel_chores(db, transcript, *(task for task in Task if task != Task.DROP_INDEX))
        unindex_session(db, transcript)
        for table in ("imports", "pasts", "rewrites"):
            db.execute(f"DELETE FROM {table} WHERE session_id = ?", (transcript,))
        db.execute("INSERT INTO imports VALUES (?, ?, 0, 0)", (transcript, _NOBODY))
        Chore(Task.ERASE_ENTRIES, transcript, ALL).step(db, erase_entries)
    query = "SELECT id FROM events WHERE session_id = ? ORDER BY id DESC LIMIT 1"
    for (last,) in db.execute(query, (session_id,)).fetchall():
        Chore(Task.ERASE_EVENTS, session_id, last).step(db, erase_events)
    erase_jobs(db, session_id)
    for table in ("views", "sessions", "checkpoints", "speakers"):
        db.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
    db.execute("DELETE FROM outbox WHERE session_id = ? AND refused IS NOT NULL", (session_id,))
    # Of the finished messages, only those that were set aside still hold their text.
    db.execute("DELETE FROM inbox WHERE session_id = ? AND done != 1 AND done != 0", (session_id,))


def erase_entries(db: Connection, chore: Chore) -> int | None:
    hidden = "FROM imports WHERE session_id = ? AND token = ? AND after_id = 0"
    values = chore.session_id, _NOBODY
    if db.execute(f"SELECT 1 {hidden}", values).fetchall():  # or a new writer has cleared them
        if _delete_oldest(db, chore):
            return 0
        db.execute(f"DELETE {hidden}", values)
    return None


def erase_events(db: Connection, chore: Chore) -> int | None:
    """Those of the messages that wait behind /forget stay, since they are no part of the past."""
    query = "SELECT key, done FROM inbox WHERE session_id = ? AND done != 1 ORDER BY id"
    waiting = [key for key, done in db.execute(query, (chore.session_id,)) if not done]
    kept = set(map(trace_of, waiting[1:]))
    rows = next_events(db, chore.session_id, chore.reached, chore.through)
    delete_events(db, (event_id for event_id, trace_id, *_ in rows if trace_id not in kept))
    return rows[-1][0] if len(rows) == STEP_ROWS else None


def next_events(db: Connection, session_id: str, after: int, through: int = ALL) -> list[Row]:
    query = (
        "SELECT id, trace_id, type, data FROM events WHERE session_id = ? AND id > ? AND id <= ?"
        " ORDER BY id LIMIT ?"
    )
    return db.execute(query, (session_id, after, through, STEP_ROWS)).fetchall()


def delete_events(db: Connection, ids: Iterable[int]) -> None:
    db.executemany("DELETE FROM events WHERE id = ?", [(event_id,) for event_id in ids])


def expire(db: Connection, session_id: str, through: int) -> None:
    """The view's record keeps the entries that this leaves out of every request and search."""
    query = "SELECT id, record FROM checkpoints WHERE session_id = ?"
    for checkpoint_id, stored in db.execute(query, (session_id,)).fetchall():
        if codec.record_from_json(stored).needs_up_to(through):
            db.execute("DELETE FROM checkpoints WHERE id = ?", (checkpoint_id,))
    last = last_shown(db, session_id)
    owe_scrub(db)
    Chore(Task.EXPIRE_ENTRIES, session_id, through).step(db, expire_entries)
    Chore(Task.EXPIRE_QUOTES, session_id, through, last).step(db, expire_quotes)


def expire_entries(db: Connection, chore: Chore) -> int | None:
    if reached := _delete_oldest(db, chore):
        unindex_through(db, chore.session_id, reached, trim=False)
        return reached
    unindex_through(db, chore.session_id, chore.through)
    drop_speakers(db, chore.session_id)
    return None


def expire_quotes(db: Connection, chore: Chore) -> int | None:
    """The one change that retention makes to an entry that stays."""
    after = max(chore.through, chore.reached - STEP_ROWS)
    query = (
        "SELECT id, json_extract(details, '$.recalled_ids') FROM transcript"
        " WHERE session_id = ? AND id > ? AND id <= ? AND kind = 'user'"
    )
    for entry_id, quoted in db.execute(query, (chore.session_id, after, chore.reached)).fetchall():
        if quoted and min(json.loads(quoted)) <= chore.through:
            its = "FROM transcript WHERE session_id = ? AND id = ?"
            values = chore.session_id, entry_id
            [row] = db.execute(f"DELETE {its} RETURNING {codec.ENTRY_COLUMNS}", values).fetchall()
            entry = without_expired_quote(codec.entry_from_row(row), chore.through)
            rows = [codec.entry_to_row(entry)]
            insert(db, chore.session_id, "transcript", codec.ENTRY_COLUMNS, rows)
    return after if after > chore.through else None


def _delete_oldest(db: Connection, chore: Chore) -> int | None:
    """Delete a step's worth of the chore's entries. Returns the last id, unless none is left."""
    if not (ids := next_ids(db, chore.session_id, 0, chore.through)):
        return None
    those = "FROM transcript WHERE session_id = ? AND id <= ?"
    db.execute(f"DELETE {those}", (chore.session_id, ids[-1]))
    left = db.execute(f"SELECT 1 {those} LIMIT 1", (chore.session_id, chore.through)).fetchall()
    return ids[-1] if left else None
