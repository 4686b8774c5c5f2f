"""The configuration file as text that can be changed, with its comments and its form kept."""

import copy
import fcntl
import json
import operator
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, InlineTable

from bot.config.files import MAX_BYTES, ConfigError, read_text, read_toml
from bot.config.keys import Location
from runtime.system.files import atomic_write, flush


class ConfigFile:
    """One file, which need not exist yet. `data` has the changes; `save` writes them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.exists = path.exists()
        self.data = read_toml(path) if self.exists else {}
        self._document = tomlkit.parse(read_text(path) if self.exists else "")

    def put(self, location: Location, value: Any) -> None:
        """A value of None removes the key."""
        before = self._document.as_string()
        plain: Any = self.data
        styled: Any = self._document
        *above, key = location
        for depth, part in enumerate(above):
            if isinstance(plain, dict) and part not in plain:
                for name in reversed(location[depth + 1 :]):
                    value = {name: value}
                key = part
                break
            plain, styled = plain[part], styled[part]
        if value is None:
            del plain[key], styled[key]
        else:
            plain[key] = copy.deepcopy(value)
            _assign(styled, key, value)
        with suppress(TOMLKitError):  # `text` reports it
            self._document = tomlkit.parse(_with_headings(before, self._document.as_string()))

    def text(self) -> str:
        """Read back by the daemon's own parser, so that no slip in the editing is saved."""
        with suppress(ValueError, TOMLKitError):
            text = self._document.as_string()
            if len(text.encode()) <= MAX_BYTES and tomllib.loads(text) == self.data:
                return text
        raise ConfigError(f"{self.path} cannot hold this change as it is laid out. Use an editor.")

    def save(self) -> None:
        """Replace the file in one step, through a link if it is one. Raises `OSError`."""
        text, real = self.text(), Path(os.path.realpath(self.path))
        old = b""
        if self.exists:
            with real.open("r+b") as file:  # for writing, so that a read-only file is refused
                old = file.read()
        encoding = json.detect_encoding(old)
        newline = re.search(r"\r\n?|\n", old.decode(encoding))
        with atomic_write(real) as draft:
            draft.write(text.replace("\n", newline[0] if newline else "\n").encode(encoding))
            if self.exists:
                was = real.stat()
                os.fchown(draft.fileno(), was.st_uid, was.st_gid)
                os.fchmod(draft.fileno(), stat.S_IMODE(was.st_mode))
        flush(real.parent)


@contextmanager
def editing(path: Path) -> Iterator[ConfigFile]:
    """The file, locked against another command that would change it at the same time."""
    folder = os.open(Path(os.path.realpath(path)).parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield ConfigFile(path)
    finally:
        os.close(folder)


def _with_headings(before: str, after: str) -> str:
    """`after`, with the blank lines and comments that stood above a table still above it.

    To tomlkit they end the table before, so it adds keys below them and removes them with it.
    """
    old, new = before.split("\n"), after.split("\n")
    same = sum(takewhile(bool, map(operator.eq, reversed(old), reversed(new))))
    tail = old[len(old) - same :]
    table = next((n for n, line in enumerate(tail) if line.strip()[:1] not in ("", "#")), None)
    if table is None or not tail[table].lstrip().startswith("["):
        return after
    old, new, rest = old[: table - same], new[: table - same], tail[table:]
    start = len(old)
    for is_part in (lambda line: line.lstrip().startswith("#"), lambda line: not line.strip()):
        while start and is_part(old[start - 1]):
            start -= 1
    heading = old[start:]
    if not heading or new[-len(heading) :] == heading:
        return after
    if new[: len(old)] == old:  # something was added below the heading
        new = old[:start] + new[len(old) :]
        if start and new[start].startswith("["):
            new.insert(start, "")
    elif len(new) > start:
        return after
    while new and not new[-1].strip():
        new.pop()
    moved = "\n".join([*new, *heading, *rest])
    with suppress(ValueError):  # the lines may have been those of a long string
        if tomllib.loads(moved) == tomllib.loads(after):
            return moved
    return after


def _assign(holder: Any, key: str | int, value: Any) -> None:
    """Change a table or a list in place, so that the comments inside it stay."""
    old = holder[key] if isinstance(key, int) else holder.get(key)
    if isinstance(old, dict) and isinstance(value, dict):
        for name in [name for name in old if name not in value]:
            del old[name]
        for name, item in value.items():
            _assign(old, name, item)
    elif isinstance(old, Array) and isinstance(value, list):
        # An id is the same with or without quotes, but the file must say what was validated.
        for place in reversed(range(len(old))):
            if str(old[place]) not in map(str, value):
                del old[place]
        for place, item in enumerate(value):
            if place < len(old) and str(old[place]) == str(item):
                old[place] = _inline(item)
            else:
                old.insert(place, _inline(item))
        while len(old) > len(value):
            del old[len(old) - 1]
    else:
        holder[key] = _inline(value) if isinstance(holder, InlineTable | Array) else value


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items()})
        return table
    if isinstance(value, list):
        items = tomlkit.array()
        items.extend(map(_inline, value))
        return items
    return value
