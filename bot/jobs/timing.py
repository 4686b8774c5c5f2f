"""Times as models and people write them, turned into a job's timing."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError

from bot.config.jobs import cron_expression
from runtime.store.jobs import JobTiming
from runtime.system.recurrence.start import (
    anchored,
    check_fires,
    continued,
    from_its_first_day,
    read_anchored,
)
from runtime.system.recurrence.text import parse_rule, write_parts, write_rule
from runtime.system.section import Duration

FURTHEST = timedelta(days=3650)
_AT_USAGE = 'at must be like "2027-01-04T09:00" or "09:00".'


class BadTiming(Exception):
    """The text tells the model what to write instead."""


@dataclass(frozen=True, slots=True)
class AskedTiming:
    """The `schedule` tool's words for when a job runs. Beside a rule, a moment is its start."""

    cron: str = ""
    rrule: str = ""
    delay: str = ""
    at: str = ""

    def __bool__(self) -> bool:
        return bool(self.cron or self.rrule or self.delay or self.at)

    def timing(self, now: float, zone: tzinfo, old: JobTiming | None = None) -> JobTiming:
        """Raises `BadTiming`. What the words leave open is taken from `old`, which they replace."""
        given = sum(map(bool, (self.cron, self.delay, self.at)))
        if given > 1 or not self or (self.cron and self.rrule):
            raise BadTiming("Give exactly one of cron, rrule, delay and at; or rrule with at.")
        if self.cron:
            return JobTiming(str(zone), cron=_cron(self.cron))
        local = datetime.fromtimestamp(now, zone)
        start = _moment(self.at, local) if self.at else None
        if self.delay:
            start = datetime.fromtimestamp(now + seconds_in(self.delay), zone)
        if self.rrule:
            return _recurring(self.rrule, start, now, zone, old)
        if isinstance(start, time):
            if old and (moved := _at_another_time(old, start, local)):
                return moved
            return JobTiming(str(zone), at=next_time(start, local))
        if not isinstance(start, datetime):
            raise BadTiming(_AT_USAGE)  # a date alone would mean midnight, which nobody wants
        return JobTiming(str(zone), at=start.timestamp())


def seconds_in(delay: str) -> float:
    """A duration, also as "in 1 hour and 30 minutes", "2 weeks" or "PT45M"."""
    text = re.sub(r"^(in|for|pt|\+)|and|,", " ", delay.lower())
    text = re.sub(r"\bhalf an hour", "30m", text)
    text = re.sub(r"\ban? ", "1 ", text)
    text = re.sub(r"(?<![\d.])(\d{1,4}) ?w(eeks?)?\b", lambda weeks: f"{7 * int(weeks[1])}d", text)
    text = re.sub(r"(sec(ond)?|min(ute)?|h(ou)?r|day)s?\b", lambda unit: unit[0][0], text)
    try:
        return TypeAdapter[float](Duration).validate_python(" ".join(text.split()))
    except ValidationError:
        raise BadTiming('delay must be like "45s", "2m", "1h30m" or "3d".') from None


def clock_time(text: str) -> time | None:
    """A time of day, such as "09:00" or "9am"."""
    if match := re.fullmatch(r"(0?[1-9]|1[0-2])(:\d\d)? ?([ap])m", text.lower()):
        hour = int(match[1]) % 12 + (12 if match[3] == "p" else 0)
        text = f"{hour}{match[2] or ':00'}"
    if match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text):
        hour, minute, second = map(int, match.groups("0"))
        return time(hour, minute, second)
    return None


def next_time(clock: time, now: datetime) -> float:
    at = datetime.combine(now.date(), clock, now.tzinfo)
    return (at if at.timestamp() > now.timestamp() else at + timedelta(days=1)).timestamp()


def _moment(text: str, now: datetime) -> datetime | date | time:
    if clock := clock_time(text):
        return clock
    try:
        at = datetime.fromisoformat(text)
    except ValueError:
        raise BadTiming(_AT_USAGE) from None
    at = at.replace(tzinfo=at.tzinfo or now.tzinfo)
    if abs(at - now) > FURTHEST:
        raise BadTiming(f"at must be within ten years. Today is {now:%Y-%m-%d}.")
    return at if len(text) > len("2027-01-04") else at.date()


def _cron(text: str) -> str:
    try:
        return cron_expression(text)
    except ValueError as error:
        hint = " Give a rule as rrule." if "FREQ" in text.upper() else ""
        raise BadTiming(f"cron {error}.{hint}") from None


def _recurring(
    text: str, start: datetime | date | time | None, now: float, zone: tzinfo, old: JobTiming | None
) -> JobTiming:
    """The rule is stored with its start, so that its COUNT and INTERVAL never begin anew."""
    try:
        rule = parse_rule(text)
        zone = ZoneInfo(rule.zone) if rule.zone else zone
        if isinstance(start, time) and isinstance(rule.start, date):
            start = datetime.combine(rule.start, start)
        if isinstance(start, datetime) and rule.byhour and start.hour not in rule.byhour:
            start = start.replace(minute=0, second=0)  # "from 14:37, daily at 9" is not at 09:37
        rule = replace(rule, start=start or rule.start)
        if old and old.rrule:
            rule = continued(rule, read_anchored(old.rrule, zone, now), zone, now)
        else:
            if old and rule.is_once_a_day and not rule.byhour:
                rule = replace(rule, start=rule.start or _time_of(old))
            rule = anchored(rule, zone, now)
        stored = write_rule(from_its_first_day(rule) if isinstance(start, date) else rule)
        check_fires(parse_rule(stored), zone)  # with its start, it may be past a limit
    except ValueError as error:
        raise BadTiming(f"The rrule {error}.") from None
    return JobTiming(str(zone), rrule=stored)


def _time_of(when: JobTiming) -> time | None:
    """The one time of day at which a one-off or a cron line fires."""
    if when.at is not None:
        return datetime.fromtimestamp(when.at, ZoneInfo(when.zone)).time().replace(microsecond=0)
    minute, hour, *_ = (when.cron or "* *").split()
    return time(int(hour), int(minute)) if (minute + hour).isdecimal() else None


def _at_another_time(old: JobTiming, clock: time, now: datetime) -> JobTiming | None:
    """The old days at a new time of day. None for a one-off if that moment has passed."""
    zone = now.tzinfo
    assert zone
    if old.at is not None:
        at = datetime.combine(datetime.fromtimestamp(old.at, zone), clock, zone).timestamp()
        return JobTiming(str(zone), at=at) if at > now.timestamp() else None
    if old.cron and _time_of(old):
        days = " ".join(old.cron.split()[2:])
        return JobTiming(str(zone), cron=f"{clock.minute} {clock.hour} {days}")
    if old.rrule and (rule := parse_rule(old.rrule)).is_once_a_day:
        text = write_parts(replace(rule, byhour=(), byminute=(), bysecond=()))
        return _recurring(text, clock, now.timestamp(), zone, old)
    raise BadTiming("This job runs several times a day. Give its whole new cron or rrule.")
