"""The ledger. It holds ids and numbers but no text, so /forget cannot reset a cap."""

import asyncio
import logging
from datetime import date

from runtime.store.engines.base import Connection, Engine
from runtime.store.ledger import EVERYONE, Charge, Payer, Spent, UsageLine
from runtime.store.sql.rows import ALL

log = logging.getLogger(__name__)

_SUMS = (
    *("calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("cost", "cache_misses", "cache_miss_tokens", "unpriced_calls"),
)
_SPLITS = {  # what to group by, and which rows
    "total": ("'total'", "true"),
    "chats": ("session_id", "purpose != 'job'"),
    "people": ("person", "person != ''"),
    "jobs": ("session_id", "purpose = 'job'"),
    "compactions": ("session_id", "purpose = 'compaction'"),
    "providers": ("provider", "true"),
}


class SqlLedger:
    def __init__(self, database: Engine) -> None:
        self._database = database

    def add(self, charge: Charge) -> None:
        self._database.submit(lambda db: _add(db, charge)).add_done_callback(_log_failure)

    async def spent(self, day: date, payer: Payer) -> tuple[Spent, Spent, Spent]:
        def read(db: Connection) -> tuple[Spent, Spent, Spent]:
            query = "SELECT tokens, cost, unpriced_calls FROM spend WHERE day = ? AND account = ?"
            rows = (db.execute(query, (str(day), name)).fetchone() for name in _accounts(payer))
            person, chat, everyone = (Spent(*row or ()) for row in rows)
            return person, chat, everyone

        return await self._database.submit(read)

    async def accounts(self, day: date) -> tuple[dict[str, Spent], ...]:
        kinds: dict[str, dict[str, Spent]] = {"person": {}, "chat": {}, EVERYONE: {}}
        query = "SELECT account, tokens, cost FROM spend WHERE day = ? ORDER BY account"
        for account, tokens, cost in await self._database.rows(query, str(day)):
            kinds[account.partition(" ")[0]][account.split(" ", 1)[-1]] = Spent(tokens, cost)
        return tuple(kinds.values())

    async def report(self, first: date, last: date) -> dict[str, list[UsageLine]]:
        return await self._database.submit(
            lambda db: {title: _split(db, first, last, *how) for title, how in _SPLITS.items()}
        )

    async def daily(self, day: date, most: int) -> dict[str, list[UsageLine]]:
        names = {"providers": "provider", "purposes": "purpose", "chats": "session_id"}
        return await self._database.submit(
            lambda db: {
                title: _split(db, day, day, name, "true", most if title == "chats" else ALL)
                for title, name in names.items()
            }
        )


def _split(
    db: Connection, first: date, last: date, name: str, rows: str, most: int = ALL
) -> list[UsageLine]:
    query = (
        f"SELECT {name}, {', '.join(f'sum({column})' for column in _SUMS)} FROM usage"
        f" WHERE day BETWEEN ? AND ? AND {rows} GROUP BY 1"
        " ORDER BY sum(cost) DESC, sum(input_tokens) DESC, 1 LIMIT ?"
    )
    return [UsageLine(*row) for row in db.execute(query, (str(first), str(last), most))]


def _accounts(payer: Payer) -> tuple[str, str, str]:
    # A Telegram person and their direct chat have the same id.
    return f"person {payer.person}", f"chat {payer.session_id}", EVERYONE


def _add(db: Connection, charge: Charge) -> None:
    day, payer, usage = str(charge.day), charge.payer, charge.usage
    missed = bool(usage.input_tokens) and not usage.cache_read_tokens  # a refusal has no input
    cost, unpriced = charge.cost or 0.0, int(charge.cost is None)
    db.execute(
        f"INSERT INTO usage (day, session_id, person, purpose, provider, {', '.join(_SUMS)})"
        " VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (day, session_id, person, purpose, provider) DO UPDATE SET "
        + ", ".join(f"{column} = usage.{column} + excluded.{column}" for column in _SUMS),
        (
            *(day, payer.session_id, payer.person, payer.purpose.value, charge.provider),
            *(usage.input_tokens, usage.output_tokens),
            *(usage.cache_read_tokens, usage.cache_write_tokens, cost),
            *(missed, missed * usage.input_tokens, unpriced),
        ),
    )
    tokens = usage.input_tokens + usage.output_tokens
    db.executemany(
        "INSERT INTO spend VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, account) DO UPDATE"
        " SET tokens = spend.tokens + excluded.tokens, cost = spend.cost + excluded.cost,"
        " unpriced_calls = spend.unpriced_calls + excluded.unpriced_calls",
        [(day, account, tokens, cost, unpriced) for account in _accounts(payer)],
    )


def _log_failure(write: "asyncio.Future[None]") -> None:
    if error := write.exception():
        log.error("A model call's usage went uncounted: %s", error)
