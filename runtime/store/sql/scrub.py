"""Getting an erased chat's words off the disk."""

from runtime.store.engines.base import Connection, Engine


class SqlScrub:
    """The `Scrub`. It keeps its progress, so a retry does not scrub the file again."""

    def __init__(self, database: Engine, session_id: str) -> None:
        self._database = database
        self._session_id = session_id
        self._last_post: int | None = None
        self._scrubs_before: int | None = None

    async def attempt(self) -> bool:
        if self._scrubs_before is None:
            if await self._database.submit(self._has_unsent_posts):
                return False
            self._scrubs_before = self._database.scrubs
        return await self._database.scrub_fully(self._scrubs_before)

    def _has_unsent_posts(self, db: Connection) -> bool:
        """The replies that were on their way at the erasure hold the chat's words too."""
        if self._last_post is None:
            (self._last_post,) = db.execute("SELECT coalesce(max(id), 0) FROM outbox").fetchone()
        earlier = "FROM outbox WHERE session_id = ? AND id <= ?"
        values = self._session_id, self._last_post
        db.execute(f"DELETE {earlier} AND refused IS NOT NULL", values)
        return bool(db.execute(f"SELECT 1 {earlier}", values).fetchall())
