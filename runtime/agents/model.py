"""A started provider: its window and quirks as they turn out to be, and what its calls cost."""

import asyncio
import logging
from dataclasses import dataclass, replace

from runtime.agents.health import ProviderHealth
from runtime.agents.quirks import Quirks, read_quirks, write_quirks
from runtime.agents.spend import Meter
from runtime.providers.base import (
    Completion,
    Fault,
    ModelInfo,
    Provider,
    ProviderError,
    Request,
    Usage,
)
from runtime.providers.form import USUAL, Form, Plain, described
from runtime.providers.list_prices import Tariff
from runtime.providers.prices import Prices
from runtime.providers.settings import ProviderSettings
from runtime.store.ledger import Payer
from runtime.system.clock import Clock
from runtime.tokens import estimate_tokens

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
    """A started provider and what has been learnt of it. All agents that use it share one."""

    name: str
    provider: Provider
    info: ModelInfo
    clock: Clock
    cache: Cache | None = None
    meter: Meter | None = None
    prices: Prices | None = None
    tariff: Tariff | None = None  # for when `prices` is unset

    def __post_init__(self) -> None:
        self.window = self.info.window
        self.summary_slots = asyncio.Semaphore(self.info.summary_slots)
        self.shunned_until = 0.0  # after an outage, other models are tried first until then
        self.flaky_until = 0.0  # it has lately failed at random; see `recovery.ambiguous`
        self.quirks = Quirks()
        self.refuses_reasoning_of: set[str] = set()  # the chats whose stored reasoning it refuses
        self.largest_accepted = 0  # estimated tokens of the largest request that it has answered
        self.cured_by_trims = 0  # refusals that a trim fixed; see `recovery.windows`
        self._quirks_read = False
        self._loaded_window = 0

    @property
    def drops_input(self) -> bool:
        """Whether the server is known to drop the oldest part of an oversized request silently."""
        return self.info.may_drop_input and bool(self._loaded_window or self.quirks.window)

    @property
    def health(self) -> ProviderHealth | None:
        return self.meter.health if self.meter else None

    def form_for(self, chat: str) -> Form:
        own = {Plain.NO_REASONING} if chat in self.refuses_reasoning_of else set()
        return self.info.form | self.quirks.form | own

    async def prepare(self) -> None:
        """Bring `window` and `quirks` up to date. Call it before fitting a request."""
        if self.meter and not self._quirks_read:
            stored = await read_quirks(self.meter.store, self.name, self.info)
            if not self._quirks_read:
                self.quirks, self._quirks_read = stored, True
        if self.quirks != Quirks() and not self.quirks.is_valid_at(self.clock.now()):
            self.quirks, self.window = Quirks(), self.info.window
            self.largest_accepted = 0
        if self.info.ask_window and not self._loaded_window:
            self._loaded_window = await self.info.ask_window()
        self._lower_window(self._loaded_window)
        self._lower_window(self.quirks.window)

    async def learn(self, form: Form = USUAL, window: int | None = None) -> None:
        if new := form - self.quirks.form:
            log.warning("Provider %s needs %s", self.name, described(new))
        if not (new or window):
            return
        self._lower_window(window)
        self.quirks = Quirks(self.quirks.form | new, window or self.quirks.window, self.clock.now())
        if self.meter:
            await write_quirks(self.meter.store, self.name, self.info, self.quirks)

    def _lower_window(self, window: int | None) -> None:
        if window and (self.window is None or window < self.window):
            log.warning("Provider %s has a window of %d tokens", self.name, window)
            self.window = window

    async def complete(self, request: Request, payer: Payer, *, probe: bool = False) -> Completion:
        """Make one call, and charge the payer. A probe is charged too, but no cap stops it."""
        if self.meter and not probe:
            await self.meter.check(payer)
        if self.drops_input and self.window and request.tokens > self.window and not probe:
            raise ProviderError(Fault.OVERFLOW, "the server would drop the oldest input")
        request = replace(request, chat=payer.session_id)
        try:
            answer = await self.provider.complete(request)
        except asyncio.CancelledError:
            self._charge(payer, request, Completion(""))  # a stopped call is billed all the same
            raise
        except ProviderError as error:
            if error.usage:
                self._charge(payer, request, Completion("", usage=error.usage))
            elif self.meter and error.fault in (Fault.REJECTED, Fault.OVERFLOW):
                self.meter.charge(payer, self.name, Usage(), 0)  # counted as a call, with no tokens
            self._lower_window(error.window)
            raise
        self._charge(payer, request, answer)
        if self.health:
            await self.health.answered(self.name)
        if self.meter:
            await self.meter.review(payer)
        return answer

    def _charge(self, payer: Payer, request: Request, answer: Completion) -> None:
        usage = answer.usage
        if not usage.input_tokens:  # the server did not say
            written = estimate_tokens(answer.text, *(call.arguments for call in answer.tool_calls))
            usage = Usage(request.tokens, written)
        prices = self.prices or (self.tariff and self.tariff(self.clock.now(), usage.input_tokens))
        cost = prices.cost(usage, self.cache.ttl if self.cache else None) if prices else None
        if self.meter:
            self.meter.charge(payer, self.name, usage, cost)
