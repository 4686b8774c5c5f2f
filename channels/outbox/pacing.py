"""Pacing for sends, to stay under a platform's rate limits."""

from collections import OrderedDict
from dataclasses import dataclass

from runtime.system.clock import Clock


@dataclass(frozen=True, slots=True)
class Rate:
    """`burst` sends at once, then one every `interval` seconds."""

    interval: float
    burst: int

    def book(self, rested_at: float, now: float) -> tuple[float, float]:
        """Book one send. Returns the seconds that it must wait, and the new `rested_at`.

        `rested_at` is the time at which a full burst is allowed again.
        """
        rested_at = max(rested_at, now) + self.interval
        return max(0.0, rested_at - now - self.burst * self.interval), rested_at

    def has_room(self, sends: int, rested_at: float, now: float) -> bool:
        """Whether `sends` more sends could go at once, without a wait."""
        wait, _ = self.book(max(rested_at, now) + (sends - 1) * self.interval, now)
        return not wait


class Pacer:
    """Spaces out a channel's sends, per chat and overall. If not `enabled`, no send waits."""

    def __init__(self, clock: Clock, overall: Rate, *, enabled: bool = True) -> None:
        self._enabled = enabled
        self._clock = clock
        self._overall = overall
        self._all_rested_at = 0.0
        self._rested_at: OrderedDict[int, float] = OrderedDict()  # least recently used first
        self._latest = 0.0

    @property
    def busy_chats(self) -> int:
        return len(self._rested_at)

    async def wait(self, chat: int, rate: Rate) -> None:
        """Wait until a send to this chat is within both rates."""
        if not self._enabled:
            return
        now = self._tick()
        delay, self._rested_at[chat] = rate.book(self._rested_at.pop(chat, now), now)
        if delay:
            await self._clock.sleep(delay)
        # The overall slot is booked only now, so that one chat's backlog delays no other chat.
        now = self._tick()
        delay, self._all_rested_at = self._overall.book(self._all_rested_at, now)
        if delay:
            await self._clock.sleep(delay)

    def spare(self, chat: int, rate: Rate) -> bool:
        """Book a send now, but only if two real sends could still follow without a wait."""
        if not self._enabled:
            return True
        now = self._tick()
        _, own = rate.book(self._rested_at.get(chat, now), now)
        _, overall = self._overall.book(self._all_rested_at, now)
        if not (rate.has_room(2, own, now) and self._overall.has_room(2, overall, now)):
            return False
        self._rested_at.pop(chat, None)
        self._rested_at[chat], self._all_rested_at = own, overall
        return True

    def _tick(self) -> float:
        """Read the clock and forget the bookings that no longer count."""
        now = self._clock.now()
        if now < self._latest:  # the clock was set back; old bookings would stall every send
            self._rested_at.clear()
            self._all_rested_at = now
        self._latest = now
        while self._rested_at and next(iter(self._rested_at.values())) <= now:
            self._rested_at.popitem(last=False)
        return now
