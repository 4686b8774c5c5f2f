"""Which passages of some folders answer a query, by its words and by its meaning. It blocks."""

import heapq
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from bot.knowledge.index import KnowledgeIndex
from runtime.search.query import parse
from runtime.search.vectors import Vector, closeness, nearest, sample

CANDIDATES = 200
MOST_POSTINGS = 30_000  # that choose the candidates; commoner terms only help to order them
SATURATION = 1.2  # BM25's k1
LENGTH_EFFECT = 0.6  # BM25's b
WEAKEST = 0.3  # of the best score by words
FUSION = 10  # reciprocal rank fusion's k
BY_MEANING = 20  # passages that meaning adds to the fusion
RELATED = 1.5  # standard deviations; see `closeness`
WITH_NEIGHBOURS = 2  # the best passages come with the ones before and after them

_OWN_FILES = "SELECT id FROM files WHERE folder IN ({})"


class Hit(NamedTuple):
    folder: str
    name: str
    stamp: str  # of the file, when it was read
    place: str
    text: str


class Meaning(NamedTuple):
    """A query's vector, and the model that it is from."""

    model: str
    vector: Vector


class _Row(NamedTuple):
    file: int
    position: int
    hit: Hit


def search(
    index: KnowledgeIndex, folders: Sequence[str], query: str, meaning: Meaning | None, most: int
) -> list[Hit]:
    """Best first. Raises `IndexUnavailable`."""
    own, keys = _OWN_FILES.format(_marks(folders)), list(map(os.fsencode, folders))
    weights = parse(query).weights or parse(query, keep_stop_words=True).weights
    with index.transaction() as db:
        rankings = [_by_words(db, weights, own, keys)]
        if meaning and db.execute("SELECT model FROM embedded").fetchone() == (meaning.model,):
            rankings.append(_by_meaning(db, meaning.vector, own, keys))
        return _hits(db, _fused(rankings), most)


def _by_words(
    db: Connection, weights: Mapping[str, float], own: str, keys: Sequence[bytes]
) -> list[int]:
    """FTS5 chooses candidates. Its BM25 cannot weigh terms, and ignores those of a small index."""
    count = "SELECT count(*) FROM words WHERE words MATCH ?"
    frequencies = {term: db.execute(count, (_any_of([term]),)).fetchone()[0] for term in weights}
    rarest, postings = list[str](), 0
    for term in sorted(filter(frequencies.get, weights), key=frequencies.__getitem__):
        if (postings := postings + frequencies[term]) <= MOST_POSTINGS or not rarest:
            rarest.append(term)
    if not rarest:
        return []
    choose = (
        f"SELECT rowid FROM words WHERE words MATCH ? AND file IN ({own})"
        " ORDER BY bm25(words) LIMIT ?"
    )
    rows = db.execute(choose, (_any_of(rarest), *keys, CANDIDATES)).fetchall()
    if not rows:  # the rare terms are all in other agents' folders
        rows = db.execute(choose, (_any_of(weights), *keys, CANDIDATES)).fetchall()
    read = "SELECT terms FROM words WHERE rowid = ?"
    candidates = {row[0]: db.execute(read, row).fetchone()[0].split() for row in rows}
    (total,) = db.execute("SELECT count(*) FROM passages").fetchone()
    worths = {
        term: weights[term] * math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))
        for term, frequency in frequencies.items()
    }
    scores = _bm25(candidates, worths)
    enough = WEAKEST * max(scores.values(), default=0)
    return [row for row in _best(scores, CANDIDATES) if scores[row] >= enough]


def _bm25(candidates: Mapping[int, list[str]], worths: Mapping[str, float]) -> dict[int, float]:
    usual = sum(map(len, candidates.values())) / (len(candidates) or 1)
    scores = {}
    for row, terms in candidates.items():
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * len(terms) / usual)
        counts = Counter(term for term in terms if term in worths)
        scores[row] = sum(worths[term] * n / (n + damping) for term, n in counts.items())
    return scores


def _by_meaning(db: Connection, query: Vector, own: str, keys: Sequence[bytes]) -> list[int]:
    """The nearest passages, of those that stand out from the usual one."""
    signs = db.execute(f"SELECT passage, signs FROM vectors WHERE file IN ({own})", keys).fetchall()
    usual = [row for row, _ in sample(signs)]
    rows = [*nearest(query, signs, CANDIDATES), *usual]
    read = f"SELECT passage, numbers FROM vectors WHERE passage IN ({_marks(rows)})"
    scores = closeness(query, dict(db.execute(read, rows)), usual)
    if not scores:  # one passage has no others to be compared with
        return usual
    enough = min(RELATED, math.sqrt(len(usual) - 1) / 2)  # among few, none can stand out far
    return [row for row in _best(scores, BY_MEANING) if scores[row] >= enough]


def _fused(rankings: Iterable[Sequence[int]]) -> list[int]:
    """Of equal scores, the one from the first ranking comes first."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, row in enumerate(ranking):
            scores[row] = scores.get(row, 0.0) + 1 / (FUSION + rank)
    return _best(scores, len(scores))


def _hits(db: Connection, ranked: Iterable[int], most: int) -> list[Hit]:
    """Each text once, though several files may have it."""
    hits, shown = list[Hit](), set[str]()
    for passage in ranked:
        [(file, position, hit)] = _rows(db, "p.id = ?", passage)
        if hit.text in shown:
            continue
        texts = [hit.text]
        if len(hits) < WITH_NEIGHBOURS:
            where = "file = ? AND position BETWEEN ? AND ? AND place = ? ORDER BY position"
            near = _rows(db, where, file, position - 1, position + 1, hit.place)
            texts = [row.hit.text for row in near if row.hit.text not in shown]
        shown.update(texts)
        hits.append(hit._replace(text=_joined(texts)))
        if len(hits) == most:
            break
    return hits


def _joined(texts: Iterable[str]) -> str:
    """Neighbouring passages of a table need its head only once."""
    lines = list[str]()
    for text in texts:
        first, *rest = text.split("\n")
        lines += rest if rest and first in lines else [first, *rest]
    return "\n".join(lines)


def _rows(db: Connection, where: str, *values: object) -> list[_Row]:
    rows = db.execute(
        "SELECT file, position, folder, name, stamp, place, text"
        f" FROM passages p JOIN files f ON f.id = file WHERE {where}",
        values,
    )
    return [
        _Row(file, position, Hit(os.fsdecode(folder), os.fsdecode(name), *rest))
        for file, position, folder, name, *rest in rows
    ]


def _best(scores: Mapping[int, float], count: int) -> list[int]:
    return heapq.nlargest(count, scores, scores.__getitem__)


def _any_of(terms: Iterable[str]) -> str:
    """Quoted, so that no word is taken for an operator. A term has no quote of its own."""
    return " OR ".join(f'"{term}"' for term in terms)


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
