"""A started provider: its window as it turns out to be, and what its calls cost."""

import asyncio
import logging
from dataclasses import dataclass

from runtime.clock import Clock
from runtime.context.estimate import estimate_tokens
from runtime.context.limits import total
from runtime.providers.base import (
    Completion,
    ModelInfo,
    Provider,
    ProviderError,
    Request,
    Usage,
)
from runtime.providers.prices import Prices
from runtime.providers.settings import ProviderSettings
from runtime.spend import Meter
from runtime.store.ledger import Payer

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Cache:
    """The prompt cache of a Claude model, which expires, and costs extra to write again."""

    ttl: float
    prunes_by_default: bool

    @classmethod
    def of(cls, settings: ProviderSettings) -> "Cache | None":
        ttl = 3600.0 if settings.cache_ttl == "1h" else 300.0
        return cls(ttl, settings.kind == "anthropic") if settings.serves_claude else None


@dataclass(eq=False)
class Model:
    name: str
    provider: Provider
    info: ModelInfo
    clock: Clock
    cache: Cache | None = None
    meter: Meter | None = None
    prices: Prices | None = None

    def __post_init__(self) -> None:
        self.window = self.info.window
        self.summary_slots = asyncio.Semaphore(self.info.summary_slots)
        self.shunned_until = 0.0

    async def complete(self, request: Request, payer: Payer) -> Completion:
        """One call. Every call passes here, so none escapes the caps."""
        if self.meter:
            await self.meter.check(payer)
        try:
            answer = await self.provider.complete(request)
        except asyncio.CancelledError:
            self._charge(payer, request, Completion(""))  # a stopped call is billed all the same
            raise
        except ProviderError as error:
            if error.usage:
                self._charge(payer, request, Completion("", usage=error.usage))
            if error.window and (self.window is None or error.window < self.window):
                log.warning("Provider %s has a window of %d tokens", self.name, error.window)
                self.window = error.window
            raise
        self._charge(payer, request, answer)
        if self.meter:
            await self.meter.review(payer)
        return answer

    def _charge(self, payer: Payer, request: Request, answer: Completion) -> None:
        usage = answer.usage
        if not usage.input_tokens:  # the server did not say
            written = estimate_tokens(answer.text, *(call.arguments for call in answer.tool_calls))
            tools = sum(tool.tokens for tool in request.tools)
            usage = Usage(tools + total(request.history.to_model_messages()), written)
        cost = self.prices.cost(usage, self.cache.ttl if self.cache else None) if self.prices else 0
        if self.meter:
            self.meter.charge(payer, self.name, usage, cost)
