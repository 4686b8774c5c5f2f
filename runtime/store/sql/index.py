"""The full-text index: for each chat and term, packed lists of the entries that have it.

FTS5 would not do. Its statistics and its speed depend on every chat in the table, and before
SQLite 3.42 it keeps deleted words until a merge.

Entries are indexed a batch at a time; a search first indexes those that are still waiting. Rows
are ordered by shelf, a run of entry ids, before term. Otherwise each term of a batch would dirty a
page of its own, and a turn would cost more the longer the chat.

Terms are stored as hashes salted by chat, because SQLite can leave stale copies of keys in pages
that it rearranges, even with `secure_delete`.
"""

import hashlib
import json
import secrets
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from runtime.messages import Entry, Kind
from runtime.search.index import Byline
from runtime.search.passages import indexed_part, is_searchable
from runtime.search.past import PAST_AFTER, is_past
from runtime.search.ranking import Matches, Posting
from runtime.search.terms import terms
from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.rows import Row, first_rows
from runtime.store.sql.staged import shown_through

BATCH = 64  # entries
SHELF = 2048  # entry ids; part of the stored format
LARGE_CHARS = 4000  # a commit with this much text is indexed at once, so that little ever waits
MOST_POSTINGS = 40_000  # read by one search
STEP_ENTRIES = 512  # indexed in one transaction, when the index is rebuilt
PAGE_ENTRIES = 1000
PAGE_CHARS = 200_000
BYLINE_IDS = 10_000  # looked at by one call

_POSTING = struct.Struct("<IHH")
_SELECT = (
    "SELECT id, kind, at, source, trace_id, text, json_extract(details, '$.speaker', '$.tool_name')"
    " FROM transcript WHERE session_id = ? AND "
)


@dataclass(frozen=True, slots=True)
class IndexedChat:
    """A row of `indexed_chats`: the chat's salt, its last indexed id, and its totals for BM25."""

    id: int
    salt: bytes
    through: int = 0
    entries: int = 0
    length: int = 0
    model: str = ""  # that made the vectors of the entries up to `embedded`
    embedded: int = 0

    def key(self, term: str) -> int:
        digest = hashlib.blake2b(term.encode(), digest_size=6, salt=self.salt).digest()
        return int.from_bytes(digest, signed=True)


@dataclass(frozen=True, slots=True)
class Postings:
    """The rows that some entries add to the index, and what they add to the chat's totals."""

    rows: Sequence[Row]
    entries: int
    length: int

    @classmethod
    def of(cls, chat: IndexedChat, entries: Iterable[Entry]) -> "Postings":
        """The entries are in order, and none has been indexed."""
        packed: dict[tuple[int, str], bytearray] = defaultdict(bytearray)
        count = length = 0
        for entry in filter(_searchable, entries):
            found = terms(f"{entry.speaker}\n{indexed_part(entry.text)}")[:0xFFFF]
            count, length = count + 1, length + len(found)
            for term, times in Counter(found).items():
                packed[entry.id // SHELF, term] += _POSTING.pack(entry.id, times, len(found))
        rows = sorted(
            (chat.id, shelf, chat.key(term), _POSTING.unpack_from(data)[0], data)
            for (shelf, term), data in packed.items()
        )
        return cls(rows, count, length)

    def insert(self, db: Connection) -> None:
        # Two terms might share a hash.
        db.executemany(
            "INSERT INTO postings VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", self.rows
        )


def index_entries(db: Connection, session_id: str, entries: Sequence[Entry]) -> None:
    """Called in the transaction that appends the entries, once they are in the transcript."""
    if not entries:
        return
    chat = indexed_chat(db, session_id)
    through = chat.through if chat else 0
    if chat and chat.embedded >= (first := min(entry.id for entry in entries)):
        db.execute("UPDATE indexed_chats SET embedded = ? WHERE id = ?", (first - 1, chat.id))
    if chat and (late := [entry for entry in entries if entry.id <= through]):
        _add(db, chat, sorted(late, key=lambda entry: entry.id))
    large = sum(len(entry.text) for entry in entries) >= LARGE_CHARS
    if large or max(entry.id for entry in entries) - through >= BATCH:
        owed = len(entries) + BATCH  # any more are left from a rebuild, which goes step by step
        while owed > 0 and (done := index_more(db, session_id)):
            owed -= done


def unindex_session(db: Connection, session_id: str) -> None:
    """Called before the session's transcript is deleted."""
    if chat := indexed_chat(db, session_id):
        db.execute("DELETE FROM postings WHERE chat = ?", (chat.id,))
        db.execute("DELETE FROM vectors WHERE chat = ?", (chat.id,))
        db.execute("DELETE FROM indexed_chats WHERE id = ?", (chat.id,))


def unindex_through(db: Connection, session_id: str, through: int) -> None:
    """Drop the lists that name only entries up to `through`. Searches skip such entries anyway."""
    if chat := indexed_chat(db, session_id):
        db.execute("DELETE FROM vectors WHERE chat = ? AND entry <= ?", (chat.id, through))
        query = (
            "SELECT shelf, term, first_id, substr(packed, length(packed) + 1 - ?) FROM postings"
            " WHERE chat = ? AND shelf <= ? AND first_id <= ?"
        )
        rows = db.execute(query, (_POSTING.size, chat.id, through // SHELF, through)).fetchall()
        db.executemany(
            "DELETE FROM postings WHERE chat = ? AND shelf = ? AND term = ? AND first_id = ?",
            [(chat.id, *key) for *key, last in rows if _POSTING.unpack(last)[0] <= through],
        )


def unindex_after(db: Connection, session_id: str, after: int) -> None:
    """Drop the lists that begin above an id, for an import that is given up."""
    if chat := indexed_chat(db, session_id):
        db.execute(
            "DELETE FROM postings WHERE chat = ? AND shelf >= ? AND first_id > ?",
            (chat.id, after // SHELF, after),
        )


class SqlIndex:
    def __init__(self, database: Engine) -> None:
        self._database = database

    async def matches(
        self, session_id: str, terms: Collection[str], after: int, through: int
    ) -> Matches:
        found = None
        while found is None:  # other chats' operations get their turn between the steps
            found = await self._database.submit(
                lambda db: _matches(db, session_id, terms, after, through)
            )
        return found

    async def entries(self, session_id: str, ids: Collection[int]) -> list[Entry]:
        query = _SELECT + "id IN (SELECT value FROM json_each(?))"
        rows = await self._database.rows(query, session_id, json.dumps(list(ids)))
        return list(filter(_searchable, map(_entry, rows)))

    async def page(self, session_id: str, after: int, through: int) -> tuple[list[Entry], int]:
        rows = await self._database.submit(lambda db: _page(db, session_id, after, through))
        return list(filter(_searchable, map(_entry, rows))), rows[-1][0] - 1 if rows else after

    async def bylines(
        self, session_id: str, after: int, through: int, times: tuple[float, float]
    ) -> tuple[list[Byline], int]:
        query = (
            "SELECT id, at, kind, json_extract(details, '$.speaker') FROM transcript"
            " WHERE session_id = ? AND id > ? AND id <= ? AND at >= ? AND at < ?"
            " AND kind IN ('user', 'assistant', 'context') AND trim(text) != '' ORDER BY id DESC"
        )
        after = max(after, through - BYLINE_IDS)
        rows = await self._database.rows(query, session_id, after, through, *times)
        return [Byline(n, at, Kind(kind), name or "") for n, at, kind, name in rows], after


def _entry(row: Sequence[Any]) -> Entry:
    entry_id, kind, at, source, trace_id, text, names = row
    speaker, tool = (name or "" for name in json.loads(names))
    return Entry(Kind(kind), text, entry_id, at, source, trace_id, speaker, tool_name=tool)


def _searchable(entry: Entry) -> bool:
    return is_searchable(entry.kind, entry.tool_name) and bool(entry.text.strip())


def indexed_chat(db: Connection, session_id: str) -> IndexedChat | None:
    query = (
        "SELECT id, salt, through, entries, length, model, embedded FROM indexed_chats"
        " WHERE session_id = ?"
    )
    row = db.execute(query, (session_id,)).fetchone()
    return IndexedChat(*row) if row else None


def add_chat(db: Connection, session_id: str) -> IndexedChat:
    salt = secrets.token_bytes(16)
    insert = "INSERT INTO indexed_chats (session_id, salt) VALUES (?, ?) RETURNING id"
    [(chat_id,)] = db.execute(insert, (session_id, salt)).fetchall()
    return IndexedChat(chat_id, salt)


def entries_after(
    db: Connection, session_id: str, after: int, most: int, chars: int
) -> tuple[list[Entry], int]:
    """The next searchable entries, and the last id that was read for them."""
    query = _SELECT + "id > ? AND id <= ? ORDER BY id LIMIT ?"
    cursor = db.execute(query, (session_id, after, shown_through(db, session_id), most))
    rows = first_rows(cursor, chars, lambda row: len(indexed_part(row[5])))
    return list(filter(_searchable, map(_entry, rows))), rows[-1][0] if rows else after


def index_more(db: Connection, session_id: str) -> int:
    """One step of catching up. Returns how many ids it covered."""
    chat = indexed_chat(db, session_id)
    after = chat.through if chat else 0
    entries, through = entries_after(db, session_id, after, STEP_ENTRIES, PAGE_CHARS)
    if through > after:
        chat = chat or add_chat(db, session_id)
        _add(db, chat, entries)
        db.execute("UPDATE indexed_chats SET through = ? WHERE id = ?", (through, chat.id))
    return through - after


def _add(db: Connection, chat: IndexedChat, entries: Iterable[Entry]) -> None:
    postings = Postings.of(chat, entries)
    postings.insert(db)
    db.execute(
        "UPDATE indexed_chats SET entries = entries + ?, length = length + ? WHERE id = ?",
        (postings.entries, postings.length, chat.id),
    )


def _matches(
    db: Connection, session_id: str, wanted: Collection[str], after: int, through: int
) -> Matches | None:
    """None if the call went into indexing, and must be made again."""
    chat = indexed_chat(db, session_id)
    if (chat is None or chat.through < through) and index_more(db, session_id):
        return None
    if chat is None:
        return Matches()
    postings, frequencies = {}, {}
    last, allowance = min(through, chat.through), MOST_POSTINGS
    ids = chat.through - PAST_AFTER * is_past(chat.through)
    for done, term in enumerate(wanted):
        share = allowance // (len(wanted) - done)
        found, reached = _postings(db, chat, term, after, last, share)
        if found:
            allowance = max(0, allowance - len(found))
            postings[term] = found
            # The term is taken to be as common in the rest of the chat as in the part read.
            frequencies[term] = len(found) * ids / max(1, last - reached)
    return Matches(chat.entries, chat.length, postings, frequencies)


def _postings(
    db: Connection, chat: IndexedChat, term: str, after: int, through: int, most: int
) -> tuple[list[Posting], int]:
    """A term's newest postings, and the id after which they are complete."""
    query = (
        "SELECT first_id, packed FROM postings WHERE chat = ? AND term = ? AND first_id <= ?"
        " AND shelf IN (SELECT value FROM json_each(?)) ORDER BY shelf DESC, first_id DESC"
    )
    shelves = json.dumps([*range(after // SHELF, through // SHELF + 1)])
    found: list[Posting] = []
    with closing(db.execute(query, (chat.id, chat.key(term), through, shelves))) as rows:
        for first_id, packed in rows:
            found += (item for item in _POSTING.iter_unpack(packed) if after < item[0] <= through)
            if len(found) >= most:
                return found, max(after, first_id - 1)
    return found, after


def _page(db: Connection, session_id: str, after: int, through: int) -> list[Any]:
    query = _SELECT + "id > ? AND id <= ? ORDER BY id DESC LIMIT ?"
    rows = db.execute(query, (session_id, after, through, PAGE_ENTRIES))
    return first_rows(rows, PAGE_CHARS, lambda row: len(row[5]))  # the text
