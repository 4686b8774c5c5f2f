"""Limits new gateway sessions. Discord resets the token of a bot that opens 1,000 in a day."""

from channels.outbox.pacing import Rate
from runtime.store.base import Store
from runtime.system.clock import Clock

USUAL = Rate(interval=300, burst=30)  # at most 318 a day
# Without pacing a test may restart hundreds of times, but the token is still kept safe.
UNPACED = Rate(interval=300, burst=300)


class LoginLimiter:
    """Counts logins for `GatewayConnection`. The count is stored, so it limits a crash loop too."""

    def __init__(self, rate: Rate, store: Store, clock: Clock) -> None:
        self._rate = rate
        self._store = store
        self._clock = clock

    async def book(self, bot: int) -> float:
        """Count one login and return 0, or count none and return the seconds until one is due."""
        rate, now, name = self._rate, self._clock.now(), f"discord:{bot}:logins"
        stored = float((await self._store.marks(name)).get(name, 0))
        # More than a whole burst is owed only if the clock was set back, or the rate changed.
        owed = min(stored, now + rate.burst * rate.interval)
        wait, rested_at = rate.book(owed, now)
        if not wait or owed < stored:
            await self._store.set_marks({name: str(owed if wait else rested_at)})
        return wait
