"""Pacing for sends, to stay under a platform's rate limits. The most urgent send goes first."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from runtime.messages import Priority
from runtime.system.clock import Clock

OLDEST_EVERY = 8  # one send in so many goes to whatever has waited longest, so nothing starves

_priority: ContextVar[Callable[[], Priority]] = ContextVar(
    "priority", default=lambda: Priority.ANSWER
)


@contextmanager
def prioritised(priority: Callable[[], Priority]) -> Iterator[None]:
    """Rank the sends of this block, on any channel. The rank may change while a send waits."""
    token = _priority.set(priority)
    try:
        yield
    finally:
        _priority.reset(token)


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

    def until_room(self, sends: int, rested_at: float, now: float) -> float:
        """The seconds until `sends` more sends could go at once."""
        wait, _ = self.book(max(rested_at, now) + (sends - 1) * self.interval, now)
        return wait

    def has_room(self, sends: int, rested_at: float, now: float) -> bool:
        return not self.until_room(sends, rested_at, now)


class Pacer:
    """Spaces out a channel's sends, per chat and overall. If not `enabled`, no send waits."""

    def __init__(self, clock: Clock, overall: Rate, *, enabled: bool = True) -> None:
        self._enabled = enabled
        self._clock = clock
        self._overall = overall
        self._all_rested_at = 0.0
        self._rested_at: OrderedDict[int, float] = OrderedDict()  # least recently used first
        self._latest = 0.0
        # The sends that wait for the overall rate, oldest first. The next one has its event set.
        self._line: dict[asyncio.Event, Callable[[], Priority]] = {}
        self._called = 0
        self._spared = False  # the last call was a spare one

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
        # It joins the line only now, so that one chat's backlog delays no other chat.
        await self._wait_in_line(_priority.get())

    def has_spare(self, chat: int, rate: Rate) -> bool:
        """Whether a call could go now, and two real sends could still follow without a wait.

        With only refusals in line, such calls alternate with them: strangers cannot end previews.
        """
        if not self._enabled:
            return True
        now = self._tick()
        if self._line and (
            self._spared or any(p() < Priority.REFUSAL for p in self._line.values())
        ):
            return False
        room = self._overall.has_room(1 if self._line else 3, self._all_rested_at, now)
        return room and rate.has_room(3, self._rested_at.get(chat, now), now)

    def spare(self, chat: int, rate: Rate) -> bool:
        """Book a call now, if `has_spare`."""
        if (granted := self.has_spare(chat, rate)) and self._enabled:
            now, self._spared = self._latest, True
            _, self._rested_at[chat] = rate.book(self._rested_at.pop(chat, now), now)
            _, self._all_rested_at = self._overall.book(self._all_rested_at, now)
        return granted

    async def _wait_in_line(self, priority: Callable[[], Priority]) -> None:
        called = asyncio.Event()
        if not (is_behind := bool(self._line)):
            called.set()
        self._line[called] = priority
        try:
            await called.wait()
            room = 2 if priority() is Priority.REFUSAL else 1  # one is left for a spare call
            now = self._tick()
            delay = self._overall.until_room(room, self._all_rested_at, now)
            # Even for no time: a daemon that lost the lead while this waited never wakes from it.
            if delay or is_behind:
                await self._clock.sleep(delay)
            now, self._spared = self._tick(), False
            _, self._all_rested_at = self._overall.book(self._all_rested_at, now)
        finally:
            del self._line[called]
            if called.is_set() and self._line:
                self._next_in_line().set()

    def _next_in_line(self) -> asyncio.Event:
        self._called += 1
        if not self._called % OLDEST_EVERY:
            return next(iter(self._line))
        return min(self._line, key=lambda send: self._line[send]())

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
