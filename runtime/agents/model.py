"""A started provider: its window and habits as they turn out to be, and what its calls cost."""

import asyncio
import logging
from dataclasses import dataclass, replace

from runtime.agents.quirks import Habits, read_habits, write_habits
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
        self.unsteady_until = 0.0  # it has lately failed by chance
        self.habits = Habits()
        self.refuses_reasoning_of: set[str] = set()  # chats
        self.largest_taken = 0  # the estimate for the largest request that it has answered
        self.cured_by_trims = 0
        self._habits_read = False
        self._loaded_window = 0

    @property
    def drops_input(self) -> bool:
        """It is known to answer a request that is too large, without the oldest part."""
        return self.info.may_drop_input and bool(self._loaded_window or self.habits.window)

    def form_for(self, chat: str) -> Form:
        own = {Plain.NO_REASONING} if chat in self.refuses_reasoning_of else set()
        return self.info.form | self.habits.form | own

    async def prepare(self) -> None:
        """Bring `window` and `habits` up to date. Call it before fitting a request."""
        if self.meter and not self._habits_read:
            stored = await read_habits(self.meter.store, self.name, self.info)
            if not self._habits_read:
                self.habits, self._habits_read = stored, True
        if self.habits != Habits() and not self.habits.hold_at(self.clock.now()):
            self.habits, self.window = Habits(), self.info.window
            self.largest_taken = 0
        if self.info.ask_window and not self._loaded_window:
            self._loaded_window = await self.info.ask_window()
        self._narrow(self._loaded_window)
        self._narrow(self.habits.window)

    async def learn(self, form: Form = USUAL, window: int | None = None) -> None:
        if new := form - self.habits.form:
            log.warning("Provider %s needs %s", self.name, described(new))
        if not (new or window):
            return
        self._narrow(window)
        self.habits = Habits(self.habits.form | new, window or self.habits.window, self.clock.now())
        if self.meter:
            await write_habits(self.meter.store, self.name, self.info, self.habits)

    def _narrow(self, window: int | None) -> None:
        if window and (self.window is None or window < self.window):
            log.warning("Provider %s has a window of %d tokens", self.name, window)
            self.window = window

    async def complete(self, request: Request, payer: Payer, *, probe: bool = False) -> Completion:
        """One call. Every call is counted here, and only a probe after one escapes the caps."""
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
                self.meter.charge(payer, self.name, Usage(), 0)  # a call, though nobody bills it
            self._narrow(error.window)
            raise
        self._charge(payer, request, answer)
        if self.meter:
            await self.meter.review(payer)
        return answer

    def _charge(self, payer: Payer, request: Request, answer: Completion) -> None:
        usage = answer.usage
        if not usage.input_tokens:  # the server did not say
            written = estimate_tokens(answer.text, *(call.arguments for call in answer.tool_calls))
            usage = Usage(request.tokens, written)
        cost = self.prices.cost(usage, self.cache.ttl if self.cache else None) if self.prices else 0
        if self.meter:
            self.meter.charge(payer, self.name, usage, cost)
