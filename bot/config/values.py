"""Values as people type them on a command line, and as they are shown there."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr, TypeAdapter

from bot.config.paths import type_at
from runtime.system.section import Duration

HIDDEN = "<hidden>"
_LISTS = {tuple, list, frozenset}


def parse_value(text: str, annotation: Any) -> Any:
    """What `text` means for a key of this type. Validation names what fits nothing."""
    kinds, parsed = set(_kinds(annotation)), _as_toml(text)
    if kinds & _LISTS and not isinstance(parsed, list):
        inner = text.strip()
        inner = inner[1:-1] if inner[:1] + inner[-1:] == "[]" else inner
        item = next(_item_types(annotation))
        return [parse_value(part.strip(), item) for part in inner.split(",") if part.strip()]
    if bool in kinds:
        with suppress(ValueError):
            return TypeAdapter(bool).validate_python(text.strip())
    if kinds & {str, SecretStr} and not kinds & {int, *_LISTS}:  # 3.10 and true are names too
        return parsed if isinstance(parsed, str) else text
    return text if parsed is None else parsed


def _as_toml(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        # Inside a list, so that a trailing "# remark" is an error and is not dropped.
        (value,) = tomllib.loads(f"value = [{text}]")["value"]
        return value
    with suppress(ValueError, RecursionError):
        return table if isinstance(table := json.loads(text), dict) else None
    return None


def _options(annotation: Any) -> Iterator[Any]:
    """The types of a union, without their validators."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _options(get_args(annotation)[0])
    elif origin in (None, Literal, dict, *_LISTS):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _options(argument)


def _kinds(annotation: Any) -> Iterator[Any]:
    return (get_origin(option) or option for option in _options(annotation))


def _item_types(annotation: Any) -> Iterator[Any]:
    return (get_args(option)[0] for option in _options(annotation) if get_origin(option) in _LISTS)


def plain(value: Any, annotation: Any = None) -> Any:
    """Loaded settings as tables, lists and scalars, with every secret hidden."""
    if isinstance(value, SecretStr):
        return HIDDEN
    if isinstance(value, BaseModel):
        fields = ((key, item) for key, item in value if item is not None)
        return {key: plain(item, type_at(type(value), (key,))) for key, item in fields}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list | frozenset):
        return [*map(plain, sorted(value, key=str) if isinstance(value, frozenset) else value)]
    if isinstance(value, float) and Duration in (annotation, *get_args(annotation)):
        size, unit = next((u for u in ((3600, "h"), (60, "m")) if value % u[0] == 0), (1, "s"))
        return f"{value / size:.10g}{unit}"
    return value if isinstance(value, int | float | datetime) else str(value)
