"""The rows of an import that is under way, or was cut off.

An import writes its entries straight into `transcript`, a few at a time. Until its last commit, a
row in `imports` says after which id they begin, and readers stop there.
"""

from runtime.store.engines.base import Connection
from runtime.store.sql.rows import ALL


def shown_through(db: Connection, transcript: str) -> int:
    """The highest id that is not part of an unfinished import."""
    query = "SELECT after_id FROM imports WHERE session_id = ?"
    row = db.execute(query, (transcript,)).fetchone()
    return row[0] if row else ALL


def is_staging(db: Connection, transcript: str) -> bool:
    return shown_through(db, transcript) != ALL


def last_shown(db: Connection, transcript: str) -> int:
    """The id of the last entry that counts, or 0."""
    query = "SELECT id FROM transcript WHERE session_id = ? AND id <= ? ORDER BY id DESC LIMIT 1"
    row = db.execute(query, (transcript, shown_through(db, transcript))).fetchone()
    return row[0] if row else 0
