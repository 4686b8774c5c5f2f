from collections.abc import Sequence
from sqlite3 import Connection

from runtime.messages import Entry
from runtime.store.database import Database


def index_entries(db: Connection, session_id: str, entries: Sequence[Entry]) -> None:
    """Called in the transaction that appends the entries."""


def unindex_session(db: Connection, session_id: str) -> None:
    """Called before the session's transcript is deleted."""


class SqliteIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
