"""A recurrence rule as a value."""

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import IntEnum

WORKING_DAYS = tuple((weekday, 0) for weekday in range(5))  # Monday to Friday, as a BYDAY


class Frequency(IntEnum):
    """From the longest period to the shortest."""

    YEARLY = 0
    MONTHLY = 1
    WEEKLY = 2
    DAILY = 3
    HOURLY = 4
    MINUTELY = 5
    SECONDLY = 6


@dataclass(frozen=True, slots=True)
class Rule:
    """The parts of an RRULE under their own names, and its DTSTART. Times are the wall clock's."""

    freq: Frequency
    interval: int = 1
    count: int | None = None
    until: datetime | None = None  # inclusive; with no zone of its own, it is local
    wkst: int = 0  # Monday
    bymonth: tuple[int, ...] = ()
    byweekno: tuple[int, ...] = ()
    byyearday: tuple[int, ...] = ()
    bymonthday: tuple[int, ...] = ()
    byday: tuple[tuple[int, int], ...] = ()  # a weekday, and which of them: 1, -1, or 0 for each
    byhour: tuple[int, ...] = ()
    byminute: tuple[int, ...] = ()
    bysecond: tuple[int, ...] = ()
    bysetpos: tuple[int, ...] = ()
    start: datetime | date | time | None = None  # `anchored` makes it a local date and time
    zone: str = ""  # DTSTART's TZID

    @property
    def first(self) -> datetime:
        assert isinstance(self.start, datetime), "the rule is not anchored"
        return self.start

    @property
    def names_days(self) -> bool:
        return bool(self.byweekno or self.byyearday or self.bymonthday or self.byday)

    @property
    def names_times(self) -> bool:
        return bool(self.byhour or self.byminute or self.bysecond)

    @property
    def is_once_a_day(self) -> bool:
        """Whether it has one time of day, on whichever days."""
        parts = self.byhour, self.byminute, self.bysecond
        return self.freq <= Frequency.DAILY and all(len(part) <= 1 for part in parts)
