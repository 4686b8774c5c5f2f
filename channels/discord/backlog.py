"""Messages on their way to the store. Discord never sends one twice, so they wait here."""

import asyncio
import logging

from channels.base import Incoming, Receive
from runtime.clock import Backoff, Clock
from runtime.store.base import StoreError

log = logging.getLogger(__name__)

CAPACITY = 10_000  # a store that stays down must not cost the process its memory too
_BATCH = 100
_LAST_TRY_SECONDS = 2


class Backlog:
    def __init__(self, clock: Clock) -> None:
        self._waiting: list[Incoming] = []
        self._arrived = asyncio.Event()
        self._backoff = Backoff(clock)

    def add(self, incoming: Incoming) -> None:
        if len(self._waiting) >= CAPACITY:
            log.error("Discord: dropped %s; too many wait for the store", incoming.message.key)
            return
        self._waiting.append(incoming)
        self._arrived.set()

    async def deliver(self, receive: Receive) -> None:
        """Hand messages over in the order they came, until cancelled."""
        while True:
            await self._arrived.wait()
            try:
                await self._drain(receive)
            except StoreError as error:
                log.error("Discord: holding %d unstored messages: %s", len(self._waiting), error)
                await self._backoff.pause()

    async def flush(self, receive: Receive) -> None:
        """A last, short try at shutdown. What was stored after all is known by its key."""
        try:
            async with asyncio.timeout(_LAST_TRY_SECONDS):
                await self._drain(receive)
        except (StoreError, TimeoutError):
            log.error("Discord: stopped with %d messages unstored", len(self._waiting))

    async def _drain(self, receive: Receive) -> None:
        while batch := self._waiting[:_BATCH]:
            await receive(batch)
            del self._waiting[: len(batch)]
            self._backoff.reset()
        self._arrived.clear()
