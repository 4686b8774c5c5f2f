"""Work that is too large for one transaction. Each step stores how far it came, in `chores`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.rows import first_rows

STEP_ROWS = 500
STEP_CHARS = 2_000_000  # a step ends sooner where entries hold images


class Task(IntEnum):
    """The numbers are stored."""

    ERASE_ENTRIES = 1
    ERASE_EVENTS = 2
    REWRITE_ENTRIES = 3
    EXPIRE_ENTRIES = 4
    EXPIRE_QUOTES = 5
    DROP_INDEX = 6  # its `through` is the index's id
    NOTE_SPEAKERS = 7
    REPACK_INDEX = 8
    SCRUB = 9  # of no session; its `reached` counts the deletions that ask for it


ERASURES = Task.ERASE_ENTRIES, Task.ERASE_EVENTS, Task.REWRITE_ENTRIES
DELETIONS = *ERASURES, Task.EXPIRE_ENTRIES, Task.EXPIRE_QUOTES, Task.DROP_INDEX
UPGRADES = Task.NOTE_SPEAKERS, Task.REPACK_INDEX


@dataclass(frozen=True, slots=True)
class Chore:
    """A task on the ids up to `through` in one transcript."""

    task: Task
    session_id: str
    through: int
    reached: int = 0

    def save(self, db: Connection) -> None:
        db.execute(
            "INSERT INTO chores VALUES (?, ?, ?, ?) ON CONFLICT (task, session_id, through)"
            " DO UPDATE SET reached = excluded.reached",
            (int(self.task), self.session_id, self.through, self.reached),
        )

    def step(self, db: Connection, step: "Step") -> None:
        """Take a step, and store the chore if more is left."""
        if (reached := step(db, self)) is not None:
            Chore(self.task, self.session_id, self.through, reached).save(db)
        else:
            where = "task = ? AND session_id = ? AND through = ?"
            values = int(self.task), self.session_id, self.through
            db.execute(f"DELETE FROM chores WHERE {where}", values)


Step = Callable[[Connection, Chore], int | None]  # returns the next `reached`, or None at the end


def first_chore(
    db: Connection, tasks: Sequence[Task], transcripts: Sequence[str] = ()
) -> Chore | None:
    """Of the task with the lowest number. With no transcripts, any will do."""
    where = f"task IN ({', '.join(str(task.value) for task in tasks)})"
    if transcripts:
        where += f" AND session_id IN ({', '.join('?' * len(transcripts))})"
    query = f"SELECT task, session_id, through, reached FROM chores WHERE {where}"
    row = db.execute(f"{query} ORDER BY task LIMIT 1", transcripts).fetchone()
    return Chore(Task(row[0]), *row[1:]) if row else None


def owe_scrub(db: Connection) -> None:
    """For a deletion that no command waits for, so that a kill leaves no copy for good."""
    owed = first_chore(db, [Task.SCRUB])
    Chore(Task.SCRUB, "", 0, owed.reached + 1 if owed else 1).save(db)


def cancel_chores(db: Connection, session_id: str, *tasks: Task) -> None:
    rows = [(int(task), session_id) for task in tasks]
    db.executemany("DELETE FROM chores WHERE task = ? AND session_id = ?", rows)


def next_ids(db: Connection, transcript: str, after: int, through: int) -> list[int]:
    """A step's worth of a transcript's ids."""
    query = (
        "SELECT id, length(text) + length(details) FROM transcript"
        " WHERE session_id = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?"
    )
    rows = db.execute(query, (transcript, after, through, STEP_ROWS))
    return [entry_id for entry_id, _ in first_rows(rows, STEP_CHARS, lambda row: row[1])]


async def in_steps(database: Engine, step: Callable[[Connection, int], int | None]) -> None:
    """Repeat a step, a transaction each, until it returns None.

    A step is given what the one before returned, and at first 0. Each is followed by a rest as long
    as itself, which leaves the database to the chats.
    """
    reached, began = 0, time.monotonic()

    def take(db: Connection) -> int | None:
        return step(db, reached)

    while (further := await database.submit(take)) is not None:
        await asyncio.sleep(time.monotonic() - began)
        reached, began = further, time.monotonic()
