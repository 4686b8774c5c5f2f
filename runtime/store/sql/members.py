"""Erasing one member's words from a session's rows."""

import json
from dataclasses import replace

from runtime.messages import Inbound
from runtime.search.past import is_past, past_of
from runtime.store import codec
from runtime.store.archive import MemberErasure
from runtime.store.engines.base import Connection
from runtime.store.sql.index import unindex_session
from runtime.store.sql.job_rows import read_jobs, write_job
from runtime.store.sql.names import drop_speakers
from runtime.store.sql.past import abandon_import
from runtime.store.sql.rows import insert
from runtime.store.sql.session import finish, read_checkpoints


def erase_member(db: Connection, erasure: MemberErasure) -> None:
    session_id = erasure.command.session_id
    for transcript in (session_id, past_of(session_id)):
        abandon_import(db, transcript)  # its lines have not been looked at
        _rewrite_transcript(db, transcript, erasure)
    drop_speakers(db, session_id)
    _delete_events(db, session_id, erasure)
    db.execute("DELETE FROM views WHERE session_id = ?", (session_id,))
    insert(db, session_id, "views", "record", [(codec.to_json(erasure.record),)])
    db.execute("DELETE FROM checkpoints WHERE session_id = ?", (session_id,))
    checkpoints = map(codec.checkpoint_to_row, erasure.checkpoints)
    insert(db, session_id, "checkpoints", codec.CHECKPOINT_COLUMNS, checkpoints)
    _clean_inbox(db, erasure.command)
    _clean_jobs(db, session_id, erasure)


def _rewrite_transcript(db: Connection, session_id: str, erasure: MemberErasure) -> None:
    in_past = session_id != erasure.command.session_id
    rewritten = [entry for entry in erasure.rewritten if is_past(entry.id) == in_past]
    ids = [*(n for n in erasure.erased if is_past(n) == in_past), *(e.id for e in rewritten)]
    if not ids:
        return
    unindex_session(db, session_id)  # the index rebuilds itself from what is left
    db.executemany(
        "DELETE FROM transcript WHERE session_id = ? AND id = ?", [(session_id, n) for n in ids]
    )
    rows = map(codec.entry_to_row, rewritten)
    insert(db, session_id, "transcript", codec.ENTRY_COLUMNS, rows)


def _delete_events(db: Connection, session_id: str, erasure: MemberErasure) -> None:
    """Those of the member's turns, and those that hold text which may be the member's."""
    names = {checkpoint.name for checkpoint in read_checkpoints(db, session_id)}
    names -= {checkpoint.name for checkpoint in erasure.checkpoints}
    query = "SELECT id, trace_id, type, data FROM events WHERE session_id = ?"
    for event_id, trace_id, kind, data in db.execute(query, (session_id,)).fetchall():
        texts = {value for value in json.loads(data).values() if isinstance(value, str)}
        # A provider's error may quote the request.
        if trace_id in erasure.traces or kind == "compact_failed" or texts & names:
            db.execute("DELETE FROM events WHERE id = ?", (event_id,))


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
