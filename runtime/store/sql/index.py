"""The full-text index: for each chat and term, packed lists of the entries that have it.

FTS5 would not do. Its statistics and its speed depend on every chat in the table, and before
SQLite 3.42 it keeps deleted words until a merge.

Entries are indexed a batch at a time; a search first indexes those that are still waiting. Each
batch becomes a segment (`segments`), so a turn costs the same however long the chat is.

Terms are stored as hashes salted by chat, because SQLite can leave stale copies of keys in pages
that it rearranges, even with `secure_delete`.
"""

import hashlib
import heapq
import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from runtime.messages import Entry, Kind
from runtime.search.index import Byline
from runtime.search.passages import indexed_part, is_searchable
from runtime.search.past import PAST_AFTER, is_past
from runtime.search.ranking import Matches, Posting
from runtime.search.terms import terms
from runtime.store.engines.base import Connection, Engine
from runtime.store.sql.chores import STEP_ROWS, Chore, Task, cancel_chores, first_chore
from runtime.store.sql.old_index import drop_old_postings, old_postings
from runtime.store.sql.rows import ALL, first_rows
from runtime.store.sql.segments import (
    KEY_BYTES,
    SHELF,
    Segment,
    SegmentSearch,
    drop_segments,
    drop_through,
    merge_shelf,
)
from runtime.store.sql.staged import shown_through

BATCH = 64  # entries
LARGE_CHARS = 4000  # a commit with this much text is indexed at once, so that little ever waits
MOST_POSTINGS = 40_000  # read by one search
STEP_ENTRIES = 128  # indexed in one transaction, when the index is rebuilt
STEP_CHARS = 50_000
PAGE_ENTRIES = 1000
PAGE_CHARS = 200_000
BYLINE_IDS = 10_000  # looked at by one call

_DROPPED = "dropped:"  # no platform has this name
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
        digest = hashlib.blake2b(term.encode(), digest_size=KEY_BYTES, salt=self.salt).digest()
        return int.from_bytes(digest)


@dataclass(frozen=True, slots=True)
class Postings:
    """The segments that some entries add to the index, and what they add to the chat's totals."""

    chat: int
    segments: Mapping[int, Segment]  # by shelf
    entries: int
    length: int

    @classmethod
    def of(cls, chat: IndexedChat, entries: Iterable[Entry]) -> "Postings":
        """None of the entries has been indexed."""
        shelves: dict[int, dict[int, Counter[int]]] = defaultdict(dict)
        key, count, length = cache(chat.key), 0, 0
        for entry in filter(_searchable, entries):
            found = terms(f"{entry.speaker}\n{indexed_part(entry.text)}")[:0xFFFF]
            count, length = count + 1, length + len(found)
            shelves[entry.id // SHELF][entry.id] = Counter(map(key, found))
        return cls(chat.id, {n: Segment.of(counts) for n, counts in shelves.items()}, count, length)

    def insert(self, db: Connection, above: int = 0) -> None:
        """They are merged only with segments that begin above this id."""
        for shelf, segment in self.segments.items():
            segment.insert(db, self.chat)
            merge_shelf(db, self.chat, shelf - 1, is_full=True, above=above)
            merge_shelf(db, self.chat, shelf, is_full=False, above=above)


def index_entries(db: Connection, session_id: str, entries: Sequence[Entry]) -> None:
    """Called in the transaction that appends the entries, once they are in the transcript."""
    if not entries:
        return
    chat = indexed_chat(db, session_id)
    through = chat.through if chat else 0
    if chat and chat.embedded >= (first := min(entry.id for entry in entries)):
        db.execute("UPDATE indexed_chats SET embedded = ? WHERE id = ?", (first - 1, chat.id))
    if chat and (late := [entry for entry in entries if entry.id <= through]):
        old = first_chore(db, [Task.REPACK_INDEX], [session_id])  # it will come to some of them
        _add(db, chat, [e for e in late if not (old and old.reached < e.id <= old.through)])
    large = sum(len(entry.text) for entry in entries) >= LARGE_CHARS
    if large or max(entry.id for entry in entries) - through >= BATCH:
        owed = len(entries) + BATCH  # any more are left from a rebuild, which goes step by step
        while owed > 0 and (done := index_more(db, session_id)):
            owed -= done


def unindex_session(db: Connection, session_id: str) -> None:
    """The session has no index from here on. A chore deletes the rows of a large one."""
    if chat := indexed_chat(db, session_id):
        change = "UPDATE indexed_chats SET session_id = ?, salt = ? WHERE id = ?"
        db.execute(change, (f"{_DROPPED}{chat.id}", b"", chat.id))
        cancel_chores(db, session_id, Task.REPACK_INDEX)
        Chore(Task.DROP_INDEX, session_id, chat.id).step(db, drop_index)


def drop_index(db: Connection, chore: Chore) -> int | None:
    chat = chore.through
    query = "SELECT first_id FROM blocks WHERE chat = ? ORDER BY first_id LIMIT 1 OFFSET ?"
    (first_id,) = db.execute(query, (chat, STEP_ROWS)).fetchone() or (None,)
    drop_segments(db, chat, 0, first_id or ALL)
    query = "SELECT entry FROM vectors WHERE chat = ? ORDER BY entry LIMIT 1 OFFSET ?"
    (entry_id,) = db.execute(query, (chat, STEP_ROWS)).fetchone() or (None,)
    db.execute("DELETE FROM vectors WHERE chat = ? AND entry <= ?", (chat, entry_id or ALL))
    if drop_old_postings(db, chat, ALL) or first_id or entry_id:
        return 0
    db.execute("DELETE FROM indexed_chats WHERE id = ?", (chat,))
    return None


def unindex_through(db: Connection, session_id: str, through: int, *, trim: bool = True) -> None:
    """Drop the entries up to `through`. Without `trim`, some may stay, which searches skip."""
    if chat := indexed_chat(db, session_id):
        db.execute("DELETE FROM vectors WHERE chat = ? AND entry <= ?", (chat.id, through))
        drop_through(db, chat.id, through, trim=trim)


def unindex_after(db: Connection, session_id: str, after: int) -> None:
    """Drop the segments that begin above an id, for an import that is given up."""
    if chat := indexed_chat(db, session_id):
        drop_segments(db, chat.id, after, ALL)


def repack(db: Connection, chore: Chore) -> int | None:
    """Index anew the next entries that old rows serve, and delete the rows that serve none."""
    if not (chat := indexed_chat(db, chore.session_id)):
        return None
    is_done = chore.reached >= chore.through
    if drop_old_postings(db, chat.id, ALL if is_done else chore.reached // SHELF):
        return chore.reached
    if is_done:
        return None
    entries, read = entries_after(db, chore.session_id, chore.reached, STEP_ENTRIES, STEP_CHARS)
    Postings.of(chat, (entry for entry in entries if entry.id <= chore.through)).insert(db)
    return read if read > chore.reached else chore.through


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
    entries, through = entries_after(db, session_id, after, STEP_ENTRIES, STEP_CHARS)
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
    keys = {term: chat.key(term) for term in wanted}
    search = SegmentSearch(db, chat.id, set(keys.values()), after, last)
    old = first_chore(db, [Task.REPACK_INDEX], [session_id])
    for done, term in enumerate(wanted):
        lists: Iterable[tuple[int, list[Posting]]] = search.postings(keys[term])
        if old:
            span = max(after, old.reached), min(last, old.through)
            older = old_postings(db, chat.id, chat.salt, term, *span)
            lists = heapq.merge(lists, older, key=lambda each: -each[0])
        found, reached = _newest(lists, after, last, max(1, allowance // (len(wanted) - done)))
        if found:
            allowance = max(0, allowance - len(found))
            postings[term] = found
            # The term is taken to be as common in the rest of the chat as in the part read.
            frequencies[term] = len(found) * ids / max(1, last - reached)
    return Matches(chat.entries, chat.length, postings, frequencies)


def _newest(
    lists: Iterable[tuple[int, list[Posting]]], after: int, through: int, most: int
) -> tuple[list[Posting], int]:
    """A term's newest postings, and the id after which they are complete."""
    found: list[Posting] = []
    for last_id, postings in lists:
        if len(found) > most:
            found.sort(reverse=True)
            if last_id < found[most][0]:  # segments can overlap
                break
        found += [posting for posting in postings if after < posting[0] <= through]
    found.sort(reverse=True)
    return found[:most], found[most][0] if len(found) > most else after


def _page(db: Connection, session_id: str, after: int, through: int) -> list[Any]:
    query = _SELECT + "id > ? AND id <= ? ORDER BY id DESC LIMIT ?"
    rows = db.execute(query, (session_id, after, through, PAGE_ENTRIES))
    return first_rows(rows, PAGE_CHARS, lambda row: len(row[5]))  # the text
