"""Which model to try next, and when, so that one call rides out an outage."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass

from runtime.agents.model import Model
from runtime.providers.base import Fault, ProviderError
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

PATIENCE = 90.0  # seconds from the first failure
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
SHUNNED = 30.0  # seconds for which other calls put a model that has just failed last in order


@dataclass(slots=True)
class _Candidate:
    """A model that the call may still try, and its back-off."""

    model: Model
    ready_at: float = 0.0
    pause: float = FIRST_PAUSE


class RetrySchedule:
    """The order and timing of one call's tries across a model and its fallbacks.

    `ModelCaller` makes one per call. A fallback is tried at once, and waiting begins only when
    every model has failed.
    """

    def __init__(self, models: Sequence[Model], patience: float = PATIENCE) -> None:
        self._patience = patience
        self._clock: Clock = models[0].clock
        now = self._clock.now()
        ordered = sorted(models, key=lambda model: now < model.shunned_until)
        self._candidates = [_Candidate(model) for model in ordered]
        self._deadline: float | None = None
        self._primary = models[0]
        self._primary_error: ProviderError | None = None

    @property
    def model(self) -> Model:
        return self._next.model

    @property
    def _next(self) -> _Candidate:
        return min(self._candidates, key=lambda candidate: candidate.ready_at)

    async def after(self, error: ProviderError) -> None:
        """Return when `model` is worth a try, or raise the first model's error if none is."""
        failed, now = self._next, self._clock.now()
        self._deadline = self._deadline or now + self._patience
        if failed.model is self._primary:
            self._primary_error = error
        if error.fault is Fault.UNAVAILABLE:
            # Jitter keeps the chats that failed together from coming back together.
            failed.ready_at = now + (error.retry_after or 0) + failed.pause * random.uniform(0.5, 1)
            failed.pause = min(LONGEST_PAUSE, failed.pause * 2)
            failed.model.shunned_until = now + SHUNNED
        else:
            self._candidates.remove(failed)
        if not self._candidates or self._next.ready_at > self._deadline:
            raise self._primary_error or error
        wait = max(0.0, self._next.ready_at - now)
        log.warning(
            "Provider %s: %s. Trying %s in %.1f s.", failed.model.name, error, self.model.name, wait
        )
        await self._clock.sleep(wait)
