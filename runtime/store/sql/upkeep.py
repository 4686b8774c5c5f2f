"""Doing the chores, and sweeping out old rows, in steps between which the chats go on."""

from collections.abc import Sequence
from typing import TypeVar

from runtime.search.past import past_of
from runtime.store.base import StoreError
from runtime.store.engines.base import Connection, Engine, Operation
from runtime.store.sql import deletion, index, members, names
from runtime.store.sql.chores import DELETIONS, STEP_ROWS, Chore, Step, Task, first_chore, in_steps
from runtime.store.sql.rows import ALL

T = TypeVar("T")

_STEPS: dict[Task, Step] = {
    Task.ERASE_ENTRIES: deletion.erase_entries,
    Task.ERASE_EVENTS: deletion.erase_events,
    Task.REWRITE_ENTRIES: members.rewrite_entries,
    Task.EXPIRE_ENTRIES: deletion.expire_entries,
    Task.EXPIRE_QUOTES: deletion.expire_quotes,
    Task.DROP_INDEX: index.drop_index,
    Task.NOTE_SPEAKERS: names.note_earlier_speakers,
    Task.REPACK_INDEX: index.repack,
}


async def do_chores(database: Engine, tasks: Sequence[Task], session_id: str = "") -> None:
    """Finish these tasks, for one session or for all."""

    def step(db: Connection, _: int) -> int | None:
        if chore := first_chore(db, tasks, _transcripts(session_id)):
            chore.step(db, _STEPS[chore.task])
        return 0 if chore else None

    await in_steps(database, step)


async def read_after(
    database: Engine, tasks: Sequence[Task], session_id: str, read: Operation[T]
) -> T:
    """Read a session once these tasks are finished, so that it is never seen half erased."""

    def attempt(db: Connection) -> list[T]:
        return [] if first_chore(db, tasks, _transcripts(session_id)) else [read(db)]

    while not (result := await database.submit(attempt)):
        try:
            await do_chores(database, tasks, session_id)
        except StoreError as error:  # such as on a connection that only reads
            raise StoreError(
                f"{session_id} is being erased in part or whole, and can be read once the daemon "
                f"has finished that. {error}"
            ) from None
    return result[0]


def _transcripts(session_id: str) -> list[str]:
    return [session_id, past_of(session_id)] if session_id else []


async def finish_deletions(database: Engine) -> None:
    """Every session's, and then the scrub that they ask for. One that fails stays owed."""

    def owed_now(db: Connection) -> Chore | None:
        return first_chore(db, [*DELETIONS, Task.SCRUB])

    while (owed := await database.submit(owed_now)) and owed.task is not Task.SCRUB:
        await do_chores(database, DELETIONS)
    if owed and await database.scrub_fully(database.scrubs):
        unchanged = "task = ? AND reached = ?"
        await database.rows(f"DELETE FROM chores WHERE {unchanged}", owed.task.value, owed.reached)


async def delete_where(database: Engine, table: str, condition: str, *values: object) -> None:
    """For a condition that no index serves. Each step looks at a stretch of the table's ids."""

    def step(db: Connection, after: int) -> int | None:
        query = f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
        (last,) = db.execute(query, (after, 2 * STEP_ROWS)).fetchone() or (None,)
        stretch = f"id > ? AND id <= ? AND {condition}"
        db.execute(f"DELETE FROM {table} WHERE {stretch}", (after, last or ALL, *values))
        return last and int(last)

    await in_steps(database, step)
