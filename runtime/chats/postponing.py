"""How long a turn waits for a provider that stays down."""

from runtime.providers.base import Fault, ProviderError

RETRY_EVERY = 30.0  # seconds
LONGEST_WAIT = 6 * 3600.0
LONGEST_RETRY_AFTER = 3600.0  # a Retry-After this long means that a quota is used up


class Postponed(Exception):
    """Tells the inbox to retry a turn later, because its provider is down.

    The turn is stored as far as it got, and its message is still in the inbox.
    """

    def __init__(self, until: float, at_least_until: float, provider: str) -> None:
        super().__init__()
        self.until = until
        self.at_least_until = at_least_until  # the provider's Retry-After
        self.provider = provider


def postponement(error: object, provider: str, now: float, since: float) -> Postponed | None:
    """None unless the error is an outage worth waiting for. `since` is when the waiting began."""
    if not isinstance(error, ProviderError) or error.fault is not Fault.UNAVAILABLE:
        return None
    asked = error.retry_after or 0
    if asked >= LONGEST_RETRY_AFTER or now >= since + LONGEST_WAIT:
        return None
    return Postponed(now + max(asked, RETRY_EVERY), now + asked, provider)
