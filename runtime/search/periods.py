"""The day that a question is about: "on 12 March", "yesterday", "on Tuesday"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from runtime.search.languages import SPACED, language_of
from runtime.search.query import Query
from runtime.search.terms import fold, words

_YESTERDAY = re.compile(
    r"\b(?:yesterday|last night|ayer|anoche|ontem|hier soir|ieri|gestern|gisteren|wczoraj|вчера)\b"
    r"|昨[天日晚]|어제"
)
_PAST = re.compile(r"\b(?:did|was|were|had|last|said|told|\w{3,}ed)\b")
_NUMERIC = re.compile(
    r"(?<!\d)(?:(?P<year>\d{4}) ?[-年년] ?)?"
    r"(?P<month>\d\d?) ?(?(year)[-月월]|[月월]) ?(?P<day>\d\d?)"
)
_DAY = r"(?<!\d)(?P<day>\d\d?)(?!\d)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?:,? (?:de )?(?P<year>\d{4}))?"


@dataclass(frozen=True, slots=True)
class NamedDay:
    day: date
    certainty: float = 1.0


def span(first: date, last: date, zone: tzinfo) -> tuple[float, float]:
    """The time at which the first day begins, and that at which the last has ended."""
    start = datetime.combine(first, time.min, zone).timestamp()
    return start, datetime.combine(last, time.max, zone).timestamp() + 1e-6


def named_day(question: str, today: date) -> NamedDay | None:
    """`question` is folded. A day without a year, or a weekday, is the latest that has begun."""
    found = words(question)
    language = language_of(found)
    for number, month in enumerate(language.months, 1):
        if month in found:
            for form in (rf"{_DAY} (?:of |de )?{month}{_YEAR}", rf"{month} (?:the )?{_DAY}{_YEAR}"):
                if match := re.search(form, question):
                    return _dated(match, number, today)
    if match := _NUMERIC.search(question):
        return _dated(match, int(match["month"]), today)
    if _YESTERDAY.search(question) or (fold("février") in language.months and "hier" in found):
        return NamedDay(today - timedelta(1))
    if "today" in found and _PAST.search(question):
        return NamedDay(today)
    for number, weekday in enumerate(language.weekdays):
        if weekday in found:
            day = today - timedelta((today.weekday() - number - 1) % 7 + 1)
            if language is not SPACED[0]:  # the tense is known only for English
                return NamedDay(day, 0.5)
            return NamedDay(day) if _PAST.search(question) else None
    return None


def named_month(query: Query, today: date) -> date | None:
    """The first day of the one month that the query names."""
    if len(query.months) != 1 or not 1 <= (month := min(query.months)) <= 12:
        return None
    years = [int(word) for word in query.words if re.fullmatch("20[0-9][0-9]", word)]
    return date(min(years, default=today.year - (month > today.month)), month, 1)


def _dated(match: re.Match[str], month: int, today: date) -> NamedDay | None:
    day = int(match["day"])
    year = int(match["year"] or today.year - ((month, day) > (today.month, today.day)))
    with suppress(ValueError):
        if 1970 < year <= today.year:
            return NamedDay(date(year, month, day))
    return None
