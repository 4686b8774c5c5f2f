"""The field types that name things outside the configuration."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from runtime.section import as_list

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the closest choice, or "" if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f' Did you mean "{by_lower[close[0]]}"?' if close else ""


def _zone(value: object) -> ZoneInfo:
    if isinstance(value, ZoneInfo):
        return value
    try:
        return ZoneInfo(str(value).strip())
    except (KeyError, ValueError, OSError):
        hint = suggestion(str(value), available_timezones())
        raise ValueError(f'must be a time zone, such as "Europe/Lisbon".{hint}') from None


def _shaped(pattern: str, shape: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value.strip()):
            raise ValueError(f"must be {shape}")
        return value.strip()

    return AfterValidator(check)


Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Name = Annotated[str, _shaped(NAME, "a name of letters, digits, dots, dashes and underscores")]
Text = Annotated[str, _shaped(r"(?s).+", "some text")]
SessionId = Annotated[
    str,
    _shaped(
        rf"telegram:-?[0-9]+(:[0-9]+)?|discord:[0-9]+|console:{NAME}",
        'a chat with its numeric id, such as "telegram:1001" or "discord:2002"',
    ),
    BeforeValidator(str),
]
Person = Annotated[
    str,
    _shaped(
        r"telegram:-?[0-9]+|discord:[0-9]+",
        'a platform and a numeric user id, such as "telegram:1001"',
    ),
    BeforeValidator(str),
]
People = Annotated[frozenset[Person], BeforeValidator(as_list)]
