"""Telling a refusal from an outage or a bad key, where the status does not.

llama.cpp answers 500 to a request that its template cannot render, and a firewall answers 403 to
a text that it dislikes. Neither does so to a harmless request. So the two are sent in turns.
Whatever share of calls fails by chance, chance passes such a pair one time in four at most.
"""

from collections.abc import Awaitable, Callable
from enum import Enum, auto

from runtime.agents.model import Model
from runtime.providers.base import Fault, ProviderError

AMBIGUOUS = frozenset({200, 403, 500, 502, 504})  # 200: an error inside a stream
FAILURES_PER_PROBE = 4
PAIRS = 3  # in a row, of a harmless request that passes and the doubted one that fails
PAIRS_IF_UNSTEADY = 10
UNSTEADY_FOR = 600.0  # seconds after a failure that proved to be no refusal


class Verdict(Enum):
    REFUSAL = auto()
    ASK_AGAIN = auto()
    AS_IT_SAYS = auto()


class AmbiguousErrors:
    """The failures since a model's last answer to one `Recovery`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._failures = 0
        self._pairs = 0
        self._settled = False  # the failures are refusals

    def note_answer(self) -> None:
        if self._failures and not self._settled:
            self._note_chance()
        self._failures, self._pairs, self._settled = 0, 0, False

    async def judge(
        self, error: ProviderError, harmless_passes: Callable[[], Awaitable[bool]], *, eager: bool
    ) -> Verdict:
        busy = error.retry_after is not None or "overloaded" in str(error).lower()
        if error.status not in AMBIGUOUS or busy:
            self._pairs = 0
            return Verdict.AS_IT_SAYS
        unsteady = self._model.clock.now() < self._model.unsteady_until
        self._settled |= self._pairs >= (PAIRS_IF_UNSTEADY if unsteady else PAIRS)
        if self._settled:
            return Verdict.REFUSAL
        if not self._pairs:
            self._failures += 1
            if (
                error.fault is Fault.UNAVAILABLE
                and not eager
                and self._failures % FAILURES_PER_PROBE
            ):
                return Verdict.AS_IT_SAYS
        if await harmless_passes():
            self._pairs += 1
            return Verdict.ASK_AGAIN
        self._pairs = 0
        self._note_chance()
        return Verdict.AS_IT_SAYS

    def _note_chance(self) -> None:
        self._model.unsteady_until = self._model.clock.now() + UNSTEADY_FOR
