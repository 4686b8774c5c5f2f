"""Searching a chat on request: /search, /context and the `search_history` tool."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from runtime.messages import Entry
from runtime.search.index import Byline, Index
from runtime.search.meaning import Embeddings, Meaning
from runtime.search.passages import author, excerpt, phrase_excerpt
from runtime.search.query import QUERY_CHARS, Query, parse
from runtime.search.ranking import best, term_scores, totals
from runtime.search.scope import SearchScope
from runtime.search.terms import fold, fold_phrase, is_unspaced, words
from runtime.search.typos import corrected, misspellings

EXCERPT_BYTES = 240
LISTED_BYTES = 600  # of an entry that no query points into, or that is in a linked chat
BY_MEANING = 10  # passages that are added to those with the query's words
NEAR_ENOUGH = 0.2  # see `Nearness.best`
FUSION = 10  # each ranking gives an entry 1 / (FUSION + its place)
ANY_TIME = (-math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    excerpt: str
    place: str = ""  # the platform of the linked chat that it is from


@dataclass(frozen=True, slots=True)
class Wanted:
    """Without a query, every message that the other fields allow."""

    query: str = ""
    times: tuple[float, float] = ANY_TIME  # from the first until before the second
    speaker: str = ""

    @property
    def oldest_first(self) -> bool:
        """Whoever names a start wants to read on from there."""
        return self.times[0] != -math.inf


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[Hit]
    total: int
    speakers: list[str] = field(default_factory=list)  # at those times, if any filter was given


async def search(
    index: Index, scope: SearchScope, query: str, limit: int, *, phrase: bool = False
) -> list[Hit]:
    """The best entries; with `phrase`, the newest entries that hold the whole query."""
    if limit <= 0 or not query.strip():
        return []
    if phrase:
        return await _scan(index, scope, fold_phrase(query), limit)
    return (await look_up(index, [scope], Wanted(query), 0, limit)).hits


async def look_up(
    index: Index,
    scopes: Sequence[SearchScope],
    wanted: Wanted,
    offset: int,
    limit: int,
    embeddings: Embeddings | None = None,
) -> Results:
    """One page of the entries that are wanted: the best first, or without a query by time."""
    text = wanted.query[:QUERY_CHARS].strip()
    query = parse(text) if parse(text).weights else parse(text, keep_stop_words=True)
    meaning = await embeddings.meaning_of(text) if embeddings and query.weights else None
    ranked: list[tuple[float, int, int]] = []  # an entry's worth, its scope's number, and its id
    speakers: set[str] = set()
    for number, scope in enumerate(scopes):
        times = None
        if not text or wanted != Wanted(wanted.query):
            bylines = await all_bylines(index, scope, wanted.times)
            speakers |= (names := {author(line.kind, line.speaker) for line in bylines})
            names = _meant(wanted.speaker, names)
            times = {x.id: x.at for x in bylines if author(x.kind, x.speaker) in names}
        worths = await _worths(index, scope, query, meaning, times) if text else times or {}
        ranked += [(worth, number, entry_id) for entry_id, worth in worths.items()]
    ranked.sort(reverse=bool(text) or not wanted.oldest_first)
    page = [(number, entry_id) for _, number, entry_id in ranked[offset : offset + limit]]
    found = {
        (number, entry.id): _hit(entry, query, scope.place)
        for number, scope in enumerate(scopes)
        for entry in await index.entries(scope.session_id, [n for of, n in page if of == number])
    }
    # The chat may have been forgotten meanwhile.
    return Results([found[key] for key in page if key in found], len(ranked), sorted(speakers))


def _hit(entry: Entry, query: Query, place: str) -> Hit:
    size = EXCERPT_BYTES if query.text and not place else LISTED_BYTES
    if query.text and not query.weights:
        return Hit(entry, phrase_excerpt(entry.text, fold_phrase(query.text), size), place)
    return Hit(entry, excerpt(entry.text, query.weights, size), place)


def _meant(speaker: str, names: set[str]) -> set[str]:
    """The names that are just this one; failing that, those that have it as a word or a start."""
    if not (wanted := fold_phrase(speaker).lstrip("@")):
        return names
    for fits in (
        lambda name: name == wanted,
        lambda name: wanted in (name if is_unspaced(wanted) else words(name)),
        lambda name: name.startswith(wanted),
    ):
        if found := {name for name in names if fits(fold(name))}:
            return found
    return set()


async def all_bylines(
    index: Index, scope: SearchScope, times: tuple[float, float] = ANY_TIME
) -> list[Byline]:
    found: list[Byline] = []
    through = scope.through
    while through > scope.after:
        page, through = await index.bylines(scope.session_id, scope.after, through, times)
        found += (line for line in page if scope.holds(line.id))
    return found


async def _worths(
    index: Index,
    scope: SearchScope,
    query: Query,
    meaning: Meaning | None,
    among: Collection[int] | None,
) -> dict[int, float]:
    """The rankings by words and by meaning, fused by their places."""
    if query.weights:
        slips = misspellings(query)
        terms = [*slips, *query.weights]
        matches = await index.matches(scope.session_id, terms, scope.after, scope.through)
        scores = totals(term_scores(query, corrected(matches, slips), scope.holds))
        rankings = [best(scores, len(scores))]
    else:  # an emoji, say, which the index leaves out
        hits = await _scan(index, scope, fold_phrase(query.text), 1000)
        rankings = [[hit.entry.id for hit in hits]]
    if meaning and (nearness := await meaning.nearness(scope)):
        near = nearness.best(BY_MEANING, NEAR_ENOUGH)
        rankings.append([*dict.fromkeys(n for n, _ in near if scope.holds(n))])
    worths: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, entry_id in enumerate(n for n in ranking if among is None or n in among):
            worths[entry_id] += 1 / (FUSION + place)
    return worths


async def _scan(index: Index, scope: SearchScope, phrase: str, limit: int) -> list[Hit]:
    """Read the transcript itself, a page at a time: the index has only the ends of huge entries."""
    hits: list[Hit] = []
    through = scope.through
    while phrase and through > scope.after:
        entries, through = await index.page(scope.session_id, scope.after, through)
        for entry in entries:
            if phrase in fold_phrase(entry.text) and scope.holds(entry.id):
                hits.append(Hit(entry, phrase_excerpt(entry.text, phrase, EXCERPT_BYTES)))
                if len(hits) == limit:
                    return hits
    return hits
