"""A walk over the raw tables beside their models: unknown keys, `_file` secrets, relative paths."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, SecretStr

from bot.config.fields import suggestion
from bot.config.files import CURLY, FORWARD_SLASHES, read_text
from runtime.system.masking import mask_lookalikes

Location = tuple[str | int, ...]

_MOST_HOMES = 3  # a key that many tables have, such as `timeout`, points to none of them


def dotted(location: Location) -> str:
    """A key as the admin would write it. Jobs count from 1."""
    text = ""
    for part in location:
        if isinstance(part, int):
            text += f"[{part + 1}]"
        elif part != "[key]":
            part = mask_lookalikes(part).replace("\n", "\\n")
            text += f".{part}" if part.replace("-", "_").isidentifier() else f'."{part}"'
    return text.lstrip(".")


def _leaves(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type) and not get_origin(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _leaves(argument)


def _section(annotation: Any) -> type[BaseModel] | None:
    return next((leaf for leaf in _leaves(annotation) if issubclass(leaf, BaseModel)), None)


def _fields_of_type(model: type[BaseModel], kind: type) -> list[str]:
    return [name for name, f in model.model_fields.items() if kind in _leaves(f.annotation)]


def _keys(model: type[BaseModel]) -> list[str]:
    return [*model.model_fields, *(f"{name}_file" for name in _fields_of_type(model, SecretStr))]


def all_keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every key under a model, with `<name>` where the admin chooses one."""
    for key in _keys(model):
        annotation = model.model_fields[key].annotation if key in model.model_fields else None
        if section := _section(annotation):
            named = ".<name>" if get_origin(annotation) is dict else ""
            yield from all_keys(section, f"{prefix}{key}{named}.")
        else:
            yield prefix + key


def tables(
    model: type[BaseModel], table: Any, location: Location = ()
) -> Iterator[tuple[type[BaseModel], dict[str, Any], Location]]:
    """Each table with its model. What has the wrong shape is left for validation to name."""
    if not isinstance(table, dict):
        return
    yield model, table, location
    for key, field in model.model_fields.items():
        section, value = _section(field.annotation), table.get(key)
        if section is None:
            continue
        members: list[tuple[Location, Any]] = [((key,), value)]
        if get_origin(field.annotation) is dict and isinstance(value, dict):
            members = [((key, name), member) for name, member in value.items()]
        elif get_origin(field.annotation) is tuple:
            items = enumerate(value) if isinstance(value, list) else ()
            members = [((key, number), member) for number, member in items]
        for place, member in members:
            yield from tables(section, member, (*location, *place))


def unknown_keys(root: type[BaseModel], data: dict[str, Any]) -> Iterator[str]:
    for model, table, location in tables(root, data):
        known = _keys(model)
        for key in table:
            if key not in known:
                yield f"{dotted((*location, key))}: unknown key.{_hint(root, key, known)}"


def _hint(root: type[BaseModel], key: str, known: list[str]) -> str:
    """A suggestion for an unknown key, which may be misspelt, in the wrong table, or both."""
    homes: dict[str, list[str]] = {}
    for path in all_keys(root):
        homes.setdefault(path.rpartition(".")[2], []).append(path)
    elsewhere = difflib.get_close_matches(key[:100], homes, n=1, cutoff=0.85)
    places = homes[elsewhere[0]] if elsewhere else []
    if 0 < len(places) <= _MOST_HOMES and not suggestion(key, known, cutoff=0.8):
        return f" Did you mean {' or '.join(places)}?"
    return suggestion(key, known) or f" The keys here are: {', '.join(known)}."


def _paths(root: type[BaseModel], data: dict[str, Any]) -> Iterator[tuple[Any, Location]]:
    """Each path, as the table or list that holds it and its location."""
    for model, table, location in tables(root, data):
        keys = [
            *_fields_of_type(model, Path),
            *(f"{name}_file" for name in _fields_of_type(model, SecretStr)),
        ]
        is_local = str(table.get("kind")).strip().lower() == "local"
        if is_local and ".gguf" in str(table.get("model")).lower():
            keys.append("model")
        for key in keys:
            if isinstance(value := table.get(key), str):
                yield table, (*location, key)
            elif isinstance(value, list):
                texts = (n for n, item in enumerate(value) if isinstance(item, str))
                yield from ((value, (*location, key, n)) for n in texts)


def bad_paths(root: type[BaseModel], data: dict[str, Any]) -> Iterator[str]:
    """Report malformed paths. Each would pass for a relative one, and quietly misplace the data."""
    for table, location in _paths(root, data):
        path = table[location[-1]]
        if not path.strip():
            yield f"{dotted(location)}: is empty; fill it in or remove it."
        elif re.search(r"[\x00-\x1f]", path.strip()) or re.fullmatch(r"[A-Za-z]:\s+", path):
            yield (
                f"{dotted(location)}: holds a control character, since a backslash in double "
                f"quotes is an escape (\\t, \\n). If this is a Windows path, {FORWARD_SLASHES}."
            )
        elif "\\" in path or re.match(r"\s*[A-Za-z]:/", path):
            yield (
                f"{dotted(location)}: is a Windows path, with a drive letter or backslashes; "
                f"{FORWARD_SLASHES}."
            )
        elif path.strip()[0] in CURLY:
            yield f"{dotted(location)}: has curly quotes around it; remove them."


def anchor_paths(root: type[BaseModel], data: dict[str, Any], folder: Path) -> None:
    """Make a file's relative paths count from its own folder."""
    for table, location in _paths(root, data):
        key = location[-1]
        table[key] = str(folder / expanded(table[key]))


def expanded(path: str | Path) -> Path:
    """Like `expanduser`, but an unknown user is left for the later error to show."""
    try:
        return Path(str(path).strip()).expanduser()
    except (RuntimeError, ValueError):
        return Path(path)


def read_secret_files(root: type[BaseModel], data: dict[str, Any]) -> Iterator[str]:
    """Replace each `<secret>_file` by the secret, yielding the faults."""
    for model, table, location in tables(root, data):
        for name in _fields_of_type(model, SecretStr):
            if (path := table.pop(f"{name}_file", None)) is None:
                continue
            key = dotted((*location, f"{name}_file"))
            if name in table:
                yield f"{key}: {name} is set too; keep one of them."
                continue
            try:
                table[name] = read_text(expanded(path))
            except ValueError as error:
                # The path is not quoted: it may be the secret itself, put under the wrong key.
                yield f"{key}: the file {error}."
