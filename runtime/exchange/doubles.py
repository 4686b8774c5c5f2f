"""Recognising the lines of an import that a chat has already."""

import hashlib
import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from unicodedata import normalize

from runtime.exchange.mend import SOURCE
from runtime.messages import Entry, Kind
from runtime.search.terms import fold
from runtime.store.archive import Archive, Snapshot

SAID = (Kind.USER, Kind.ASSISTANT, Kind.CONTEXT)
SAME_TIME = 1.0  # seconds; Telegram keeps no fractions
JOINED_WITHIN = 10.0  # the running bot stores an album or a split paste as one message
SENT_WITHIN = 600.0  # an answer is stored first, and sent later
TELLING_CHARS = 40  # a line this long is not said twice by chance

# The running bot words these in its own way: mentions, links' targets, and what is not text.
_NOT_COMPARED = re.compile(r"<?@[!&]?\w+>?|\(\w+:[^\s()]*\)|^\[.*\]$", re.MULTILINE)


class KnownLines:
    """What some chats hold, in a temporary database, since a past may not fit in memory."""

    def __init__(self) -> None:
        self._chats: set[str] = set()
        self._db = sqlite3.connect("")
        self._db.executescript(
            """PRAGMA journal_mode = OFF;
            CREATE TABLE known (chat, digest, at, source, is_taken DEFAULT 0);
            CREATE INDEX known_by_digest ON known (chat, digest, at);
            CREATE TABLE heard (chat, source, at, words);
            CREATE INDEX heard_by_time ON heard (chat, source, at)"""
        )

    async def learn(self, archive: Archive, snapshot: Snapshot) -> None:
        chat = snapshot.session_id
        async for entry in archive.past(snapshot):
            self._know(chat, entry, entry.at)
        async for entry in archive.entries(snapshot):
            if entry.kind in SAID:
                # A log that became the transcript was dated at its import.
                self._know(chat, entry, None if entry.source == SOURCE else entry.at)
                row = chat, _who(entry), entry.at, " ".join(_words(entry.text))
                self._db.execute("INSERT INTO heard VALUES (?, ?, ?, ?)", row)

    def new(self, chat: str, entries: Iterable[Entry], undated: float) -> Iterator[Entry]:
        """The entries that the chat lacks. Those whose time is `undated` have no real one."""
        if chat not in self._chats:
            yield from entries
            return
        before = None
        for entry, after in pairwise(chain(entries, [None])):
            assert entry is not None
            if entry.at == undated:
                is_known = self._is_telling(chat, entry, before, after) and self._take(chat, entry)
            else:
                is_known = self._take(chat, entry, SAME_TIME) or self._was_heard(chat, entry)
            if not is_known:
                yield entry
            before = entry

    def close(self) -> None:
        self._db.close()

    def _know(self, chat: str, entry: Entry, at: float | None) -> None:
        self._chats.add(chat)
        row = chat, _digest(entry), at, _who(entry)
        self._db.execute("INSERT INTO known VALUES (?, ?, ?, ?, 0)", row)

    def _take(self, chat: str, entry: Entry, within: float = math.inf) -> bool:
        """One stored line stands for one in the file, so what was said twice is kept twice."""
        query = (
            "SELECT rowid FROM known WHERE chat = :chat AND digest = :digest AND {}"
            " AND NOT is_taken AND (source IN (:who, :anyone) OR :who = :anyone) LIMIT 1"
        )
        values = {"chat": chat, "digest": _digest(entry), "who": _who(entry), "anyone": SOURCE}
        times = {"since": entry.at - within, "until": entry.at + within}
        for when in ("at > :since AND at < :until", "at IS NULL"):
            if row := self._db.execute(query.format(when), values | times).fetchone():
                self._db.execute("UPDATE known SET is_taken = 1 WHERE rowid = ?", row)
                return True
        return False

    def _is_telling(self, chat: str, entry: Entry, *around: Entry | None) -> bool:
        """Without a time, a "thanks" counts as the same line only beside another known one."""
        neighbours = [_digest(other) for other in around if other]
        query = "SELECT 1 FROM known WHERE chat = ? AND digest = ?"
        return (
            len(entry.text) >= TELLING_CHARS
            or not neighbours
            or any(self._db.execute(query, (chat, digest)).fetchone() for digest in neighbours)
        )

    def _was_heard(self, chat: str, entry: Entry) -> bool:
        """Whether the running bot stored it in another form: joined, or with its Markdown."""
        if entry.source == SOURCE:
            return False
        words = _words(_NOT_COMPARED.sub(" ", entry.text))
        within = SENT_WITHIN if entry.kind is Kind.ASSISTANT else JOINED_WITHIN
        within = within if words else SAME_TIME
        rows = self._db.execute(
            "SELECT words FROM heard WHERE chat = ? AND source = ? AND at > ? AND at < ?",
            (chat, _who(entry), entry.at - within, entry.at + within),
        )
        return any(words.issubset(heard.split()) for (heard,) in rows)


def _who(entry: Entry) -> str:
    """The source of the bot's own answers is a provider, and in an export an account."""
    return "" if entry.kind is Kind.ASSISTANT else entry.source


def _digest(entry: Entry) -> bytes:
    said = f"{entry.kind is Kind.ASSISTANT} {' '.join(normalize('NFC', entry.text).split())}"
    return hashlib.blake2b(said.encode(), digest_size=12).digest()


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(text)))
