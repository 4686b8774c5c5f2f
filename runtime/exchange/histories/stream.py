"""Walking JSON of any size, with one value at a time in memory."""

import codecs
import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import IO, Any, TypeVar

import ijson
from pydantic import BaseModel, ValidationError

from runtime.exchange.source import BadFile, Item

CHUNK_BYTES = 65_536
MAX_VALUE_CHARS = 100_000_000  # of one message or conversation
MAX_DEPTH = 200

Shape = TypeVar("Shape", bound=BaseModel)
_Event = tuple[str, Any]
# Real exports hold two escapes that the parser fails on: half an emoji, and the \x0C that many
# versions of Telegram Desktop write for a control character.
_MAY_BE_ODD = re.compile(r"\\(?:u[dD][89a-fA-F]|x[01])")
_ESCAPES = re.compile(
    r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\x([01]\w)|\\ud[89a-f]\w\w", re.IGNORECASE
)
_PAIR_CHARS = 12
_DEEPER = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class JsonStream:
    """A cursor. Each value behind `documents`, `fields` or `items` is read or skipped once."""

    def __init__(self, file: IO[bytes], on_chunk: Callable[[], None] = lambda: None) -> None:
        self.place = ""  # what is being read, such as "message 12"
        self._file = file
        self._on_chunk = on_chunk
        self._events = chain.from_iterable(self._parse())
        self._head: _Event = ("", None)
        self._chars_in_value = 0

    @property
    def at_object(self) -> bool:
        return self._head[0] == "start_map"

    @property
    def at_list(self) -> bool:
        return self._head[0] == "start_array"

    def documents(self) -> Iterator[None]:
        for event in self._events:
            self._head = event
            yield

    def fields(self, name: str = "it") -> Iterator[str]:
        if not self.at_object:
            raise self.fault(f"{name} should be an object")
        while (event := next(self._events))[0] == "map_key":
            self._head, self._chars_in_value = next(self._events), 0
            yield event[1]

    def items(self, name: str = "it") -> Iterator[int]:
        """Counted from 1."""
        if not self.at_list:
            raise self.fault(f"{name} should be a list")
        for number in count(1):
            self._head, self._chars_in_value = next(self._events), 0
            if self._head[0] == "end_array":
                return
            yield number

    def value(self) -> Any:
        return self._built(*self._head, depth=0)

    def shaped(self, shape: type[Shape], value: object) -> Shape:
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            raise Item(self.place or "the top", None).invalid(error) from None

    def skip(self) -> None:
        depth = _DEEPER.get(self._head[0], 0)
        while depth:
            depth += _DEEPER.get(next(self._events)[0], 0)
            self._chars_in_value = 0

    def fault(self, cause: str, line: int = 0) -> BadFile:
        place = ", ".join(filter(None, [f"line {line}" if line else "", self.place]))
        return BadFile(f"{place}: {cause}" if place else cause)

    def _built(self, kind: str, value: Any, depth: int) -> Any:
        if kind not in _DEEPER:
            return value
        if depth > MAX_DEPTH:
            raise self.fault(f"it is nested more than {MAX_DEPTH} deep")
        events = self._events
        if kind == "start_array":
            items = []
            while (event := next(events))[0] != "end_array":
                items.append(self._built(*event, depth + 1))
            return items
        fields = {}
        while (event := next(events))[0] == "map_key":
            if event[1] in fields:
                raise self.fault(f"an object has the key {event[1][:40]!r} twice")
            kind, value = next(events)
            fields[event[1]] = self._built(kind, value, depth + 1) if kind in _DEEPER else value
        return fields

    def _parse(self) -> Iterator[list[_Event]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        lines = 1
        for number, text in enumerate(self._texts()):
            self._chars_in_value += len(text)
            if self._chars_in_value > MAX_VALUE_CHARS:
                raise self.fault(f"it holds more than {MAX_VALUE_CHARS:,} characters")
            try:
                parser.send(text.encode())
            except (ijson.JSONError, ValueError, ArithmeticError) as error:
                yield events  # they bring `place` up to the fault
                raise self.fault(_cause(error), lines + self._lines_before_fault(number)) from None
            yield events
            events.clear()
            lines += text.count("\n")
            self._on_chunk()
        try:
            parser.close()
        except ijson.JSONError:
            cause = "the file is cut short, or a bracket or quote is not closed"
            raise self.fault(cause, lines) from None
        yield events

    def _lines_before_fault(self, chunk: int) -> int:
        """The parser tells no position, so it reads again, and gets that chunk a line at a time."""
        self._file.seek(0)
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        texts, lines = self._texts(), 0
        for _ in range(chunk):
            parser.send(next(texts).encode())
            events.clear()
        try:
            for line in next(texts).split("\n"):
                parser.send(f"{line}\n".encode())
                lines += 1
        except (ijson.JSONError, ValueError, ArithmeticError):
            return lines
        return 0

    def _texts(self) -> Iterator[str]:
        """Pieces that are not empty, and that do not end inside an escape."""
        data = self._read(CHUNK_BYTES)
        decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
        text, lines = "", 1
        while data or text:
            try:
                text += decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                text += error.object[: error.start].decode(error.encoding, "replace")
                cause = "it is not UTF-8; save it as UTF-8" if data else "the file is cut short"
                raise BadFile(f"line {lines + text.count(chr(10))}: {cause}") from None
            if data and "\\" in text[-_PAIR_CHARS:] and len(text) <= MAX_VALUE_CHARS:
                data = self._read(CHUNK_BYTES)
                continue
            if _MAY_BE_ODD.search(text):
                text = _ESCAPES.sub(_mended, text)
            if text:
                yield text
            text, lines, data = "", lines + text.count("\n"), self._read(CHUNK_BYTES)

    def _read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
            raise BadFile("the packed file is cut short or damaged; copy it again") from None


def _mended(escape: re.Match[str]) -> str:
    return escape[1] or (f"\\u00{escape[2]}" if escape[2] else "\ufffd")


def _cause(error: Exception) -> str:
    if not isinstance(error, ijson.JSONError):
        return "a number is too large"
    said = error.args[0]
    first = (said.decode(errors="replace") if isinstance(said, bytes) else said).splitlines()[0]
    return f"not valid JSON: {first.partition('error: ')[2].rstrip('.') or first}"
