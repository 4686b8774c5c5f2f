"""The times of an anchored rule, at a bounded cost.

Given a whole rule, dateutil walks from its start, and searches up to the year 9999 for a time that
may never come: hours of work that nothing can interrupt. So it is asked only for the matching days
of one year at a time, and the interval and the times of day are applied here. The tests compare
the result with dateutil's own.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import MAXYEAR, date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache, partial
from itertools import chain, groupby, product

from runtime.system.recurrence.rule import Frequency, Rule

LONGEST_GAP = 40  # years; at most this many lie between two 29 Februaries on the same weekday
_DAY = 86_400
SECONDS = {
    Frequency.DAILY: _DAY,
    Frequency.HOURLY: 3600,
    Frequency.MINUTELY: 60,
    Frequency.SECONDLY: 1,
}

_Day = tuple[date, Sequence[int]]  # a day and its times, as seconds after midnight


def times_after(rule: Rule, zone: tzinfo, moment: float) -> Iterator[float]:
    """Seconds since the epoch, rising.

    A time that the clocks skip comes that much later, and one that they repeat comes once.
    """
    until = last_moment(rule, zone)
    # A skipped time can move across midnight, so the day before counts too.
    since = datetime.fromtimestamp(moment, zone).date() - timedelta(1)
    for day, seconds in _counted_days(rule, since):
        for slot in _on_day(day, seconds, zone, moment):
            if slot > until:
                return
            if slot > moment:
                yield (moment := slot)


def last_moment(rule: Rule, zone: tzinfo) -> float:
    until = rule.until
    return until.replace(tzinfo=until.tzinfo or zone).timestamp() if until else math.inf


def local_times(rule: Rule, since: datetime) -> Iterator[datetime]:
    """The wall clock's times from `since` on, whatever COUNT and UNTIL say."""
    for day, seconds in _days(replace(rule, count=None), since.date()):
        midnight = datetime.combine(day, time())
        passed = bisect_left(seconds, (since - midnight).total_seconds())
        yield from (midnight + timedelta(seconds=second) for second in seconds[passed:])


def completed(rule: Rule) -> Rule:
    """The rule with the parts that the standard takes from its start."""
    first, freq = rule.first, rule.freq
    if not rule.names_days:
        if freq is Frequency.WEEKLY:
            rule = replace(rule, byday=((first.weekday(), 0),))
        elif freq is Frequency.MONTHLY:
            rule = replace(rule, bymonthday=(first.day,))
        elif freq is Frequency.YEARLY:
            rule = replace(rule, bymonthday=(first.day,), bymonth=rule.bymonth or (first.month,))
    return replace(
        rule,
        byhour=rule.byhour or ((first.hour,) if freq < Frequency.HOURLY else ()),
        byminute=rule.byminute or ((first.minute,) if freq < Frequency.MINUTELY else ()),
        bysecond=rule.bysecond or ((first.second,) if freq < Frequency.SECONDLY else ()),
    )


def times_of_day(rule: Rule) -> Sequence[int]:
    """A day's times as seconds after midnight: the first day's, if they differ from day to day."""
    rule = completed(rule)
    if rule.freq < Frequency.DAILY:
        return _combined_times(rule)
    return _times_from(rule, _phase(rule, rule.first), _inside_a_period(rule))


def _on_day(day: date, seconds: Sequence[int], zone: tzinfo, moment: float) -> Iterator[float]:
    """The day's times as instants, without most of those before `moment`."""
    midnight = datetime.combine(day, time(), zone)
    begin = midnight.timestamp()
    if (midnight + timedelta(1)).timestamp() - begin == _DAY:  # the clocks do not change
        return (begin + second for second in seconds[bisect_left(seconds, moment - begin) :])
    return iter(sorted((midnight + timedelta(seconds=second)).timestamp() for second in seconds))


def _counted_days(rule: Rule, since: date) -> Iterator[_Day]:
    if rule.count is None:
        yield from _days(rule, since)
        return
    left = rule.count
    for day, seconds in _days(rule, rule.first.date()):
        if day >= since:
            yield day, seconds[:left]
        if (left := left - len(seconds)) <= 0:
            return


def _days(rule: Rule, since: date) -> Iterator[_Day]:
    """The days with a time, from `since` on. They end after `LONGEST_GAP` years without one."""
    rule, first = completed(rule), rule.first
    since = max(since, first.date())
    days_in = (_of_short_periods if rule.freq >= Frequency.DAILY else _of_long_periods)(rule)
    year, last_year = since.year, since.year + LONGEST_GAP
    while year <= min(last_year, MAXYEAR - 2):
        for day, seconds in days_in(year):
            if day == first.date():
                seconds = seconds[bisect_left(seconds, _second_of_day(first)) :]
            if day >= since and seconds:
                last_year = year + LONGEST_GAP
                yield day, seconds
        year += 1


def _of_short_periods(rule: Rule) -> Callable[[int], Iterator[_Day]]:
    """A year's days, for periods of a day or less."""
    inside = _inside_a_period(rule)
    times = cache(lambda phase: _times_from(rule, phase, inside))

    def days_in(year: int) -> Iterator[_Day]:
        for day in _matching_days(rule, year) if inside else ():
            yield day, times(_phase(rule, day))

    return days_in


def _phase(rule: Rule, day: date) -> int:
    """The second after midnight at which the first of the rule's periods begins, or 24:00."""
    length = SECONDS[rule.freq]
    first = rule.first.toordinal() * _DAY + _second_of_day(rule.first) // length * length
    return min(_DAY, (first - day.toordinal() * _DAY) % (rule.interval * length))


def _times_from(rule: Rule, phase: int, inside: Sequence[int]) -> Sequence[int]:
    length = SECONDS[rule.freq]
    starts: Sequence[int] = range(phase, _DAY, rule.interval * length)
    for allowed, unit, size in _clock_parts(rule):
        if allowed and unit >= length:
            starts = [start for start in starts if start // unit % size in allowed]
    return [start + second for start in starts for second in inside]


def _inside_a_period(rule: Rule) -> Sequence[int]:
    """The seconds into a short period at which the rule fires."""
    seconds = _combined_times(rule)
    return [seconds[place] for place in _places(rule, len(seconds))]


def _of_long_periods(rule: Rule) -> Callable[[int], Iterator[_Day]]:
    """A year's days, for weeks, months and years."""
    times, matching = _combined_times(rule), lru_cache(3)(partial(_matching_days, rule))
    # BYSETPOS counts through a whole week, which may reach into another year.
    reach = 1 if rule.freq is Frequency.WEEKLY and rule.bysetpos else 0

    def period(day: date) -> int:
        if rule.freq is Frequency.WEEKLY:
            return (day.toordinal() - 1 - rule.wkst) // 7
        return day.year * 12 + day.month if rule.freq is Frequency.MONTHLY else day.year

    def days_in(year: int) -> Iterator[_Day]:
        days = chain.from_iterable(map(matching, range(year - reach, year + reach + 1)))
        for number, group in groupby(days, period):
            if (number - period(rule.first)) % rule.interval == 0:
                yield from (each for each in _chosen(rule, [*group], times) if each[0].year == year)

    return days_in


def _chosen(rule: Rule, days: Sequence[date], times: Sequence[int]) -> Iterator[_Day]:
    if not rule.bysetpos:
        yield from ((day, times) for day in days)
        return
    each = len(times)
    for number, places in groupby(_places(rule, len(days) * each), lambda place: place // each):
        yield days[number], [times[place % each] for place in places]


def _places(rule: Rule, size: int) -> Sequence[int]:
    """Which of a period's times BYSETPOS keeps."""
    if not rule.bysetpos:
        return range(size)
    positions = rule.bysetpos  # sorted
    inside = positions[bisect_left(positions, -size) : bisect_left(positions, size + 1)]
    return sorted({position - 1 if position > 0 else size + position for position in inside})


def _combined_times(rule: Rule) -> Sequence[int]:
    """The seconds that the hours, minutes and seconds give, of those shorter than the period."""
    length = SECONDS.get(rule.freq, _DAY)
    parts = ([unit * n for n in part] for part, unit, _ in _clock_parts(rule) if unit < length)
    return [*map(sum, product(*parts))]


def _clock_parts(rule: Rule) -> list[tuple[tuple[int, ...], int, int]]:
    """Each part of the time of day, with its unit in seconds and how many values it can have."""
    return [(rule.byhour, 3600, 24), (rule.byminute, 60, 60), (rule.bysecond, 1, 60)]


def _second_of_day(moment: datetime) -> int:
    return 3600 * moment.hour + 60 * moment.minute + moment.second


def _matching_days(rule: Rule, year: int) -> list[date]:
    from dateutil import rrule  # a daemon with no such rule does without it

    # dateutil would intersect "MO" with "1FR", which the standard unites.
    plain = [weekday for weekday, which in rule.byday if not which]
    numbered = [rrule.weekday(weekday, which) for weekday, which in rule.byday if which]
    days = set[date]()
    for weekdays in filter(None, (plain, numbered)) if rule.byday else [range(7)]:
        one_year = rrule.rrule(
            rrule.YEARLY,
            date(year, 1, 1),
            interval=MAXYEAR,  # there is no second year to search
            wkst=rule.wkst,
            bymonth=rule.bymonth or (range(1, 13) if rule.freq is Frequency.MONTHLY else None),
            byweekno=rule.byweekno or None,
            byyearday=rule.byyearday or None,
            bymonthday=rule.bymonthday or None,
            byweekday=weekdays,
        )
        days.update(moment.date() for moment in one_year)
    return sorted(days)
