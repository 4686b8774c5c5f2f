"""Deleting what is older than `retention_days`."""

import logging
from collections.abc import Callable
from functools import partial

from runtime import edits
from runtime.services import Services
from runtime.sessions import Sessions
from runtime.store.base import insist

log = logging.getLogger(__name__)

DAY = 86_400
SWEEP_EVERY = 3600


async def keep_only(
    days: int, services: Services, sessions: Sessions, serves: Callable[[str], bool]
) -> None:
    """Sweep now and then every hour. A chat is left to the process that serves it."""
    store, clock = services.store, services.clock
    while True:
        began = clock.now()
        cutoff = began - days * DAY
        for session_id, through in await insist(partial(store.older_than, cutoff), clock):
            if serves(session_id):
                with sessions.use(session_id) as session:
                    try:
                        await session.edit(partial(edits.expire, through=through), done=None)
                    except Exception:
                        log.exception("%s: its old entries could not be deleted", session_id)
        await insist(partial(store.sweep, cutoff), clock)
        await clock.sleep_until(began + SWEEP_EVERY)
