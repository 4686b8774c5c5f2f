"""What imports leave in the store: a chat's past, and the rows of those that did not finish."""

from runtime.search.past import PAST_AFTER, past_of
from runtime.store.engines.base import Connection
from runtime.store.sql.index import unindex_after, unindex_session, unindex_through
from runtime.store.sql.staged import is_staging, shown_through

STEP_IDS = 256  # deleted in one transaction


def past_span(db: Connection, session_id: str) -> tuple[int, int]:
    """The ids of the chat's past are `after < id <= through`."""
    query = "SELECT min(first_id) - 1, max(last_id) FROM pasts WHERE session_id = ?"
    after, through = db.execute(query, (past_of(session_id),)).fetchone()
    return after or PAST_AFTER, through or PAST_AFTER


def drop_staged(db: Connection, transcript: str) -> bool:
    """Delete the last few rows of an unfinished import. False if it had none left."""
    after = shown_through(db, transcript)
    query = "SELECT max(id) FROM transcript WHERE session_id = ? AND id > ?"
    (last,) = db.execute(query, (transcript, after)).fetchone()
    if last:
        after = max(after, last - STEP_IDS)
        unindex_after(db, transcript, after)
        db.execute("DELETE FROM transcript WHERE session_id = ? AND id > ?", (transcript, after))
    return bool(last)


def abandon_import(db: Connection, transcript: str) -> None:
    """Make way for the chat itself. If the import is still running, its next step fails."""
    if is_staging(db, transcript):
        while drop_staged(db, transcript):
            pass
        db.execute("DELETE FROM imports WHERE session_id = ?", (transcript,))


def expire_imports(db: Connection, cutoff: float) -> bool:
    """One step of deleting what was imported before the cutoff. False if nothing was left."""
    for (transcript,) in db.execute("SELECT session_id FROM imports WHERE at < ?", (cutoff,)):
        db.execute("UPDATE imports SET token = '' WHERE session_id = ?", (transcript,))
        if not drop_staged(db, transcript):
            db.execute("DELETE FROM imports WHERE session_id = ?", (transcript,))
        return True
    oldest = db.execute(
        "SELECT session_id, first_id, last_id FROM pasts p WHERE at < ? AND first_id ="
        " (SELECT min(first_id) FROM pasts WHERE session_id = p.session_id) LIMIT 1",
        (cutoff,),
    ).fetchone()
    if oldest:
        _expire_step(db, *oldest)
    return bool(oldest)


def _expire_step(db: Connection, past: str, first: int, last: int) -> None:
    through, its_row = min(last, first + STEP_IDS), "WHERE session_id = ? AND first_id = ?"
    unindex_through(db, past, through, trim=False)
    db.execute("DELETE FROM transcript WHERE session_id = ? AND id <= ?", (past, through))
    if through < last:
        db.execute(f"UPDATE pasts SET first_id = ? {its_row}", (through + 1, past, first))
        return
    unindex_through(db, past, through)
    db.execute(f"DELETE FROM pasts {its_row}", (past, first))
    if not db.execute("SELECT 1 FROM transcript WHERE session_id = ?", (past,)).fetchone():
        unindex_session(db, past)  # the next import starts its ids anew
        db.execute("UPDATE imports SET token = '' WHERE session_id = ?", (past,))
