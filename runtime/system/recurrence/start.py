"""Where a rule counts from, when it says so only in part or not at all."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import takewhile

from runtime.system.recurrence.rule import Frequency, Rule
from runtime.system.recurrence.text import parse_rule
from runtime.system.recurrence.times import last_moment, local_times, times_after

USUAL_TIME = time(9)


def read_anchored(text: str, zone: tzinfo, since: float) -> Rule:
    """The rule of a job that was made at `since`. Raises `ValueError`."""
    return anchored(parse_rule(text), zone, since)


def anchored(rule: Rule, zone: tzinfo, now: float) -> Rule:
    """The rule with a local date and time as its start.

    A start with a date stays. Any other is the rule's first time after `now`, so that COUNT counts
    only runs to come, and "every other Tuesday" begins on the coming one.
    """
    start, local = rule.start, _wall_clock(now, zone)
    if isinstance(start, datetime):
        start = start.astimezone(zone) if start.tzinfo else start
        return replace(rule, start=start.replace(tzinfo=None))
    if isinstance(start, date):
        return replace(rule, start=datetime.combine(start, _time_of_day(rule)))
    if rule.freq <= Frequency.DAILY:
        rule = replace(rule, start=datetime.combine(local, start or _time_of_day(rule)))
        if rule.names_days or rule.bymonth or (rule.freq is Frequency.DAILY and rule.names_times):
            return replace(rule, start=_next(replace(rule, interval=1), local))
    elif start:
        today = datetime.combine(local, start)
        return replace(rule, start=today if today > local else today + timedelta(1))
    elif rule.names_times:
        rule = replace(rule, start=datetime.combine(local, _time_of_day(rule)))
    else:
        second = local.second if rule.freq is Frequency.SECONDLY else 0
        rule = replace(rule, start=local.replace(second=second))
    return replace(rule, start=_next(rule, local))


def from_its_first_day(rule: Rule) -> Rule:
    """An anchored rule whose INTERVAL counts from the first day that it names.

    The standard counts from the start's week, so "every other Tuesday" from a Wednesday would skip
    the coming Tuesday.
    """
    if rule.interval == 1 or rule.freq > Frequency.WEEKLY or not rule.names_days:
        return rule
    return replace(rule, start=next(local_times(replace(rule, interval=1), rule.first), rule.first))


def continued(rule: Rule, old: Rule, zone: tzinfo, now: float) -> Rule:
    """Like `anchored`, for a rule that replaces the anchored rule `old`.

    What the new rule leaves open stays: the time of day, the turn of the weeks or months, and,
    if it repeats the old COUNT, the runs that are left of it.
    """
    if isinstance(rule.start, date) or max(rule.freq, old.freq) > Frequency.DAILY:
        return anchored(rule, zone, now)
    if not rule.start and not rule.byhour:
        hours, minutes = old.byhour, rule.byminute or old.byminute
        rule = replace(rule, byhour=hours, byminute=minutes, start=old.first.time())
    if (rule.freq, rule.interval) != (old.freq, old.interval):
        return anchored(rule, zone, now)
    if rule.count and rule.count == old.count:
        passed = takewhile(lambda slot: slot <= now, times_after(old, zone, 0))
        rule = replace(rule, count=rule.count - sum(1 for _ in passed) or rule.count)
    at = rule.start if isinstance(rule.start, time) else _time_of_day(rule)
    day = old.first.date()
    if rule.names_days and (rule.byday, rule.bymonthday) != (old.byday, old.bymonthday):
        day = _period_start(rule, day)  # the new days may come before the old one
    rule = replace(rule, start=datetime.combine(day, at))
    return replace(rule, start=_next(rule, _wall_clock(now, zone)))


def check_fires(rule: Rule, zone: tzinfo) -> None:
    """Raises `ValueError`, as `parse_rule` does, unless an anchored rule has a time at all."""
    if not (first := next(local_times(rule, rule.first), None)):
        raise ValueError("never fires: no date and time fits all its parts")
    if last_moment(rule, zone) < first.replace(tzinfo=zone).timestamp():
        raise ValueError(
            f"never fires: its UNTIL lies before its first time, {first:%Y-%m-%d %H:%M}"
        )


def _period_start(rule: Rule, day: date) -> date:
    if rule.freq is Frequency.WEEKLY:
        return day - timedelta((day.weekday() - rule.wkst) % 7)
    return day if rule.freq is Frequency.DAILY else day.replace(day=1)


def _wall_clock(now: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(int(now), zone).replace(tzinfo=None)


def _time_of_day(rule: Rule) -> time:
    """The first that the rule names."""
    whole_day = rule.freq > Frequency.DAILY and rule.names_times
    hour = min(rule.byhour, default=0 if whole_day else USUAL_TIME.hour)
    return time(hour, min(rule.byminute, default=0), min(rule.bysecond, default=0))


def _next(rule: Rule, local: datetime) -> datetime:
    """The rule's first time after `local`. A rule that never fires keeps its start."""
    return next(local_times(rule, local + timedelta(seconds=1)), rule.first)
