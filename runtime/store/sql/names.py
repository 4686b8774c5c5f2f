"""What people and chats are called.

`speakers` has each person's newest name in each transcript. It is derived from the transcript, in
the same commit, so a name goes when the last of that person's entries does.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from runtime.address import JOB, PersonId
from runtime.messages import Entry, Kind
from runtime.search.terms import fold
from runtime.store import codec
from runtime.store.engines.base import Connection
from runtime.store.sql.chores import Chore, next_ids
from runtime.store.sql.staged import shown_through

NAMED_MEMBERS = 3  # of a group whose title is not known
_AMONG = "IN (SELECT value FROM json_each(?))"
_TITLES = (
    "SELECT session_id, json_extract(state, '$.title') FROM sessions"
    " WHERE json_extract(state, '$.title') != ''"
)


def note_speakers(db: Connection, session_id: str, entries: Iterable[Entry]) -> None:
    newest = {
        entry.source: (session_id, entry.source, entry.speaker, entry.id, entry.at)
        for entry in sorted(entries, key=lambda entry: entry.id)
        if entry.speaker and PersonId.parse(entry.source).platform != JOB
    }
    db.executemany(
        "INSERT INTO speakers VALUES (?, ?, ?, ?, ?) ON CONFLICT (session_id, person) DO UPDATE"
        " SET name = excluded.name, entry = excluded.entry, at = excluded.at"
        " WHERE excluded.at >= speakers.at",  # /retry repeats a message under its old name
        newest.values(),
    )


def note_earlier_speakers(db: Connection, chore: Chore) -> int | None:
    """Fill the table from a transcript that is older than it."""
    session_id = chore.session_id
    if not (ids := next_ids(db, session_id, chore.reached, shown_through(db, session_id))):
        return None
    query = (
        "SELECT id, at, source, json_extract(details, '$.speaker') FROM transcript"
        " WHERE session_id = ? AND id >= ? AND id <= ? AND kind IN ('user', 'context')"
    )
    rows = db.execute(query, (session_id, ids[0], ids[-1])).fetchall()
    said = [Entry(Kind.USER, "", n, at, source, speaker=name or "") for n, at, source, name in rows]
    note_speakers(db, session_id, said)
    return ids[-1]


def drop_speakers(db: Connection, session_id: str) -> None:
    """Call it after deleting entries."""
    db.execute(
        "DELETE FROM speakers WHERE session_id = ? AND NOT EXISTS (SELECT 1 FROM transcript t"
        " WHERE t.session_id = speakers.session_id AND t.id = speakers.entry"
        " AND t.source = speakers.person)",
        (session_id,),
    )


def names_of_people(db: Connection, people: Sequence[str]) -> dict[str, str]:
    query = f"SELECT person, name FROM speakers WHERE person {_AMONG} ORDER BY at"
    return dict(db.execute(query, (codec.to_json(people),)))


def people_named(db: Connection, text: str, most: int) -> dict[str, str]:
    words = fold(text).split()
    newest = dict(db.execute("SELECT person, name FROM speakers ORDER BY at"))
    found = (pair for pair in newest.items() if all(w in fold(" ".join(pair)) for w in words))
    return dict(sorted(found, key=lambda pair: fold(pair[1]))[:most])


def names_of_chats(db: Connection, session_ids: Sequence[str]) -> dict[str, str]:
    among = (codec.to_json(session_ids),)
    members = defaultdict(list)
    query = f"SELECT session_id, name FROM speakers WHERE session_id {_AMONG} ORDER BY entry DESC"
    for session_id, name in db.execute(query, among):
        members[session_id].append(name)
    titles = dict(db.execute(f"{_TITLES} AND session_id {_AMONG}", among))
    return {session_id: _listed(names) for session_id, names in members.items()} | titles


def _listed(names: Sequence[str]) -> str:
    more = len(names) - NAMED_MEMBERS
    return ", ".join(names[:NAMED_MEMBERS]) + (f" +{more}" if more > 0 else "")


def chats_named(db: Connection, text: str) -> dict[str, str]:
    """The sessions whose id, title or one speaker has every word, each with that speaker, if any.

    The comparison is made here, since SQL's `lower` knows only ASCII.
    """
    words = fold(text).split()

    def matching(query: str) -> dict[str, str]:
        rows = db.execute(query)
        return {chat: name for chat, name in rows if all(word in fold(name) for word in words)}

    by_own_name = matching("SELECT session_id, session_id FROM sessions") | matching(_TITLES)
    return matching("SELECT session_id, name FROM speakers") | dict.fromkeys(by_own_name, "")
