"""The index as schemas 1 and 2 stored it, in `postings`: a row for each term and batch of entries.

A `REPACK_INDEX` chore names the ids that these rows still serve. Nothing adds to them.
"""

import hashlib
import json
import struct
from collections.abc import Iterator
from contextlib import closing

from runtime.search.ranking import Posting
from runtime.store.engines.base import Connection
from runtime.store.sql.segments import SHELF

STEP_ROWS = 4000
_POSTING = struct.Struct("<IHH")


def old_postings(
    db: Connection, chat: int, salt: bytes, term: str, after: int, through: int
) -> Iterator[tuple[int, list[Posting]]]:
    """Like `SegmentSearch.postings`, but only for the ids in the range."""
    digest = hashlib.blake2b(term.encode(), digest_size=6, salt=salt).digest()
    query = (
        "SELECT packed FROM postings WHERE chat = ? AND term = ? AND first_id <= ?"
        " AND shelf IN (SELECT value FROM json_each(?)) ORDER BY shelf DESC, first_id DESC"
    )
    shelves = json.dumps([*range(after // SHELF, through // SHELF + 1)])
    values = chat, int.from_bytes(digest, signed=True), through, shelves
    with closing(db.execute(query, values)) as rows:
        for (packed,) in rows:
            if found := [
                item for item in _POSTING.iter_unpack(packed) if after < item[0] <= through
            ]:
                yield found[-1][0], found


def drop_old_postings(db: Connection, chat: int, below_shelf: int) -> bool:
    """Delete a step's worth of rows. False if none was left."""
    query = (
        "SELECT shelf, term FROM postings WHERE chat = ? AND shelf < ? ORDER BY shelf, term LIMIT ?"
    )
    if rows := db.execute(query, (chat, below_shelf, STEP_ROWS)).fetchall():
        shelf, term = rows[-1]
        db.execute("DELETE FROM postings WHERE chat = ? AND shelf < ?", (chat, shelf))
        where = "chat = ? AND shelf = ? AND term <= ?"
        db.execute(f"DELETE FROM postings WHERE {where}", (chat, shelf, term))
    return bool(rows)
