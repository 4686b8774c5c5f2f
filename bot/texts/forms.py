"""How numbers, times, lists and quotations are written in the language in force.

Babel knows the other languages' forms. English has its own here, so it never loads Babel's data.
"""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo

from bot.texts.language import ENGLISH, current_language, gettext

_A_MONDAY = date(2024, 1, 1)


def _foreign() -> str | None:
    """The language in force, unless it is English."""
    return None if (language := current_language()) == ENGLISH else language


def counted(number: int, noun: str) -> str:
    """In English only: for the model, the log and the command line."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def numeral(number: float, decimals: int = 0) -> str:
    """1,000,000"""
    if locale := _foreign():
        from babel.numbers import format_decimal

        return format_decimal(number, f"#,##0.{'0' * decimals}".rstrip("."), locale)
    return f"{number:,.{decimals}f}"


def rounded(number: int) -> str:
    """1.2k"""
    if number < 1000:
        return str(number)
    if locale := _foreign():
        from babel.numbers import format_compact_decimal

        short = format_compact_decimal(number, locale=locale, fraction_digits=1)
        return numeral(number) if short.isdigit() else short
    return f"{number / 1000:.{1 if number < 10_000 else 0}f}".removesuffix(".0") + "k"


def amount(number: float, spec: str) -> str:
    """`format(number, spec)` with the language's decimal sign."""
    if locale := _foreign():
        from babel.numbers import get_decimal_symbol

        return format(number, spec).replace(".", get_decimal_symbol(locale))
    return format(number, spec)


def percent(share: float) -> str:
    if locale := _foreign():
        from babel.numbers import format_percent

        return format_percent(share, locale=locale)
    return f"{share:.0%}"


def listed(items: Iterable[str], english: str = ", ") -> str:
    """a, b and c. `english` is what English puts between the items before the last."""
    words = [str(item) for item in items]
    if locale := _foreign():
        from babel.lists import format_list

        return format_list(words, locale=locale)
    return " and ".join(filter(None, [english.join(words[:-1]), *words[-1:]]))


def day(when: date, *, weekday: bool = False, year: bool = False) -> str:
    """4 Jan, or at most Mon 4 Jan 2027"""
    if locale := _foreign():
        from babel.dates import format_skeleton

        skeleton = f"{'y' * year}MMM{'E' * weekday}d"
        return format_skeleton(skeleton, date(when.year, when.month, when.day), locale=locale)
    return f"{when:{'%a ' * weekday}{when.day} %b{' %Y' * year}}"


def day_span(first: date, last: date) -> str:
    """4–9 Jan"""
    if first == last:
        return day(last)
    year = first.year != last.year
    if locale := _foreign():
        from babel.dates import format_interval

        return format_interval(first, last, f"{'y' * year}MMMd", locale=locale)
    start = day(first, year=year) if year or first.month != last.month else first.day
    return f"{start}–{day(last, year=year)}"


def time_of_day(when: datetime | time) -> str:
    """08:00, which every shipped language writes so."""
    return f"{when:%H:%M}"


def moment(at: float, zone: tzinfo, *, weekday: bool = False) -> str:
    """4 Jan 2027, 08:00"""
    when = datetime.fromtimestamp(at, zone)
    return gettext("{day}, {time}").format(
        day=day(when, weekday=weekday, year=True), time=time_of_day(when)
    )


def weekday_name(weekday: int) -> str:
    """Monday for 0"""
    if locale := _foreign():
        from babel.dates import get_day_names

        return str(get_day_names(locale=locale)[weekday])
    return f"{_A_MONDAY + timedelta(weekday):%A}"


def month_name(month: int) -> str:
    """January for 1"""
    if locale := _foreign():
        from babel.dates import get_month_names

        return str(get_month_names(context="stand-alone", locale=locale)[month])
    return f"{_A_MONDAY.replace(month=month):%B}"


def glimpse(text: str) -> str:
    words = " ".join(text.split())
    return gettext("“{words}”").format(words=words if len(words) <= 80 else words[:79] + "…")
