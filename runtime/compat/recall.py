"""The released functions that ranked and quoted whole entries, where recall now has passages."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

from runtime.messages import Entry
from runtime.search.passages import Passage, excerpt
from runtime.search.query import Query
from runtime.search.questions import questions
from runtime.search.quoting import quote_passages
from runtime.tokens import byte_length

PASSAGE_BYTES = 600
NAMED_SPEAKER = 1.6
OWN_WORDS = 1.2
NAMED_MONTH = 2.5
ASKING = 0.6
BYTES_FOR_THE_BEST = 700


def block(
    ranked: Sequence[Entry], weights: Mapping[str, float], max_tokens: int, zone: tzinfo
) -> tuple[str, tuple[int, ...]]:
    passages = [Passage(e, 0, excerpt(e.text, weights, PASSAGE_BYTES)) for e in ranked]
    return quote_passages(passages, weights, max_tokens, zone)


def rerank(
    entries: Sequence[Entry], scores: Mapping[int, float], query: Query, asker: str, zone: tzinfo
) -> list[Entry]:
    """Best first, favouring the people and the month that the query names.

    A long entry that scores far below the best is left out.
    """
    named = set(filter(query.names, {entry.speaker for entry in entries}))

    def worth(entry: Entry) -> tuple[float, int]:
        opening = entry.text[:PASSAGE_BYTES]
        asking = min(1.0, sum(map(len, questions(opening))) / len(opening))
        score = scores[entry.id] * (1 - ASKING * asking)
        if entry.speaker in named:
            score *= NAMED_SPEAKER
        elif query.first_person and asker and entry.speaker == asker:
            score *= OWN_WORDS
        if query.months and datetime.fromtimestamp(entry.at, zone).month in query.months:
            score *= NAMED_MONTH
        return score, entry.id

    worths = {entry.id: worth(entry) for entry in entries}
    price = max((score for score, _ in worths.values()), default=0.0) / BYTES_FOR_THE_BEST
    paying = (
        e for e in entries if worths[e.id][0] >= price * min(byte_length(e.text), PASSAGE_BYTES)
    )
    return sorted(paying, key=lambda entry: worths[entry.id], reverse=True)
