"""What every settings model is built from: a strict base class and the field types."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    """One table of the configuration.

    The loader gives every `Secret` field a `<name>_file` form, so models do not declare those.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _choices_in_any_case(cls, table: Any) -> Any:
        """Match a choice in any letter case and with other dashes: `kind = "OpenAI"`."""
        if not isinstance(table, dict):
            return table
        return table | {
            key: as_one_of(_choices(field.annotation), table[key])
            for key, field in cls.model_fields.items()
            if isinstance(table.get(key), str)
        }


def as_one_of(choices: Iterable[str], value: str) -> str:
    """The choice that `value` spells in another case or with other dashes; else `value`."""
    return next((choice for choice in choices if _loose(choice) == _loose(value)), value)


def _loose(value: str) -> str:
    return re.sub(r"[-_ ]", "-", value.strip().lower())


def _choices(annotation: Any) -> Iterator[str]:
    for argument in get_args(annotation):
        if get_origin(annotation) is not Literal:
            yield from _choices(argument)
        elif isinstance(argument, str):
            yield argument


def _number(value: object) -> object:
    # Variables are text, so validation is lax; lax pydantic would read `true` as 1.
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _duration(value: object) -> float:
    text = value.strip().lower() if isinstance(value, str) else ""
    part = r"(\d{1,9}(?:\.\d+)?) ?([smhd]) ?"
    if re.fullmatch(f"(?:{part})+", text):
        seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(part, text))
        if 0 < seconds <= 3650 * _SECONDS["d"]:
            return seconds
    raise ValueError('must be a duration above zero, such as "90s", "5m" or "1h"')


def _secret(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip()
    if not text:
        raise ValueError("is empty; fill it in or remove it")
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("holds a space, a line break or a non-ASCII character; copy it again")
    return SecretStr(text)


def _url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    return parts.geturl().rstrip("/")


def _proxy(value: SecretStr) -> SecretStr:
    parts = urlsplit(value.get_secret_value().strip())
    with suppress(ValueError):  # a port that is no number; the error would quote it
        if parts.scheme in ("http", "socks4", "socks5") and parts.hostname and parts.port:
            return SecretStr(parts.geturl())
    raise ValueError(
        'must be an address with a port, as "http://host:3128" or "socks5://host:1080"'
    )


def as_list(value: Any) -> Any:
    """Accept a list as a variable spells it (`1,2` or `[1, 2]`), and a lone item."""
    if isinstance(value, str):
        if value.lstrip().startswith("["):
            try:
                return json.loads(value)
            except ValueError:
                raise ValueError('must be a list, such as 1,2 or ["1", "2"]') from None
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int) else value


Count = Annotated[int, Field(ge=0), BeforeValidator(_number)]
Positive = Annotated[int, Field(gt=0), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_number)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Ratio = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Duration = Annotated[float, BeforeValidator(_duration)]  # seconds
Secret = Annotated[SecretStr, AfterValidator(_secret)]
Url = Annotated[str, AfterValidator(_url)]  # without a trailing slash
Proxy = Annotated[SecretStr, AfterValidator(_proxy)]  # the address may hold a password
Words = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class NameFilter(Section):
    """Patterns take `*` and ignore case. Deny wins, and an empty allow list allows all."""

    allow: Words = ()
    deny: Words = ()

    def admits(self, name: str) -> bool:
        def matches(pattern: str) -> bool:
            return fnmatchcase(name.lower(), re.sub(r"[?\[]", r"[\g<0>]", pattern.lower()))

        return not any(map(matches, self.deny)) and (
            not self.allow or any(map(matches, self.allow))
        )
