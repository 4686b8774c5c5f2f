"""Telling a refusal from an outage or a bad key, where the HTTP status does not.

llama.cpp answers 500 to a request that its template cannot render, and a firewall answers 403 to a
text that it blocks. Neither does so to a harmless request. So the harmless and the failing request
are sent alternately. If calls fail at random, at whatever rate, "harmless passes, then the other
fails" happens at most one time in four, and several such pairs in a row mean a refusal.
"""

from collections.abc import Awaitable, Callable
from enum import Enum, auto

from runtime.agents.model import Model
from runtime.providers.base import Fault, ProviderError

AMBIGUOUS = frozenset({200, 403, 500, 502, 504})  # 200: an error inside a stream
FAILURES_PER_PROBE = 4
PAIRS = 3  # pairs in a row that confirm a refusal
PAIRS_IF_FLAKY = 10
FLAKY_FOR = 600.0  # seconds after a failure that proved to be no refusal


class Verdict(Enum):
    """What `Recovery` should do about an error."""

    REFUSAL = auto()  # treat it as a refusal of this request
    ASK_AGAIN = auto()  # the harmless request passed, so resend the failing one
    AS_REPORTED = auto()  # raise it as the outage or bad key that its status names


class AmbiguousErrors:
    """Counts a model's failures since its last answer, and judges them for one `Recovery`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._failures = 0
        self._pairs = 0
        self._confirmed = False  # enough pairs have shown that the failures are refusals
        self.is_outage = False  # the last error is known not to be the request's fault

    def note_answer(self) -> None:
        if self._failures and not self._confirmed:
            self._mark_flaky()
        self._failures, self._pairs, self._confirmed = 0, 0, False

    async def judge(
        self,
        error: ProviderError,
        harmless_passes: Callable[[], Awaitable[bool]],
        *,
        probe_at_once: bool,
    ) -> Verdict:
        busy = error.retry_after is not None or "overloaded" in str(error).lower()
        self.is_outage = error.status not in AMBIGUOUS or busy
        if self.is_outage:
            self._pairs = 0
            return Verdict.AS_REPORTED
        flaky = self._model.clock.now() < self._model.flaky_until
        self._confirmed |= self._pairs >= (PAIRS_IF_FLAKY if flaky else PAIRS)
        if self._confirmed:
            return Verdict.REFUSAL
        if not self._pairs:
            self._failures += 1
            if (
                error.fault is Fault.UNAVAILABLE
                and not probe_at_once
                and self._failures % FAILURES_PER_PROBE
            ):
                return Verdict.AS_REPORTED
        if await harmless_passes():
            self._pairs += 1
            return Verdict.ASK_AGAIN
        self._pairs, self.is_outage = 0, True
        self._mark_flaky()
        return Verdict.AS_REPORTED

    def _mark_flaky(self) -> None:
        self._model.flaky_until = self._model.clock.now() + FLAKY_FOR
