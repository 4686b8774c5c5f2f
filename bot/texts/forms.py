"""How numbers, times and quotations are written."""

from datetime import date, datetime, tzinfo


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def rounded(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.{1 if number < 10_000 else 0}f}".removesuffix(".0") + "k"


def day_span(first: date, last: date) -> str:
    if first == last:
        return f"{last.day} {last:%b}"
    if first.year != last.year:
        return f"{first.day} {first:%b %Y}–{last.day} {last:%b %Y}"
    month = "" if first.month == last.month else f" {first:%b}"
    return f"{first.day}{month}–{last.day} {last:%b}"


def moment(at: float, zone: tzinfo) -> str:
    when = datetime.fromtimestamp(at, zone)
    return f"{when.day} {when:%b %Y, %H:%M}"


def glimpse(text: str) -> str:
    words = " ".join(text.split())
    return f"“{words if len(words) <= 80 else words[:79] + '…'}”"
