"""Reading another bot's files, however they were edited, and without changing them."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

import json5
from dotenv import dotenv_values

from bot.config.files import read_text
from bot.config.keys import expanded
from runtime.errors import StartError

_VARIABLE = re.compile(r"(\$?)\$\{([A-Za-z_]\w*)\}")
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|authorization|cookie)$")


class NotCarried(Exception):
    """One part cannot be carried over. The text says why, and quotes no value."""


def read_json(path: Path) -> Any:
    """JSON5, which JSON with comments or a trailing comma is too. Raises `StartError`."""
    try:
        text = read_text(path)
    except ValueError as error:
        raise StartError(f"{path} {error}.") from None
    try:
        return json5.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.match(r"<string>:(\d+)", str(error))  # the rest may quote a secret
        raise StartError(f"{path}{f', line {line[1]},' if line else ''} is not JSON.") from None


def read_state(path: Path) -> dict[str, Any]:
    """A file that the bot wrote, which may be too large for the JSON5 parser. Empty if missing."""
    if not path.exists():
        return {}
    try:
        value = json.loads(path.read_bytes())
    except ValueError:
        value = read_json(path)
    if not isinstance(value, dict):
        raise StartError(f"{path} should hold a JSON object.")
    return value


def json_lines(data: bytes, broken: list[int]) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines file. `broken` gets the numbers of the other lines."""
    for number, line in enumerate(data.decode(json.detect_encoding(data), "replace").split("\n")):
        try:
            value = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            broken.append(number + 1)
        elif value:
            yield value


def variables_of(folder: Path) -> dict[str, str]:
    """The environment, and beneath it the folder's `.env`."""
    try:
        text = read_text(folder / ".env") if (folder / ".env").is_file() else ""
    except ValueError as error:
        raise StartError(f"{folder / '.env'} {error}.") from None
    given = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name: value for name, value in [*given.items(), *os.environ.items()] if value}


def locate(named: str, folder: Path, usual_name: str) -> Path:
    """A path from the configuration. In a copy of the bot's folder, it means the copy's."""
    parts = re.split(r"[\\/]+", named.rstrip("\\/"))
    for place, part in enumerate(parts):
        copied = folder.joinpath(*parts[place + 1 :])
        if (part.startswith(usual_name) or part == folder.name) and copied.exists():
            return copied
    path = folder / expanded(named)
    return path if path.exists() or not (folder / parts[-1]).exists() else folder / parts[-1]


def folded(name: str) -> str:
    return re.sub("[-_]", "", name).lower()


class Keys:
    """A table of the other bot's, in camelCase or snake_case, with `${VARIABLES}` filled in.

    It remembers what was read, so that the report can name all the rest.
    """

    def __init__(
        self, values: Mapping[str, Any], variables: Mapping[str, str] | None = None, path: str = ""
    ) -> None:
        self.values, self.variables, self.path = values, variables, path
        self._read: dict[str, Keys | None] = {}

    def __bool__(self) -> bool:
        return bool(self.values)

    def raw(self, name: str) -> Any:
        key = self._key(name)
        self._read.setdefault(key, None)
        return self.values.get(key)

    def has(self, name: str) -> bool:
        return self.values.get(self._key(name)) is not None

    def table(self, *names: str) -> "Keys":
        """The table at this path, which is empty if it is missing."""
        key = self._key(names[0])
        if (inner := self._read.get(key)) is None:
            values = self._typed(key, dict, "an object") or {}
            inner = self._read[key] = Keys(values, self.variables, self.named(key))
        return inner.table(*names[1:]) if names[1:] else inner

    def tables(self) -> dict[str, "Keys"]:
        return {key: self.table(key) for key, v in self.values.items() if isinstance(v, dict)}

    def rows(self, name: str) -> list["Keys"]:
        rows = enumerate(self._typed(name, list, "a list") or ())
        path = self.named(name)
        return [Keys(row, self.variables, f"{path}[{n}]") for n, row in rows if type(row) is dict]

    def text(self, name: str, usual: str = "") -> str:
        """Raises `NotCarried` if it names a variable that is not set."""
        value = self._typed(name, str | int, "text")
        return usual if value in (None, "") else self.filled(str(value), name).strip()

    def texts(self, name: str) -> list[str]:
        value = self._typed(name, list | str | int, "a list")
        items = value if isinstance(value, list) else [] if value in (None, "") else [value]
        return [self.filled(str(item), name) for item in items]

    def pairs(self, name: str) -> dict[str, str]:
        given = self._typed(name, dict, "an object") or {}
        if any(isinstance(value, dict | list) for value in given.values()):
            raise NotCarried(f"{self.named(name)} holds a value that is kept elsewhere")
        texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in given.items()}
        return {key: self.filled(text, name) for key, text in texts.items()}

    def number(self, name: str) -> float | None:
        if (value := self.raw(name)) in (None, ""):
            return None
        try:
            return float(self.filled(str(value), name))
        except ValueError:
            raise StartError(f"{self.named(name)} should be a number.") from None

    def flag(self, name: str, usual: bool) -> bool:
        if (value := self.raw(name)) is None:
            return usual
        if (word := str(value).strip().lower()) not in ("true", "1", "false", "0"):
            raise StartError(f"{self.named(name)} should be true or false.")
        return word in ("true", "1")

    def filled(self, text: str, name: str) -> str:
        def value(found: re.Match[str]) -> str:
            if self.variables is None:
                return found[0]
            if found[1]:
                return found[0][1:]
            if found[2] not in self.variables:
                raise NotCarried(f"{self.named(name)} needs {found[2]}; set it and run this again")
            return self.variables[found[2]]

        return _VARIABLE.sub(value, text)

    def skip(self, *names: str) -> None:
        """Keep these keys, or else all, out of `unread`."""
        for name in names or self.values:
            self._read[self._key(name)] = None

    def unread(self) -> Iterator[tuple[str, list[str]]]:
        """By table, the keys that set something and that nobody has asked for."""
        if left := [k for k, v in self.values.items() if k not in self._read and _is_set(v)]:
            yield self.path, left
        for inner in self._read.values():
            yield from inner.unread() if inner else ()

    def secrets(self) -> Iterator[str]:
        """The values of the keys and the variables whose names say that they are secret."""
        return _secrets([dict(self.values), dict(self.variables or {})])

    def named(self, name: str) -> str:
        return f"{self.path}.{self._key(name)}".lstrip(".")

    def _key(self, name: str) -> str:
        if name in self.values or not name[:1].isalpha():  # the sign of an id matters
            return name
        return next((key for key in self.values if folded(key) == folded(name)), name)

    def _typed(self, name: str, kind: Any, shape: str) -> Any:
        if (value := self.raw(name)) is not None and not isinstance(value, kind):
            raise StartError(f"{self.named(name)} should be {shape}.")
        return value


def _is_set(value: object) -> bool:
    if isinstance(value, dict):
        return value.get("enabled") is not False and any(map(_is_set, value.values()))
    return bool(value)


def _secrets(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets(item)
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield value.removeprefix("Bearer ")
