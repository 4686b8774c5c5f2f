"""A started provider: its sizes, and calls that ride out a passing fault."""

import asyncio
import logging
from dataclasses import dataclass

from runtime.clock import Clock
from runtime.providers.base import Completion, Fault, ModelInfo, Provider, ProviderError, Request
from runtime.providers.settings import ProviderSettings

log = logging.getLogger(__name__)

RETRY_DELAYS = (1.0, 3.0, 9.0)
LONGEST_WAIT = 60.0


@dataclass(frozen=True, slots=True)
class Cache:
    """The prompt cache of a Claude model, which expires, and costs extra to write again."""

    ttl: float
    prunes_by_default: bool

    @classmethod
    def of(cls, settings: ProviderSettings) -> "Cache | None":
        ttl = 3600.0 if settings.cache_ttl == "1h" else 300.0
        return cls(ttl, settings.kind == "anthropic") if settings.serves_claude else None


class Model:
    def __init__(
        self,
        name: str,
        provider: Provider,
        info: ModelInfo,
        clock: Clock,
        cache: Cache | None = None,
    ) -> None:
        self.name = name
        self.info = info
        self.cache = cache
        self.window = info.window
        self.summary_slots = asyncio.Semaphore(info.summary_slots)
        self._provider = provider
        self._clock = clock

    async def complete(self, request: Request) -> Completion:
        for delay in RETRY_DELAYS:
            try:
                return await self.complete_once(request)
            except ProviderError as error:
                wait = max(delay, error.retry_after or 0)
                if error.fault is not Fault.UNAVAILABLE or wait > LONGEST_WAIT:
                    raise
                log.warning("Provider %s: %s. Trying again in %.0f s.", self.name, error, wait)
                await self._clock.sleep(wait)
        return await self.complete_once(request)

    async def complete_once(self, request: Request) -> Completion:
        try:
            return await self._provider.complete(request)
        except ProviderError as error:
            if error.window and (self.window is None or error.window < self.window):
                log.warning("Provider %s has a window of %d tokens", self.name, error.window)
                self.window = error.window
            raise
