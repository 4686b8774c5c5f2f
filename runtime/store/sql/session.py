"""One session's rows: reading its view, and applying a change."""

import json
from collections.abc import Sequence

from runtime.context.expiry import without_expired_quote
from runtime.context.preamble import CONTEXT_ENTRIES
from runtime.context.view import Checkpoint, View, ViewRecord
from runtime.messages import Entry, Inbound, Outbound
from runtime.store import codec
from runtime.store.base import Change, StoredSession
from runtime.store.engines.base import Connection
from runtime.store.sql.deletion import erase, expire
from runtime.store.sql.index import index_entries
from runtime.store.sql.names import note_speakers
from runtime.store.sql.past import abandon_import
from runtime.store.sql.rows import ALL, insert, put
from runtime.store.sql.staged import last_shown
from runtime.store.state import SessionState

_IN_TURNS = "kind IN ('user', 'assistant', 'tool_result')"
AUTOMATIC_CHECKPOINTS = 20  # per session; older ones are deleted


def apply(db: Connection, change: Change) -> Sequence[Outbound]:
    """Apply the change, except its outbound messages, which are returned for the outbox."""
    session_id = change.session_id
    if change.erase:
        erase(db, session_id)
    if change.entries or change.expire_through:
        abandon_import(db, session_id)
    if change.expire_through:
        expire(db, session_id, change.expire_through)
    if change.measured:
        _note_measured(db, session_id, change.measured)
    insert(
        db, session_id, "transcript", codec.ENTRY_COLUMNS, map(codec.entry_to_row, change.entries)
    )
    index_entries(db, session_id, change.entries)
    note_speakers(db, session_id, change.entries)
    for checkpoint in change.checkpoints:
        _add_checkpoint(db, session_id, checkpoint)
    events = [(o.at, o.trace_id, o.event.type, codec.to_json(o.event)) for o in change.events]
    insert(db, session_id, "events", codec.EVENT_COLUMNS, events)
    if change.record:
        put(db, "views", "session_id", "record", [(session_id, codec.to_json(change.record))])
    if change.state:
        put(db, "sessions", "session_id", "state", [(session_id, codec.to_json(change.state))])
    for name, value in change.marks.items():
        db.execute("DELETE FROM marks WHERE name = ?", (name,))
        if value:
            db.execute("INSERT INTO marks VALUES (?, ?)", (name, value))
    if change.done:
        finish(db, change.done)
    if change.set_aside:
        db.execute("UPDATE inbox SET done = 2 WHERE key = ?", (change.set_aside.key,))
    return change.outbound


def finish(db: Connection, message: Inbound) -> None:
    """The row stays, to recognise a redelivery; the transcript has what was said."""
    db.execute(
        "UPDATE inbox SET done = 1, sender = '', speaker = '', text = '', details = ''"
        " WHERE key = ?",
        (message.key,),
    )


def _note_measured(db: Connection, session_id: str, tokens: int) -> None:
    query = (
        "SELECT id, data FROM events WHERE session_id = ? AND type = 'compact_completed'"
        " ORDER BY id DESC LIMIT 1"
    )
    for event_id, stored in db.execute(query, (session_id,)).fetchall():
        data = json.loads(stored) | {"true_post_compact_token_count": tokens}
        db.execute("UPDATE events SET data = ? WHERE id = ?", (codec.to_json(data), event_id))


def _add_checkpoint(db: Connection, session_id: str, checkpoint: Checkpoint) -> None:
    row = codec.checkpoint_to_row(checkpoint)
    insert(db, session_id, "checkpoints", codec.CHECKPOINT_COLUMNS, [row])
    db.execute(
        "DELETE FROM checkpoints WHERE id IN (SELECT id FROM checkpoints WHERE session_id = ?"
        f" AND cause = ? AND cause != 'command' ORDER BY id DESC LIMIT {ALL} OFFSET ?)",
        (session_id, checkpoint.cause, AUTOMATIC_CHECKPOINTS),
    )


def read_entries(db: Connection, session_id: str, where: str, *values: object) -> list[Entry]:
    rows = db.execute(
        f"SELECT {codec.ENTRY_COLUMNS} FROM transcript WHERE session_id = ? AND {where}",
        (session_id, *values),
    )
    return [codec.entry_from_row(row) for row in rows]


def read_checkpoints(db: Connection, session_id: str) -> list[Checkpoint]:
    query = f"SELECT {codec.CHECKPOINT_COLUMNS} FROM checkpoints WHERE session_id = ? ORDER BY id"
    return [codec.checkpoint_from_row(row) for row in db.execute(query, (session_id,))]


def read_record(db: Connection, session_id: str) -> ViewRecord:
    row = db.execute("SELECT record FROM views WHERE session_id = ?", (session_id,)).fetchone()
    return codec.record_from_json(row[0]) if row else ViewRecord()


def read_state(db: Connection, session_id: str) -> SessionState:
    row = db.execute("SELECT state FROM sessions WHERE session_id = ?", (session_id,)).fetchone()
    return codec.state_from_json(row[0]) if row else SessionState()


def load(db: Connection, session_id: str, record: ViewRecord | None) -> StoredSession:
    record, state = record or read_record(db, session_id), read_state(db, session_id)
    last_id = max(last_shown(db, session_id), record.expired_through)  # an id is never used twice
    named = record.summary_id, record.hook_id
    standing = read_entries(db, session_id, "id IN (?, ?)", *named) if any(named) else []
    kept: list[Entry] = []
    waiting: list[Entry] = []
    spans = record.live_spans(last_id)
    for span in spans:
        kept += read_entries(
            db, session_id, f"id BETWEEN ? AND ? AND {_IN_TURNS} ORDER BY id", *span
        )
    kept = [without_expired_quote(entry, record.expired_through) for entry in kept]
    # Context waits until a turn in view has quoted it.
    taken_up = max((entry.id for entry in kept if entry.id not in record.left_out), default=0)
    for first, last in spans:
        where = "id BETWEEN ? AND ? AND kind = 'context' ORDER BY id DESC LIMIT ?"
        if (first := max(first, taken_up + 1)) <= last:
            waiting += read_entries(db, session_id, where, first, last, CONTEXT_ENTRIES)[::-1]
    waiting = [entry for entry in waiting if not record.is_refused(entry.id)]
    return StoredSession(View.restore(record, [*standing, *kept]), state, last_id, waiting)
