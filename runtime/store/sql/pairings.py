"""Pairings."""

from dataclasses import astuple

from runtime.store.engines.base import Connection, Engine
from runtime.store.pairings import Pairing


class SqlPairings:
    def __init__(self, database: Engine) -> None:
        self._database = database

    async def all(self, since: float) -> list[Pairing]:
        query = (
            "SELECT * FROM pairings WHERE approved_at IS NOT NULL OR asked_at >= ?"
            " ORDER BY asked_at, person"
        )
        return await self._pairings(query, since)

    async def is_approved(self, person: str) -> bool:
        query = "SELECT * FROM pairings WHERE person = ? AND approved_at IS NOT NULL"
        return bool(await self._pairings(query, person))

    async def ask(self, request: Pairing, since: float, most: int) -> Pairing | None:
        def ask(db: Connection) -> Pairing | None:
            db.execute("DELETE FROM pairings WHERE approved_at IS NULL AND asked_at < ?", (since,))
            db.execute(
                "INSERT INTO pairings SELECT ?, ?, ?, ?, ?, ?"
                " WHERE (SELECT count(*) FROM pairings WHERE approved_at IS NULL) < ?"
                " ON CONFLICT (person) DO NOTHING",
                (*astuple(request), most),
            )
            rows = db.execute("SELECT * FROM pairings WHERE person = ?", (request.person,))
            return next((Pairing(*row) for row in rows), None)

        return await self._database.submit(ask)

    async def approve(self, code: str, since: float, now: float) -> Pairing | None:
        rows = await self._pairings(
            "UPDATE pairings SET approved_at = ?"
            " WHERE code = ? AND approved_at IS NULL AND asked_at >= ? RETURNING *",
            now,
            code,
            since,
        )
        return next(iter(rows), None)

    async def remove(self, person_or_code: str) -> Pairing | None:
        rows = await self._pairings(
            "DELETE FROM pairings WHERE person = ? OR (code = ? AND approved_at IS NULL)"
            " RETURNING *",
            person_or_code,
            person_or_code,
        )
        return next(iter(rows), None)

    async def _pairings(self, statement: str, *values: object) -> list[Pairing]:
        return [Pairing(*row) for row in await self._database.rows(statement, *values)]
