"""Labels as points in time, so that a line keeps the distances between them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

_YEAR = re.compile(r"(?!-?\d+[.,]\d+$).*?(?<!\d)(1[6-9]|2[01])\d\d(?!\d)")  # in no decimal
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?[\d.]*(Z|[-+][\d:]+)?")
_NEW_YEAR = datetime(2000, 1, 1, tzinfo=UTC)


def moments(labels: Sequence[str]) -> list[float] | None:
    """Seconds since 1970, if every label is a date with its year.

    Where day and month could be either way round, the reading that keeps the labels in order
    holds. If that does not decide, they are not taken for dates.
    """
    if not all(map(_YEAR.match, labels)):
        return None
    readings = {_read(labels, day_first) for day_first in (False, True)} - {()}
    if len(readings) > 1:
        readings = {r for r in readings if list(r) in (sorted(r), sorted(r, reverse=True))}
    return list(readings.pop()) if len(readings) == 1 else None


def shortened(labels: Sequence[str]) -> list[str]:
    """Timestamps without their zones, and without the seconds or times that are all zero."""
    stamps = [stamp for label in labels if (stamp := _STAMP.fullmatch(label))]
    if len(stamps) < len(labels):
        return list(labels)
    if any(stamp[3] not in (None, ":00") for stamp in stamps):
        return [f"{stamp[1]} {stamp[2]}{stamp[3] or ''}" for stamp in stamps]
    has_times = any(stamp[2] != "00:00" for stamp in stamps)
    return [f"{stamp[1]} {stamp[2]}" if has_times else stamp[1] for stamp in stamps]


def _read(labels: Sequence[str], day_first: bool) -> tuple[float, ...]:
    """Empty unless all can be read so. dateutil would swap day and month for a single label."""
    from dateutil.parser import parse  # not at the start: most daemons draw no chart

    read = []
    for label in labels:
        pair = re.match(r"(\d\d?)[-./](\d\d?)[-./]", label)
        if pair and int(pair[2 if day_first else 1]) > 12:
            return ()
        try:
            swapped = bool(pair) and day_first  # never for a date that starts with its year
            moment = parse(label, default=_NEW_YEAR, dayfirst=swapped, tzinfos=_offset)
            read.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        except (ValueError, ArithmeticError):
            return ()
    return tuple(read)


def _offset(_name: str | None, seconds: int | None) -> int:
    """An abbreviation such as CET counts as UTC, which keeps the distances."""
    return seconds or 0
