"""A database of a gigabyte: one long chat that is built through the store, and copies of it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.bench.long_chat import SESSION
from runtime.events import TurnFinished, TurnOutcome
from runtime.store.codec import to_json
from runtime.store.state import SessionState

GROUP, MEMBERS = -500, range(2001, 2010)
FIRST_COPY = 500
_EVENT = TurnFinished(TurnOutcome.ANSWERED, 9000, 150, 8000, 1000, 9150)


def query(database: Path, statement: str, *values: object) -> list[tuple]:
    with closing(sqlite3.connect(database)) as db:
        return db.execute(statement, values).fetchall()


def megabytes(database: Path) -> float:
    [(size,)] = query(
        database, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    return size / 1e6


def fill(database: Path, size: float) -> None:
    """Give each turn an event, and copy the chat until the file has so many megabytes.

    The first copy is a group, whose members take turns.
    """
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.execute(
            "INSERT INTO events (session_id, at, trace_id, type, data)"
            " SELECT session_id, at, id, 'turn_finished', ? FROM transcript WHERE kind = 'user'",
            (to_json(_EVENT),),
        )
        db.execute("INSERT INTO sessions VALUES (?, ?)", (SESSION, to_json(SessionState())))
        member = f"'telegram:' || ({MEMBERS[0]} + id / 2 % {len(MEMBERS)})"
        _copy_chat(db, GROUP, source=f"CASE kind WHEN 'user' THEN {member} ELSE '' END")
        chat = FIRST_COPY
        while megabytes(database) < size:
            _copy_chat(db, chat := chat + 1, source="source")


def _copy_chat(db: sqlite3.Connection, chat: int, source: str) -> None:
    def copy(table: str, where: str, **changed: object) -> int | None:
        names = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
        columns = ", ".join(str(changed.get(name, name)) for name in names)
        statement = f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE {where}"
        return db.execute(statement).lastrowid

    its, name = f"session_id = '{SESSION}'", f"'telegram:{chat}'"
    copy("transcript", its, session_id=name, source=source)
    copy("views", its, session_id=name)
    copy("sessions", its, session_id=name)
    copy("events", its, session_id=name, id="NULL")
    copy("inbox", its, session_id=name, id="NULL", key=f"key || {name}")
    index = copy("indexed_chats", its, session_id=name, id="NULL")
    for table in ("segments", "blocks"):
        copy(table, f"chat = (SELECT id FROM indexed_chats WHERE {its})", chat=index)
