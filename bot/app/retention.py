"""Deleting what is older than `retention_days`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from runtime.address import CONSOLE, Address
from runtime.chats.chat import Chat
from runtime.chats.services import Services
from runtime.chats.session import Session
from runtime.chats.sessions import Sessions
from runtime.errors import StartError
from runtime.store.base import retry_until_stored
from runtime.store.lock import exclusive

log = logging.getLogger(__name__)

DAY = 86_400
SWEEP_EVERY = 3600


@dataclass(frozen=True, slots=True)
class Retention:
    """The hourly task that deletes old entries. Only the holder of the daemon's lock runs it."""

    days: int
    services: Services
    sessions: Sessions
    serves: Callable[[str], bool]
    data_dir: Path

    async def run(self) -> None:
        store, clock = self.services.store, self.services.clock
        while True:
            began = clock.now()
            cutoff = began - self.days * DAY
            for session_id in await retry_until_stored(partial(store.older_than, cutoff), clock):
                try:
                    with self._session(session_id) as session:
                        await session.edit(partial(Chat.expire, cutoff=cutoff), done=None)
                except StartError:
                    log.info("%s is in use, so its old entries stay for now", session_id)
                except Exception:
                    log.exception("%s: its old entries could not be deleted", session_id)
            await retry_until_stored(partial(store.sweep, cutoff), clock)
            await clock.sleep_until(began + SWEEP_EVERY)

    @contextmanager
    def _session(self, session_id: str) -> Iterator[Session]:
        address = Address.parse(session_id)
        if self.serves(session_id) or address.platform != CONSOLE:
            with self.sessions.use(session_id) as session:
                yield session
        else:  # a console chat, which `longthread chat` may have open
            with exclusive(self.data_dir, f"console-{address.chat}"):
                yield self.sessions.detached(session_id)
