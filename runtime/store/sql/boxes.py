"""Rows for the inbox and the outbox, which many operations add."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from runtime.messages import Inbound, Outbound
from runtime.store import codec
from runtime.store.base import Queued
from runtime.store.engines.base import Connection, Engine, Operation
from runtime.system.clock import Clock
from runtime.tokens import well_formed


def put_in_inbox(db: Connection, message: Inbound) -> bool:
    """False if the inbox already has a message with this key."""
    cursor = db.execute(
        f"INSERT INTO inbox ({codec.INBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (key) DO NOTHING",
        codec.inbound_to_row(message),
    )
    return cursor.rowcount == 1


def count_crashes(db: Connection, message: Inbound, crashes: int) -> None:
    query = "SELECT details FROM inbox WHERE key = ? AND done != 1"
    for (stored,) in db.execute(query, (message.key,)).fetchall():
        details = json.loads(stored) | {"attempted_in": message.attempted_in}
        if not message.attempted_in:
            del details["attempted_in"]
        change = "UPDATE inbox SET crashes = ?, details = ? WHERE key = ?"
        db.execute(change, (crashes, codec.to_json(details), message.key))


class OutboxRows:
    """Adds to the outbox in another operation's commit, and then tells the outbox's watchers."""

    def __init__(self, database: Engine, clock: Clock) -> None:
        self.watchers: list[Callable[[Queued], None]] = []
        self._database = database
        self._clock = clock

    async def write(
        self,
        operation: Operation[Sequence[Outbound]],
        then: Callable[[Connection, list[Queued]], None] | None = None,
    ) -> None:
        """Run an operation, and put what it returns in the outbox. `then` shares the commit."""
        now = self._clock.now()

        def write(db: Connection) -> list[Queued]:
            queued = [_enqueue(db, message, now) for message in operation(db)]
            if then:
                then(db, queued)
            return queued

        # Watchers hear of the commit even if its caller is cancelled meanwhile.
        future = self._database.submit(write)
        future.add_done_callback(self._announce)
        await asyncio.shield(future)

    def _announce(self, commit: "asyncio.Future[list[Queued]]") -> None:
        if commit.exception():
            return
        for queued in commit.result():
            for watcher in self.watchers:
                watcher(queued)


def _enqueue(db: Connection, message: Outbound, at: float) -> Queued:
    message = replace(message, text=well_formed(message.text))
    [(outbox_id,)] = db.execute(
        f"INSERT INTO outbox (at, {codec.OUTBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " RETURNING id",
        (at, *codec.outbound_to_row(message)),
    )
    return Queued(outbox_id, at, message)
