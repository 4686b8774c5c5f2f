"""A key as it is typed on a command line, such as chats."telegram:1".agent or jobs[2].prompt."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from bot.config.files import MAX_DEPTH, TOO_DEEP, ConfigError
from bot.config.keys import Location, dotted
from bot.config.settings import PREFIX

# A shell takes the quotes away, so a bare part may hold a colon.
_PART = r"""\s*(?:"([^"]+)"|'([^']+)'|([^."'\[\]=]+))\s*(?:\[([0-9]{1,6})\])?"""


def parse_key(key: str, data: dict[str, Any]) -> Location:
    """The key's place in `data`, spelt as `data` spells it. A job goes by its number or name."""
    if key.count(".") >= MAX_DEPTH:
        raise ConfigError(f"The key {TOO_DEEP}.")
    if not re.fullmatch(rf"{_PART}(?:\.{_PART})*", key):
        raise ConfigError(
            "A key looks like providers.main.model or jobs[1].prompt, and a space follows it."
        )
    location: list[str | int] = []
    for double, single, bare, number in re.findall(_PART, key):
        parts = [double or single or bare.strip(), *([int(number) - 1] if number else [])]
        for part in parts:
            location.append(_as_spelt(part, value_at(data, tuple(location)), tuple(location)))
    return tuple(location)


def _as_spelt(part: str | int, holder: Any, location: Location) -> str | int:
    if isinstance(holder, list):
        names = [item.get("name") if isinstance(item, dict) else None for item in holder]
        if part in names:
            return names.index(part)
        if isinstance(part, int) and 0 <= part < len(holder):
            return part
        raise ConfigError(f"{dotted(location)} has no such item. It has {len(holder)}, from [1].")
    if isinstance(part, int):
        raise ConfigError(f"{dotted(location)} is not a list in the file.")
    if isinstance(holder, dict):
        alike = (name for name in holder if name.lower() == part.lower())
        return part if part in holder else next(alike, part)
    if holder is not None:
        raise ConfigError(f"{dotted(location)} is a value, and has no keys under it.")
    return part


def value_at(data: Any, location: Location) -> Any:
    """What plain tables and lists hold there, or None."""
    for part in location:
        try:
            data = data[part]
        except (LookupError, TypeError):
            return None
    return data


def type_at(model: type[BaseModel], location: Location) -> Any:
    """The declared type of a key. None if it is unknown."""
    annotation: Any = model
    for part in location:
        annotation = next(_member_types(annotation, part), None)
    return annotation


def _member_types(annotation: Any, part: str | int) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        yield Any
    elif origin is dict:
        yield arguments[1]
    elif origin in (tuple, list, frozenset):
        yield from arguments[:1] if isinstance(part, int) else ()
    elif origin:
        for argument in arguments:
            yield from _member_types(argument, part)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if isinstance(part, str) and part in fields:
            yield fields[part].rebuild_annotation()
        elif str(part).removesuffix("_file") in fields:
            yield str


def set_variables() -> list[str]:
    """The names of this process's variables that override keys."""
    return [name for name, value in os.environ.items() if value and name.upper().startswith(PREFIX)]


def overriding(location: Location, variables: Iterable[str], *, below: bool = True) -> list[str]:
    """The variables that stand in for this key, or with `below` for a key under it."""
    ours = [str(part).upper().removesuffix("_FILE") for part in location]
    found = []
    for variable in variables:
        theirs = variable.upper().removeprefix(PREFIX).removesuffix("_FILE").split("__")
        on_one_path = all(a == b for a, b in zip(ours, theirs, strict=False))
        if on_one_path and (below or len(theirs) <= len(ours)):
            found.append(variable)
    return found
