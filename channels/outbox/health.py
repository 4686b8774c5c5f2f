"""Noticing that a channel which is connected gets nothing out."""

from collections import defaultdict

from channels.base import ChatUnreachable, SendLater
from runtime.system.clock import Clock

IN_A_ROW = 3
FORGOTTEN_AFTER = 600.0  # seconds; with nothing to send, no success would clear the failures
PROBLEM = "its sends are failing; the log says why"


class SendHealth:
    """Counts one channel's failed sends since its last success. Each `Sender` reports to it."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failed = defaultdict[int, int](int)  # tries that count, by outbox id
        self._last_failure = 0.0

    @property
    def problem(self) -> str | None:
        """It names no error, since /healthz needs no token."""
        return PROBLEM if self._is_fresh and sum(self._failed.values()) >= IN_A_ROW else None

    @property
    def _is_fresh(self) -> bool:
        return self._clock.now() - self._last_failure < FORGOTTEN_AFTER

    def succeeded(self) -> None:
        self._failed.clear()

    def failed(self, message: int, error: Exception) -> None:
        if isinstance(error, ChatUnreachable):  # someone who blocks the bot is no outage
            return
        if not self._is_fresh:
            self._failed.clear()
        self._last_failure = self._clock.now()
        # A refusal may be the message's own fault, so it counts once however it is then tried.
        self._failed[message] = self._failed[message] + 1 if isinstance(error, SendLater) else 1
