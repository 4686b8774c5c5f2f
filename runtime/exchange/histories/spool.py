"""An export's lines, on disk until the whole file is known to be good."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from runtime.messages import Entry, Kind


class Line(NamedTuple):
    kind: Kind
    text: str
    at: float
    source: str  # the person's id, where the export has one
    speaker: str = ""
    forwarded_from: str = ""  # the id of who wrote the text, if that is another person


@dataclass(slots=True)
class FoundChat:
    """One chat or conversation of an export."""

    number: int
    title: str = ""
    id: str = ""  # as the export has it
    session_id: str = ""  # the session that it is on its platform, if a bot can be in it
    owner: str = ""  # the account whose conversation it is; a team's export has several
    is_group: bool = False
    bots: set[str] = field(default_factory=set)  # whose lines are an assistant's
    began: float = 0.0
    lines: Counter[int] = field(default_factory=Counter)  # by topic; 0 outside any
    notes: Counter[str] = field(default_factory=Counter)  # how many were left out, by kind


class Spool:
    """A temporary database. It has no name on disk, so even a kill leaves nothing behind."""

    def __init__(self) -> None:
        self.chats: list[FoundChat] = []
        self._db = sqlite3.connect("")
        self._db.executescript(
            f"""PRAGMA journal_mode = OFF;
            CREATE TABLE lines (chat, topic, {", ".join(Line._fields)});
            CREATE INDEX lines_by_chat ON lines (chat);
            CREATE INDEX lines_by_topic ON lines (chat, topic);
            CREATE TABLE given (digest PRIMARY KEY, chat) WITHOUT ROWID;
            CREATE TABLE topics (chat, message, topic, PRIMARY KEY (chat, message)) WITHOUT ROWID"""
        )

    def new_chat(self) -> FoundChat:
        self.chats.append(chat := FoundChat(len(self.chats)))
        return chat

    def add(self, chat: FoundChat, line: Line, topic: int = 0) -> None:
        if not line.text.strip():
            chat.notes["without text"] += 1
            return
        row = chat.number, topic, line.kind.value, *line[1:]
        self._db.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        chat.began = chat.began or line.at
        chat.lines[topic] += 1

    def note_topic(self, chat: FoundChat, message: int, topic: int) -> None:
        row = chat.number, message, topic
        self._db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?, ?)", row)

    def topic_of(self, chat: FoundChat, message: int) -> int:
        query = "SELECT topic FROM topics WHERE chat = ? AND message = ?"
        row = self._db.execute(query, (chat.number, message)).fetchone()
        return row[0] if row else 0

    def entries(self, chat: FoundChat, topic: int | None) -> Iterator[Entry]:
        """Of one topic or of all, in the export's order."""
        where, values = ("", ()) if topic is None else ("AND topic = ?", (topic,))
        query = f"SELECT * FROM lines WHERE chat = ? {where} ORDER BY rowid"
        for _, _, kind, text, at, source, speaker, author in self._db.execute(
            query, (chat.number, *values)
        ):
            kind = Kind.ASSISTANT if source in chat.bots else Kind(kind)
            yield Entry(kind, text, at=at, source=source, speaker=speaker, quoted_from=author)

    def first_with(self, session_id: str, chat: FoundChat, entry: Entry) -> FoundChat:
        """The first of the chats for which this was asked about the same line and session."""
        line = repr((session_id, entry.at, entry.source, entry.text))
        digest = hashlib.blake2b(line.encode(), digest_size=12).digest()
        self._db.execute("INSERT OR IGNORE INTO given VALUES (?, ?)", (digest, chat.number))
        [(first,)] = self._db.execute("SELECT chat FROM given WHERE digest = ?", (digest,))
        return self.chats[int(first)]

    def close(self) -> None:
        self._db.close()
