"""Erasing one member's words from a session's rows."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from runtime.messages import Entry, Inbound
from runtime.search.past import is_past, past_of
from runtime.store import codec
from runtime.store.archive import MemberErasure
from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.chores import STEP_CHARS, STEP_ROWS, Chore, Task, in_steps
from runtime.store.sql.deletion import delete_events, next_events
from runtime.store.sql.index import unindex_session
from runtime.store.sql.job_rows import read_jobs, write_job
from runtime.store.sql.names import drop_speakers
from runtime.store.sql.past import abandon_import
from runtime.store.sql.rows import ALL, Row, first_rows, insert
from runtime.store.sql.session import finish


async def erase_member(database: Engine, erasure: MemberErasure) -> None:
    """One commit decides it, and leaves `REWRITE_ENTRIES` chores.

    The changes to the entries are put in `rewrites` before that, because they could not be worked
    out again from a transcript that has lost some of the member's words.
    """
    changes: list[int | Entry] = [*erasure.erased, *erasure.rewritten]
    await in_steps(database, partial(_clear_rewrites, erasure.command.session_id))
    await in_steps(database, partial(_stage, erasure.command.session_id, changes))
    await in_steps(database, partial(_delete_events, erasure))
    await database.submit(lambda db: _decide(db, erasure))


def _clear_rewrites(session_id: str, db: Connection, _: int) -> int | None:
    """Those of an erasure that was cut off before it was decided."""
    taken = [_take_rewrites(db, transcript) for transcript in (session_id, past_of(session_id))]
    return 0 if any(taken) else None


def _stage(
    session_id: str, changes: Sequence[int | Entry], db: Connection, done: int
) -> int | None:
    """An id stands for an entry that is deleted."""
    rows, chars = [], 0
    for change in changes[done : done + STEP_ROWS]:
        entry_id = change if isinstance(change, int) else change.id
        row = "" if isinstance(change, int) else json.dumps(codec.entry_to_row(change))
        rows.append((past_of(session_id) if is_past(entry_id) else session_id, entry_id, row))
        if (chars := chars + len(row)) >= STEP_CHARS:
            break
    db.executemany(
        "INSERT INTO rewrites VALUES (?, ?, ?)"
        " ON CONFLICT (session_id, id) DO UPDATE SET entry = excluded.entry",
        rows,
    )
    return done + len(rows) if rows else None


def _decide(db: Connection, erasure: MemberErasure) -> None:
    session_id = erasure.command.session_id
    for transcript in (session_id, past_of(session_id)):
        abandon_import(db, transcript)  # its lines have not been looked at
        if _has_rewrites(db, transcript):
            Chore(Task.REWRITE_ENTRIES, transcript, ALL).step(db, rewrite_entries)
    db.execute("DELETE FROM views WHERE session_id = ?", (session_id,))
    insert(db, session_id, "views", "record", [(codec.to_json(erasure.record),)])
    db.execute("DELETE FROM checkpoints WHERE session_id = ?", (session_id,))
    checkpoints = map(codec.checkpoint_to_row, erasure.checkpoints)
    insert(db, session_id, "checkpoints", codec.CHECKPOINT_COLUMNS, checkpoints)
    _clean_inbox(db, erasure.command)
    _clean_jobs(db, session_id, erasure)


def rewrite_entries(db: Connection, chore: Chore) -> int | None:
    transcript = chore.session_id
    changes = _take_rewrites(db, transcript)
    ids = [(transcript, entry_id) for entry_id, _ in changes]
    db.executemany("DELETE FROM transcript WHERE session_id = ? AND id = ?", ids)
    rows = [json.loads(row) for _, row in changes if row]
    insert(db, transcript, "transcript", codec.ENTRY_COLUMNS, rows)
    if _has_rewrites(db, transcript):
        return 0
    unindex_session(db, transcript)  # the index rebuilds itself from what is left
    drop_speakers(db, transcript)
    return None


def _has_rewrites(db: Connection, transcript: str) -> bool:
    query = "SELECT 1 FROM rewrites WHERE session_id = ? LIMIT 1"
    return bool(db.execute(query, (transcript,)).fetchall())


def _take_rewrites(db: Connection, transcript: str) -> list[Row]:
    """A step's worth, the newest first, as those are in view."""
    query = "SELECT id, entry FROM rewrites WHERE session_id = ? ORDER BY id DESC LIMIT ?"
    found = db.execute(query, (transcript, STEP_ROWS))
    if rows := first_rows(found, STEP_CHARS, lambda row: len(row[1])):
        where = "session_id = ? AND id >= ?"
        db.execute(f"DELETE FROM rewrites WHERE {where}", (transcript, rows[-1][0]))
    return rows


def _delete_events(erasure: MemberErasure, db: Connection, after: int) -> int | None:
    """Those of the member's turns, and those that hold text which may be the member's."""
    session_id = erasure.command.session_id
    query = "SELECT name FROM checkpoints WHERE session_id = ?"
    names = {name for (name,) in db.execute(query, (session_id,))}
    names -= {checkpoint.name for checkpoint in erasure.checkpoints}

    def goes(trace_id: str, kind: str, data: str) -> bool:
        texts = {value for value in json.loads(data).values() if isinstance(value, str)}
        # A provider's error may quote the request.
        return trace_id in erasure.traces or kind == "compact_failed" or bool(texts & names)

    rows = next_events(db, session_id, after)
    delete_events(db, (event_id for event_id, *event in rows if goes(*event)))
    return rows[-1][0] if rows else None


def _clean_inbox(db: Connection, command: Inbound) -> None:
    """The earlier messages that still hold text: those set aside, or held up by an outage."""
    jobs = read_jobs(db, "session_id = ? AND maker = ?", command.session_id, command.sender)
    deliveries = {f"job:{job.id}" for job in jobs}
    query = (
        f"SELECT {codec.INBOX_COLUMNS} FROM inbox WHERE session_id = ? AND done != 1 ORDER BY id"
    )
    is_earlier = True
    for message in map(codec.inbound_from_row, db.execute(query, [command.session_id]).fetchall()):
        is_earlier &= message.key != command.key
        if message.sender in deliveries or (is_earlier and message.sender == command.sender):
            finish(db, message)
        elif message.quoted_from == command.sender or (is_earlier and not message.quoted_from):
            own = tuple(item for item in message.attachments if not item.replied_to)
            message = replace(message, quoted="", quoted_from="", attachments=own)
            *_, details, _ = codec.inbound_to_row(message)
            db.execute("UPDATE inbox SET details = ? WHERE key = ?", (details, message.key))


def _clean_jobs(db: Connection, session_id: str, erasure: MemberErasure) -> None:
    """The member's jobs go. Another's may repeat the member's words, which are blanked."""
    blanked = erasure.blanked
    db.execute(
        "DELETE FROM jobs WHERE session_id = ? AND maker = ?", (session_id, erasure.command.sender)
    )
    for job in list(read_jobs(db, "session_id = ?", session_id)):
        if job.maker:
            prompts = tuple(map(blanked, job.task.prompts))
            write_job(db, replace(job, task=replace(job.task, prompts=prompts)))
        query = "SELECT id, text FROM job_runs WHERE job = ?"
        for run_id, text in db.execute(query, (job.id,)).fetchall():
            db.execute("UPDATE job_runs SET text = ? WHERE id = ?", (blanked(text), run_id))
        query = "SELECT text || ' ' || details FROM job_history WHERE job = ?"
        if any(blanked(text) != text for (text,) in db.execute(query, (job.id,)).fetchall()):
            db.execute("DELETE FROM job_history WHERE job = ?", (job.id,))
