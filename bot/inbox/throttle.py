"""Counting messages per minute."""

from collections import deque

from runtime.messages import Inbound

WINDOW = 60.0


class Throttle:
    """A sliding-window rate limit for each account, used by `MessageReceiver`.

    It goes by the time of sending, so a backlog after an outage is not taken for a flood.
    """

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._recent: dict[str, deque[tuple[float, str]]] = {}  # least recently admitted first

    def admits(self, account: str, message: Inbound) -> bool:
        """Count the message, once, unless that would pass the limit. A limit of 0 is none."""
        recent = self._recent.get(account) or deque(maxlen=self._per_minute)
        if not self._per_minute or (message.at, message.key) in recent:
            return True
        if len(recent) == self._per_minute and message.at - recent[0][0] < WINDOW:
            return False
        recent.append((message.at, message.key))
        self._recent.pop(account, None)
        self._recent[account] = recent
        while message.at - self._recent[oldest := next(iter(self._recent))][-1][0] >= WINDOW:
            del self._recent[oldest]
        return True
