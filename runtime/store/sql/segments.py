"""How the index lies on disk: in segments, each of which covers some entries of one shelf.

A segment's own row has its terms' sorted keys and its entries' lengths, so a term that it lacks
costs no further read. The postings are in blocks of `BLOCK_TERMS` terms, and take two bytes each:
the entry's place on its shelf, and a count. A count too large for that is 0, and follows in full.

A key takes more room than a posting, so small segments are merged as they gather.
"""

import sys
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from runtime.search.ranking import Posting
from runtime.store.engines.base import Connection

# These four are part of the stored format.
SHELF = 2048  # entry ids
BLOCK_TERMS = 32
KEY_BYTES = 5  # four that are searched, and one that is compared
_COUNTS = 2**16 // SHELF

LARGEST_MERGE = 600_000  # bytes
_LARGEST_SHARE = 0.45  # of one segment in a merge, while the shelf is filling


@dataclass(slots=True)
class Segment:
    """A segment in memory."""

    lengths: dict[int, int] = field(default_factory=dict)  # in terms, by entry id
    postings: dict[int, bytes] = field(default_factory=dict)  # packed, by key

    @classmethod
    def of(cls, counts: Mapping[int, Mapping[int, int]]) -> "Segment":
        """From each entry's count of each key."""
        codes: dict[int, list[int]] = defaultdict(list)
        for entry_id, by_key in counts.items():
            for key, count in by_key.items():
                codes[key] += _codes(entry_id, count)
        lengths = {entry_id: sum(by_key.values()) for entry_id, by_key in counts.items()}
        return cls(lengths, {key: _packed("H", found) for key, found in codes.items()})

    def insert(self, db: Connection, chat: int) -> None:
        if not self.postings:
            return
        keys, first, last = sorted(self.postings), min(self.lengths), max(self.lengths)
        lists = [self.postings[key] for key in keys]
        blocks = [_block(lists[n : n + BLOCK_TERMS]) for n in range(0, len(lists), BLOCK_TERMS)]
        directory = _packed("I", [key >> 8 for key in keys]) + bytes(key & 0xFF for key in keys)
        lengths = _packed("H", [self.lengths.get(n, 0) for n in range(first, last + 1)])
        size = len(directory) + sum(map(len, blocks))
        row = chat, first, last, size, lengths, directory
        db.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)", row)
        rows = [(chat, first, number, block) for number, block in enumerate(blocks)]
        db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?)", rows)


def merge_shelf(db: Connection, chat: int, shelf: int, *, is_full: bool, above: int = 0) -> None:
    """Merge the smallest segments that begin above an id, if none of them outweighs the rest.

    So a posting is rewritten only a few times. On a full shelf, their sizes do not matter.
    """
    query = (
        "SELECT first_id, size FROM segments WHERE chat = ? AND first_id >= ? AND first_id < ?"
        " ORDER BY size, first_id"
    )
    span = max(above + 1, shelf * SHELF), (shelf + 1) * SHELF
    smallest = db.execute(query, (chat, *span)).fetchall()
    count = total = 0
    for number, (_, size) in enumerate(smallest, 1):
        if (total := total + size) <= LARGEST_MERGE and (is_full or size <= _LARGEST_SHARE * total):
            count = number
    if count > 1:
        merged = Segment()
        for first_id, _ in sorted(smallest[:count]):
            segment = _take(db, chat, first_id)
            merged.lengths |= segment.lengths
            for key, packed in segment.postings.items():
                merged.postings[key] = merged.postings.get(key, b"") + packed
        merged.insert(db, chat)


def drop_segments(db: Connection, chat: int, after: int, through: int) -> None:
    """Those that begin in this range of ids."""
    for table in ("segments", "blocks"):
        where = "chat = ? AND first_id > ? AND first_id <= ?"
        db.execute(f"DELETE FROM {table} WHERE {where}", (chat, after, through))


def drop_through(db: Connection, chat: int, through: int, *, trim: bool) -> None:
    """Drop the segments that end by this id. With `trim`, the others lose such entries too."""
    query = "SELECT first_id, last_id FROM segments WHERE chat = ? AND first_id <= ?"
    for first_id, last_id in db.execute(query, (chat, through)).fetchall():
        if last_id <= through:
            drop_segments(db, chat, first_id - 1, first_id)
        elif trim:
            segment, kept = _take(db, chat, first_id), Segment()
            kept.lengths = {n: length for n, length in segment.lengths.items() if n > through}
            for key, packed in segment.postings.items():
                later = (each for each in _counts(packed, first_id) if each[0] > through)
                if codes := [code for each in later for code in _codes(*each)]:
                    kept.postings[key] = _packed("H", codes)
            kept.insert(db, chat)


class SegmentSearch:
    """Some keys' postings among the ids `after < id <= through`."""

    def __init__(
        self, db: Connection, chat: int, keys: Collection[int], after: int, through: int
    ) -> None:
        self._db, self._chat = db, chat
        self._lengths: dict[int, array[int]] = {}  # by the segment's first id
        self._places: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        query = (
            "SELECT first_id, last_id, lengths, directory FROM segments"
            " WHERE chat = ? AND first_id >= ? AND first_id <= ? AND last_id > ?"
        )
        values = chat, after - after % SHELF, through, after
        for first_id, last_id, lengths, directory in db.execute(query, values) if keys else ():
            self._lengths[first_id] = _unpacked("H", lengths)
            highs, lows = _keys(directory)
            for key in keys:
                place = bisect_left(highs, high := key >> 8)
                while place < len(highs) and highs[place] == high:
                    if lows[place] == key & 0xFF:
                        self._places[key].append((last_id, first_id, place))
                    place += 1

    def postings(self, key: int) -> Iterator[tuple[int, list[Posting]]]:
        """Each segment's last id and postings, the newest first. It may reach past the range."""
        query = "SELECT packed FROM blocks WHERE chat = ? AND first_id = ? AND number = ?"
        for last_id, first_id, place in sorted(self._places[key], reverse=True):
            number, place = divmod(place, BLOCK_TERMS)
            [(block,)] = self._db.execute(query, (self._chat, first_id, number)).fetchall()
            lengths, counts = self._lengths[first_id], _counts(_lists(block)[place], first_id)
            yield last_id, [(n, count, lengths[n - first_id]) for n, count in counts]


def _codes(entry_id: int, count: int) -> tuple[int, ...]:
    place = entry_id % SHELF * _COUNTS
    return (place + count,) if count < _COUNTS else (place, count)


def _counts(packed: bytes, first_id: int) -> list[tuple[int, int]]:
    """Each entry's id and count, in a list of the segment that begins at this id."""
    base, codes = first_id - first_id % SHELF, iter(_unpacked("H", packed))
    return [(base + code // _COUNTS, code % _COUNTS or next(codes)) for code in codes]


def _take(db: Connection, chat: int, first_id: int) -> Segment:
    """Read a segment, and delete it."""
    its = "WHERE chat = ? AND first_id = ?"
    [(lengths, directory)] = db.execute(
        f"SELECT lengths, directory FROM segments {its}", (chat, first_id)
    ).fetchall()
    blocks = db.execute(f"SELECT packed FROM blocks {its} ORDER BY number", (chat, first_id))
    lists = [packed for (block,) in blocks for packed in _lists(block) if packed]
    keys = (high << 8 | low for high, low in zip(*_keys(directory), strict=True))
    drop_segments(db, chat, first_id - 1, first_id)
    return Segment(
        {n: length for n, length in enumerate(_unpacked("H", lengths), first_id) if length},
        dict(zip(keys, lists, strict=True)),
    )


def _keys(directory: bytes) -> tuple["array[int]", bytes]:
    split = len(directory) - len(directory) // KEY_BYTES
    return _unpacked("I", directory[:split]), directory[split:]


def _block(lists: list[bytes]) -> bytes:
    """Each list's length in codes, and then the lists."""
    sizes = [len(packed) // 2 for packed in lists] + [0] * (BLOCK_TERMS - len(lists))
    return _packed("H", sizes) + b"".join(lists)


def _lists(block: bytes) -> list[bytes]:
    ends = accumulate(_unpacked("H", block[: 2 * BLOCK_TERMS]), initial=BLOCK_TERMS)
    return [block[2 * start : 2 * end] for start, end in pairwise(ends)]


def _packed(kind: str, numbers: Iterable[int]) -> bytes:
    return _little_endian(array(kind, numbers)).tobytes()


def _unpacked(kind: str, packed: bytes) -> "array[int]":
    return _little_endian(array(kind, packed))


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
