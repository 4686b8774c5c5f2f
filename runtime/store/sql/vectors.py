"""The vectors of each chat's passages. They belong to its row in the word index, and go with it.

After a change of model the chat starts over, and each step replaces the old model's rows.
"""

import json
from collections.abc import Callable, Collection, Mapping

from runtime.search.index import PassageId, Unembedded
from runtime.search.vectors import Vector
from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.index import add_chat, entries_after, indexed_chat

STEP_ENTRIES = 32
STEP_CHARS = 10_000
MOST_PASSAGES = 30_000  # compared with one query


class SqlVectors:
    """The `VectorIndex`."""

    def __init__(self, database: Engine) -> None:
        self._database = database
        self._watchers: list[Callable[[str], None]] = []

    def watch(self, watcher: Callable[[str], None]) -> None:
        self._watchers.append(watcher)

    def announce(self, session_id: str) -> None:
        for watcher in self._watchers:
            watcher(session_id)

    async def behind(self, model: str) -> list[str]:
        rows = await self._database.rows(
            "SELECT s.session_id"
            " FROM (SELECT session_id FROM sessions UNION SELECT session_id FROM pasts) s"
            " LEFT JOIN indexed_chats c ON c.session_id = s.session_id AND c.model = ?"
            " WHERE EXISTS (SELECT 1 FROM transcript t"
            " WHERE t.session_id = s.session_id AND t.id > coalesce(c.embedded, 0))",
            model,
        )
        return [session_id for (session_id,) in rows]

    async def unembedded(self, session_id: str, model: str) -> Unembedded | None:
        def read(db: Connection) -> Unembedded | None:
            chat = indexed_chat(db, session_id)
            after = chat.embedded if chat and chat.model == model else 0
            entries, through = entries_after(db, session_id, after, STEP_ENTRIES, STEP_CHARS)
            if through == after:
                return None
            salt = (chat or add_chat(db, session_id)).salt
            return Unembedded(session_id, model, salt, after, through, entries)

        return await self._database.submit(read)

    async def add(self, work: Unembedded, vectors: Mapping[PassageId, Vector]) -> None:
        await self._database.submit(lambda db: _add(db, work, vectors))

    async def signs(
        self, session_id: str, model: str, after: int, through: int
    ) -> list[tuple[PassageId, bytes]]:
        def read(db: Connection) -> list[tuple[PassageId, bytes]]:
            if not (chat := indexed_chat(db, session_id)) or chat.model != model:
                return []
            rows = db.execute(
                "SELECT entry, passage, signs FROM vectors WHERE chat = ? AND entry > ?"
                " AND entry <= ? ORDER BY entry DESC, passage DESC LIMIT ?",
                (chat.id, after, min(through, chat.embedded), MOST_PASSAGES),
            )
            return [((entry, passage), signs) for entry, passage, signs in rows]

        return await self._database.submit(read)

    async def values(self, session_id: str, ids: Collection[PassageId]) -> dict[PassageId, bytes]:
        rows = await self._database.rows(
            "SELECT entry, passage, packed FROM vectors"
            " WHERE chat = (SELECT id FROM indexed_chats WHERE session_id = ?)"
            " AND entry IN (SELECT value FROM json_each(?))",
            session_id,
            json.dumps([*{entry for entry, _ in ids}]),
        )
        return {(entry, n): packed for entry, n, packed in rows if (entry, n) in ids}


def _add(db: Connection, work: Unembedded, vectors: Mapping[PassageId, Vector]) -> None:
    chat = indexed_chat(db, work.session_id)
    if chat is None or chat.salt != work.salt:
        return
    step = work.after, work.through
    query = "SELECT id FROM transcript WHERE session_id = ? AND id > ? AND id <= ?"
    unexpired = {entry_id for (entry_id,) in db.execute(query, (work.session_id, *step))}
    db.execute("DELETE FROM vectors WHERE chat = ? AND entry > ? AND entry <= ?", (chat.id, *step))
    db.executemany(
        "INSERT INTO vectors VALUES (?, ?, ?, ?, ?)",
        [(chat.id, *key, v.signs, v.values) for key, v in vectors.items() if key[0] in unexpired],
    )
    change = "UPDATE indexed_chats SET model = ?, embedded = ? WHERE id = ?"
    db.execute(change, (work.model, work.through, chat.id))
