"""Reading a rule as models and admins write it, and writing it in the standard form.

dateutil's own reader checks few ranges, and keeps the parts that it has read private.
"""

import re
from dataclasses import fields
from datetime import MAXYEAR, UTC, date, datetime, time
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from runtime.system.recurrence.rule import Frequency, Rule

LONGEST = 1000  # characters
MOST_COUNT = 10_000
EXAMPLE = "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=9"
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_RANGES = {
    "INTERVAL": (1, 100_000),
    "COUNT": (1, MOST_COUNT),
    "BYMONTH": (1, 12),
    "BYWEEKNO": (-53, 53),
    "BYYEARDAY": (-366, 366),
    "BYMONTHDAY": (-31, 31),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 59),
    "BYSETPOS": (-366, 366),
}
_MOMENT = r"\d[\d:.+TZ-]*(?: \d[\d:.+Z-]*)?"
_START = re.compile(
    rf"""DTSTART(?:;VALUE=DATE(?:-TIME)?|;TZID="?([\w/+-]+)"?)*\s*[:=]\s*({_MOMENT})""", re.ASCII
)


def parse_rule(text: str) -> Rule:
    """Raises `ValueError`, whose text continues the words "The rule". The last DTSTART counts."""
    if len(text) > LONGEST:
        raise ValueError(f"is longer than {LONGEST} characters")
    text = text.replace("\\n", "\n").upper().strip("`'\" \n")
    starts = _START.findall(text)
    zone = next((tzid for tzid, _ in starts if tzid), "")
    text = re.sub(r"\s*([=,])\s*", r"\1", _START.sub(";", text))
    text = re.sub(r"(UNTIL=[\d-]+) (?=\d)", r"\1T", re.sub(r"\bRRULE\s*[:=]", ";", text))
    parts: dict[str, Any] = {}
    for part in filter(None, re.split(r"[;\s]+|,(?=[A-Z]+=)", text)):
        name, _, value = part.partition("=")
        name = "BYDAY" if name == "BYWEEKDAY" else name  # dateutil's name for it
        if name.lower() in parts:
            raise ValueError(f"has {name} twice; give one rule, with commas between values")
        parts[name.lower()] = _value(name, value)
    if "freq" not in parts:
        raise ValueError(f'needs a FREQ, as in "{EXAMPLE}"')
    start = _moment("DTSTART", starts[-1][1]) if starts else None
    rule = Rule(**parts, start=start, zone=_zone(zone))
    _check_weekdays(rule)
    return rule


def write_rule(rule: Rule) -> str:
    """An anchored rule, as `parse_rule` reads it back."""
    return f"DTSTART:{_stamp(rule.first)}\nRRULE:{write_parts(rule)}"


def write_parts(rule: Rule) -> str:
    written = {
        "freq": rule.freq.name,
        "until": rule.until and _stamp(rule.until),
        "wkst": WEEKDAYS[rule.wkst],
        "byday": tuple(f"{which or ''}{WEEKDAYS[weekday]}" for weekday, which in rule.byday),
    }
    parts = []
    for field in fields(rule):
        value = getattr(rule, field.name)
        if field.name not in ("start", "zone") and value != field.default:
            value = written.get(field.name, value)
            values = value if isinstance(value, tuple) else (value,)
            parts.append(f"{field.name.upper()}={','.join(map(str, values))}")
    return ";".join(parts)


def _stamp(moment: datetime) -> str:
    if moment.tzinfo:
        return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"
    return f"{moment:%Y%m%dT%H%M%S}"


def _value(name: str, value: str) -> object:
    values = value.strip(",").split(",")
    match name:
        case "FREQ" if value in Frequency.__members__:
            return Frequency[value]
        case "FREQ":
            raise ValueError(f"needs a FREQ that is one of {', '.join(Frequency.__members__)}")
        case "UNTIL":
            return _until(value)
        case "WKST":
            return _weekday(name, value)[0]
        case "BYDAY":
            return tuple(sorted({_weekday(name, each) for each in values}))
        case "INTERVAL" | "COUNT":
            return _number(name, value)
        case _ if name in _RANGES:
            return tuple(sorted({_number(name, each) for each in values}))
    unknown = re.split("[:=]", name)[0][:30]
    raise ValueError(f'has a part that is not supported, {unknown}; write it like "{EXAMPLE}"')


def _number(name: str, value: str) -> int:
    low, high = _RANGES[name]
    number = int(value) if re.fullmatch(r"[+-]?[0-9]{1,9}", value) else None
    if number is None or not low <= number <= high or (low < 0 and not number):
        raise ValueError(f"needs a {name} from {low} to {high}{', and not 0' if low < 0 else ''}")
    return number


def _weekday(name: str, value: str) -> tuple[int, int]:
    found = re.fullmatch(rf"([+-]?[1-9][0-9]?)?({'|'.join(WEEKDAYS)})[A-Z]*", value)
    if not found:
        raise ValueError(f"needs a {name} such as MO, or -1FR for the last Friday")
    return WEEKDAYS.index(found[2]), int(found[1] or 0)


def _check_weekdays(rule: Rule) -> None:
    furthest = max((abs(which) for _, which in rule.byday), default=0)
    if furthest and rule.freq > Frequency.MONTHLY:
        raise ValueError("numbers a weekday, which needs FREQ=MONTHLY or YEARLY")
    if furthest > (53 if rule.freq is Frequency.YEARLY and not rule.bymonth else 5):
        raise ValueError(f"never fires: no weekday comes {furthest} times in its period")


def _moment(name: str, value: str) -> datetime | date | time:
    try:
        if re.fullmatch(r"\d\d:\d\d(:\d\d)?", value):
            return time.fromisoformat(value)
        moment = datetime.fromisoformat(value.removesuffix("Z") if len(value) < 12 else value)
    except ValueError:
        raise ValueError(f"needs its {name} like 20270104 or 20270104T090000") from None
    if name == "DTSTART" and not 1900 <= moment.year <= 2200:
        raise ValueError("must start in the years 1900 to 2200")
    return moment.date() if len(value) < 12 else moment.replace(microsecond=0)


def _until(value: str) -> datetime:
    moment = _moment("UNTIL", value)
    if isinstance(moment, time):
        raise ValueError("needs a date in its UNTIL, like 20270104")
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time(23, 59, 59))
    if moment.year < 1900:
        raise ValueError("never fires: its UNTIL lies before 1900")
    # The year 9999 stands for "never", and its last day overflows in some zones.
    return moment.replace(month=1, day=2) if moment.year == MAXYEAR else moment


def _zone(tzid: str) -> str:
    if not tzid:
        return ""
    if not (key := _zones().get(tzid)):
        raise ValueError(f"names an unknown time zone, {tzid[:40]}")
    return key


@cache
def _zones() -> dict[str, str]:
    return {key.upper(): key for key in available_timezones()}
