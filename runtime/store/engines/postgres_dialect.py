"""Running the statements of `store.sql`, which are in SQLite's spelling, on PostgreSQL.

They keep to what both databases understand, with three exceptions that are made up for here: `?`
for a value, `IN (SELECT value FROM json_each(?))` for a list of values, and `json_extract`.
"""

import json
import re
import time
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.numeric import IntLoader

from runtime.store.engines.base import Cursor

# PostgreSQL's JSON parser refuses a NUL or half a surrogate pair anywhere in the document.
# Replacing those is slow, so it is done only after a refusal.
FUNCTIONS = (
    r"""CREATE FUNCTION json_extract(document text, path text) RETURNS text IMMUTABLE
        LANGUAGE plpgsql AS $$ BEGIN
            RETURN document::json ->> substr(path, 3);
        EXCEPTION WHEN data_exception THEN
            RETURN regexp_replace(
                replace(document, E'\\\\', E'\\u005c'),
                E'\\\\u0000|\\\\ud[89ab]..(?!\\\\ud[c-f])|(?<!\\\\ud[89ab]..)\\\\ud[c-f]..',
                E'\\\\ufffd',
                'g'
            )::json ->> substr(path, 3);
        END $$""",
    """CREATE FUNCTION json_extract(document text, one text, other text) RETURNS text IMMUTABLE
        RETURN json_build_array(json_extract(document, one), json_extract(document, other))""",
)

_LIST = "IN (SELECT value FROM json_each(?))"
_TOKEN = re.compile(rf"'[^']*'|(NOT )?{re.escape(_LIST)}|\?")
# Text cannot hold a NUL there. It is stored behind a code point that Unicode reserves for such use.
_ESCAPE = "\ufdd0"


class PostgresConnection:
    """The `Connection` over psycopg's."""

    def __init__(self, server: psycopg.Connection[Any]) -> None:
        server.adapters.register_loader("text", _TextLoader)
        server.adapters.register_loader("numeric", IntLoader)  # the type of a sum of integers
        self._server = server
        self._answered = time.time()

    @property
    def silence(self) -> float:
        """Seconds since the last answered statement was sent.

        By the wall clock, since the monotonic one stands still while a machine is suspended.
        """
        return abs(time.time() - self._answered)

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Cursor:
        query, lists = _translated(statement)
        asked = time.time()
        cursor = _Cursor(self._server).execute(query, _bound(values, lists))
        self._answered = asked
        return cursor

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Cursor:
        cursor = _Cursor(self._server)
        match list(rows):
            case [only]:  # which needs no pipeline
                return self.execute(statement, only)
            case [_, *_] as several:
                query, lists = _translated(statement)
                cursor.executemany(query, [_bound(row, lists) for row in several])
        return cursor


class _Cursor(psycopg.RawCursor[Any]):
    def fetchall(self) -> list[Any]:
        """As in SQLite, a statement that returns nothing has no rows."""
        return super().fetchall() if self.pgresult and self.pgresult.nfields else []


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)


@lru_cache(maxsize=1024)
def _translated(statement: str) -> tuple[bytes, list[bool]]:
    """The statement, and for each of its values whether it is a list."""
    lists: list[bool] = []

    def translate(token: re.Match[str]) -> str:
        if token[0].startswith("'"):
            return token[0]
        lists.append(is_list := token[0] != "?")
        place = f"${len(lists)}"
        return f"{'!= ALL' if token[1] else '= ANY'}({place})" if is_list else place

    return _TOKEN.sub(translate, statement).encode(), lists


def _bound(values: Sequence[Any], lists: Sequence[bool]) -> list[Any]:
    pairs = zip(values, lists, strict=True)
    return [_stored(_array(value) if is_list else value) for value, is_list in pairs]


def _array(as_json: str) -> str:
    """An array with no type of its own, so that it takes the column's."""
    items = (str(item).replace("\\", "\\\\").replace('"', '\\"') for item in json.loads(as_json))
    return "{" + ",".join(f'"{item}"' for item in items) + "}"


def _stored(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")
    return int(value) if isinstance(value, bool) else value
