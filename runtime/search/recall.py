"""Finding what was said earlier in a chat: automatically for a new message, or on request."""

from dataclasses import dataclass
from datetime import tzinfo

from runtime.messages import Entry
from runtime.search.index import Index
from runtime.search.passages import block, excerpt, phrase_excerpt
from runtime.search.query import Query, parse
from runtime.search.questions import questions, wants_advice
from runtime.search.ranking import TermScores, best, rerank, term_scores, totals, with_neighbours
from runtime.search.terms import fold_phrase

ADVICE_TOKENS = 200
CANDIDATES = 120
EXCERPT_BYTES = 240
QUERY_CHARS = 2000


@dataclass(frozen=True, slots=True)
class SearchScope:
    """The entries with `after < id <= through`, less the rewound and the skipped."""

    session_id: str
    after: int
    through: int
    rewound: tuple[tuple[int, int], ...] = ()  # first and last ids
    skip: frozenset[int] = frozenset()

    def covers(self, entry_id: int) -> bool:
        """Whether the entry is in range and not rewound. Unlike `holds`, this ignores `skip`."""
        return self.after < entry_id <= self.through and not any(
            first <= entry_id <= last for first, last in self.rewound
        )

    def holds(self, entry_id: int) -> bool:
        return entry_id not in self.skip and self.covers(entry_id)


@dataclass(frozen=True, slots=True)
class Recalled:
    """The block of passages that goes before a new message, and the ids of their entries."""

    text: str = ""
    ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    excerpt: str


async def recall(
    index: Index, scope: SearchScope, message: str, speaker: str, max_tokens: int, zone: tzinfo
) -> Recalled:
    """Passages for a message that asks about something which the scope mentions."""
    if scope.through <= scope.after:
        return Recalled()
    if len(message) > QUERY_CHARS:  # a question comes before or after what was pasted
        message = f"{message[: QUERY_CHARS // 2]}\n{message[-QUERY_CHARS // 2 :]}"
    asking = questions(message)
    if all(map(wants_advice, asking)):  # advice matches much earlier talk, but needs little of it
        max_tokens = min(max_tokens, ADVICE_TOKENS)
    asked = parse("\n".join(asking))
    if not asked.weights:
        return Recalled()
    query = asked.within(parse(message))
    by_term = await _scores(index, scope, query)
    if not any(by_term.get(term) for term in asked.weights):
        return Recalled()
    scores = with_neighbours(by_term, scope.holds)  # a skipped match still lifts those near it
    candidates = await index.entries(scope.session_id, best(scores, CANDIDATES))
    ranked = rerank(candidates, scores, query, speaker, zone)
    return Recalled(*block(ranked, query.weights, max_tokens, zone))


async def search(
    index: Index, scope: SearchScope, query: str, limit: int, *, phrase: bool = False
) -> list[Hit]:
    """The best entries; with `phrase`, the newest entries that hold the whole query."""
    if limit <= 0:
        return []
    if phrase:
        return await _scan(index, scope, fold_phrase(query), limit)
    parsed = parse(query[:QUERY_CHARS])
    if not parsed.weights:
        parsed = parse(query[:QUERY_CHARS], keep_stop_words=True)
    if not parsed.weights:  # an emoji, say, which the index leaves out
        return await _scan(index, scope, fold_phrase(query), limit)
    scores = totals(await _scores(index, scope, parsed))
    ids = best({n: score for n, score in scores.items() if n not in scope.skip}, limit)
    found = {entry.id: entry for entry in await index.entries(scope.session_id, ids)}
    entries = (found[n] for n in ids if n in found)  # the chat may have been forgotten meanwhile
    return [Hit(entry, excerpt(entry.text, parsed.weights, EXCERPT_BYTES)) for entry in entries]


async def _scores(index: Index, scope: SearchScope, query: Query) -> TermScores:
    matches = await index.matches(scope.session_id, query.weights, scope.after, scope.through)
    return term_scores(query, matches, scope.covers)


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
