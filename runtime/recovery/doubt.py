"""Telling a refusal from an outage or a bad key, where the status does not.

llama.cpp answers 500 to a request that its template cannot render, and a firewall answers 403 to
a text that it dislikes. Neither does so to a harmless request.
"""

from collections.abc import Awaitable, Callable
from enum import Enum, auto

from runtime.providers.base import Fault, ProviderError

AMBIGUOUS = frozenset({200, 403, 500, 502, 504})  # 200: an error inside a stream
FAILURES_PER_PROBE = 4
CONFIRMATIONS = 2  # the outage may have ended just before the probe


class Verdict(Enum):
    REFUSAL = auto()
    ASK_AGAIN = auto()
    AS_IT_SAYS = auto()


class Doubt:
    def __init__(self, *, eager: bool = False) -> None:
        """`eager`: no retry follows a failure, so each one draws a probe."""
        self._per_probe = 1 if eager else FAILURES_PER_PROBE
        self._failures = 0
        self._unconfirmed: int | None = None  # set once a harmless request has passed

    def clear(self) -> None:
        self._failures, self._unconfirmed = 0, None

    async def judge(
        self, error: ProviderError, harmless_passes: Callable[[], Awaitable[bool]]
    ) -> Verdict:
        busy = error.retry_after is not None or "overloaded" in str(error).lower()
        if error.status not in AMBIGUOUS or busy:
            return Verdict.AS_IT_SAYS
        if self._unconfirmed is None:
            self._failures += 1
            early = error.fault is Fault.UNAVAILABLE and self._failures % self._per_probe
            if early or not await harmless_passes():
                return Verdict.AS_IT_SAYS
            self._unconfirmed = CONFIRMATIONS
        self._unconfirmed -= 1
        return Verdict.ASK_AGAIN if self._unconfirmed >= 0 else Verdict.REFUSAL
