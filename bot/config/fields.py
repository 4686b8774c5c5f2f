"""The field types that name things outside the configuration."""

import difflib
import re
from collections.abc import Callable, Iterable
from typing import Annotated
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, PlainValidator, WrapValidator

from bot.texts.language import LANGUAGES
from bot.texts.language_names import language_named
from channels.plugins import CHANNEL_PLUGINS
from channels.settings import TEXT_ID
from runtime.address import API, CONSOLE, Address
from runtime.system.section import as_list

# `\w` lacks the vowel signs and joiners that many scripts are written with. So past Latin-1 all is
# taken but spaces, invisible characters, and typographic punctuation such as curly quotes.
NAME = r"[^\W_](?:[\w.-]|[^\w\s\x00-\xff\u2000-\u200b\u200e-\u206f\ud800-\udfff\ufeff]){0,63}"


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the closest choice, or "" if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word[:100].lower(), by_lower, n=1, cutoff=cutoff)
    return f' Did you mean "{by_lower[close[0]]}"?' if close else ""


def _zone(value: object) -> ZoneInfo:
    if isinstance(value, ZoneInfo):
        return value
    try:
        return ZoneInfo(str(value).strip())
    except (KeyError, ValueError, OSError):
        keys = {key.lower(): key for key in available_timezones()}
        if key := keys.get(str(value).strip().lower()):
            return ZoneInfo(key)
        hint = suggestion(str(value), keys.values())
        raise ValueError(f'must be a time zone, such as "Europe/Lisbon".{hint}') from None


def _language(value: object) -> str:
    if isinstance(value, str) and (language := language_named(value)):
        return language
    raise ValueError(f"must be one of these languages: {', '.join(LANGUAGES)}")


def _matching(pattern: str, shape: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value.strip()):
            raise ValueError(f"must be {shape}")
        return value.strip()

    return AfterValidator(check)


def _id(pattern: str, shape: str) -> AfterValidator:
    """An id of a built-in platform must match `pattern`. A plug-in's may be any one word."""

    def check(value: str) -> str:
        address = Address.parse(value)
        if address.platform not in CHANNEL_PLUGINS.names:
            if not re.fullmatch(pattern, value):
                raise ValueError(f"must be {shape}")
        elif not re.fullmatch(f"{address.platform}:{TEXT_ID}", value):
            raise ValueError(f'must be "{address.platform}:" and an id with no spaces')
        return value

    return AfterValidator(check)


def _normalise_id(value: object) -> str:
    """An id is compared as text, so "Telegram: 01001" must become what the platform sends."""
    platform, *rest = (part.strip() for part in str(value).split(":"))
    if platform.lower() in CHANNEL_PLUGINS.names:
        return ":".join([platform.lower(), *rest])
    if any(part.startswith("@") for part in (platform, *rest)):
        raise ValueError(
            'needs a numeric id, such as "telegram:1001"; an @name cannot stand in for one. '
            "/whoami shows the id"
        )
    if platform.lower() not in (CONSOLE, API):  # these have names, not numbers
        rest = [re.sub(r"^(-?)0+(?=[0-9])", r"\1", part) for part in rest]
    return ":".join([platform.lower(), *rest])


def _or_discord_person(value: object, as_session_id: Callable[[object], str]) -> str:
    """Also accept `discord:@<user>`: Discord does not show the id of a person's direct chat."""
    person = re.fullmatch(r"\s*discord\s*:\s*@([0-9]{1,20})\s*", str(value), re.IGNORECASE)
    return f"discord:@{int(person[1])}" if person else as_session_id(value)


Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Language = Annotated[str, PlainValidator(_language)]
# Systems differ in whether "é" is one character or two.
_COMPOSED = AfterValidator(lambda name: normalize("NFC", name))
Name = Annotated[
    str,
    _COMPOSED,
    _matching(
        NAME, "a name of up to 64 letters, digits, dots, dashes and underscores, with no spaces"
    ),
]
Text = Annotated[str, _matching(r"(?s).+", "some text")]
SessionId = Annotated[
    str,
    _COMPOSED,
    _id(
        rf"telegram:-?[0-9]+(:[0-9]+)?|discord:[0-9]+|(console|api):{NAME}",
        'a chat with its numeric id, such as "telegram:1001" or "discord:2002"',
    ),
    BeforeValidator(_normalise_id),
]
Destination = Annotated[SessionId, WrapValidator(_or_discord_person)]
Person = Annotated[
    str,
    _id(
        r"telegram:-?[0-9]+|discord:[0-9]+",
        'a platform and a numeric user id, such as "telegram:1001"',
    ),
    BeforeValidator(_normalise_id),
]
People = Annotated[frozenset[Person], BeforeValidator(as_list)]
