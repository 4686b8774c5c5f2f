"""From a file's bytes to JSON values, however it was saved, each with its place."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from pydantic import ValidationError

from runtime.system.text import decode, line_of

MAX_BYTES = 500_000_000
MAX_DEPTH = 64

_VALUE_START = re.compile(r"[^\s\ufeff\x1a]")  # joined files keep their byte order marks


class BadFile(Exception):
    """Why a file cannot be imported, and where in it. The text does not name the file."""


@dataclass(frozen=True, slots=True)
class Item:
    """A top-level JSON value of an imported file, with its place for error messages."""

    place: str  # such as "line 3"
    value: Any

    def fault(self, cause: str) -> BadFile:
        return BadFile(f"{self.place}: {cause}")

    def invalid(self, error: ValidationError, *within: str) -> BadFile:
        first = error.errors(include_input=False)[0]
        path = ".".join(map(str, (*within, *first["loc"])))
        cause = {
            "missing": "is missing",
            "unexpected_keyword_argument": "is not a field that this version knows",
            "model_type": "should be an object",
        }.get(first["type"]) or re.sub("^(Input|Value error,) ", "", first["msg"])
        return self.fault(f"{path or 'it'} {cause}")


def read_items(file: IO[bytes], limit: int = MAX_BYTES) -> Iterator[Item]:
    """The file's top-level values, be they one a line or spread over many."""
    text = _decoded(_unpacked(file, limit))
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
            if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH:
                _check_depth(value)
        except json.JSONDecodeError as error:
            raise BadFile(_syntax_fault(error, line, start)) from None
        except RecursionError:
            raise BadFile(f"line {line}: it is nested more than {MAX_DEPTH} deep") from None
        except BadFile as error:
            raise BadFile(f"line {line}: {error}") from None
        except ValueError:
            raise BadFile(f"line {line}: a number has too many digits") from None
        yield Item(f"line {line}", value)


def _unpacked(file: IO[bytes], limit: int) -> bytes:
    data = file.read(limit + 1)
    if len(data) <= limit and data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (EOFError, OSError, zlib.error):
            raise BadFile("the gzip file is cut short or damaged; copy it again") from None
    if len(data) > limit:
        raise BadFile(f"it holds more than {limit:,} bytes")
    if data.startswith(b"PK\x03\x04"):
        raise BadFile("it is a zip archive; unpack it first")
    return data


def _decoded(data: bytes) -> str:
    try:
        return re.sub(r"\r\n?", "\n", decode(data))
    except UnicodeDecodeError as error:
        cause = (
            "the file is cut short"
            if error.end == len(error.object)
            else "it is not UTF-8; save the file as UTF-8"
        )
        raise BadFile(f"line {line_of(error)}: {cause}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise BadFile(f"an object has the key {key[:40]!r} twice")
        fields[key] = value
    return fields


def _check_depth(value: object, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise RecursionError
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


def _syntax_fault(error: json.JSONDecodeError, line: int, start: int) -> str:
    text = error.doc
    if error.msg.startswith("Unterminated") or not text[error.pos :].strip():
        last = text.rstrip().count("\n") + 1
        return f"line {last}: the file is cut short, or a bracket or quote is not closed"
    if error.colno == 1 and error.lineno > line and text.startswith('{"', start):
        # The parser notices an unclosed line only on the next.
        return f"line {line}: a closing bracket is missing"
    cause = error.msg.removesuffix(" at").lower()
    if text[error.pos] in "“”‘’'":
        cause = 'JSON needs straight double quotes (")'
    elif text.startswith(("```", "//", "/*", "#"), error.pos):
        cause = "remove the comment or code fence"
    elif text[error.pos] in "]}" and text[: error.pos].rstrip().endswith(","):
        cause = "remove the comma before the closing bracket"
    return f"line {error.lineno}: not valid JSON at column {error.colno}: {cause}"
