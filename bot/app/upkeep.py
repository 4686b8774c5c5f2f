"""What the start leaves for later, so that a large database does not delay it."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from bot.auth.people import People
from bot.texts import outages
from runtime.messages import Outbound
from runtime.store.base import Store, StoreError, retry_until_stored
from runtime.system.clock import Clock

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Upkeep:
    """Looks for damage, and then does the store's chores. Only the daemon runs it."""

    store: Store
    clock: Clock
    people: People
    problems: dict[str, str]  # what `/healthz` fails for

    async def run(self) -> None:
        if damage := await self.store.damage():
            await self._report(damage)  # and write no more to it than the chats need
        else:
            await retry_until_stored(self.store.finish_chores, self.clock)

    async def _report(self, damage: str) -> None:
        log.error("The database is damaged (%s). Stop the daemon, and restore a backup.", damage)
        self.problems["database"] = "damaged; the log says more"
        posts = []
        for chat in self.people.admin_chats:
            with self.people.in_language_of(chat):
                posts.append(Outbound(chat, outages.database_damaged(damage)))
        with suppress(StoreError):  # the outbox may be what is damaged
            await self.store.accept([], posts)
