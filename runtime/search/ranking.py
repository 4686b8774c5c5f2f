"""Which entries answer a query best: BM25, then what is peculiar to conversations."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from runtime.messages import Entry
from runtime.search.passages import PASSAGE_BYTES
from runtime.search.query import Query
from runtime.search.questions import questions
from runtime.tokens import byte_length

SATURATION = 1.5  # BM25's k1
LENGTH_EFFECT = 0.6  # BM25's b
# An answer seldom repeats its question's words, so a match counts for the entries near it too.
NEARBY = (  # how many entries after the match, and the share of its score that they get
    (0, 1.0),
    *enumerate((0.8, 0.6, 0.45, 0.35, 0.25, 0.2), 1),
    *enumerate((0.15, 0.2, 0.3, 0.4, 0.55, 0.7), -6),
)
SEEDS = 200
NAMED_SPEAKER = 1.6
OWN_WORDS = 1.2
NAMED_MONTH = 2.5
ASKING = 0.6  # the share of its score that an entry loses if it holds only questions
# Every byte of a passage is paid for on many calls. An entry with the best score may take this many
# bytes, and other entries fewer, in proportion to their scores.
BYTES_FOR_THE_BEST = 700

Posting = tuple[int, int, int]  # an entry's id, how often it has the term, and its length in terms


@dataclass(frozen=True, slots=True)
class Matches:
    """What one chat's index holds for some terms."""

    entries: int = 0
    length: int = 0  # of all entries together
    postings: Mapping[str, Sequence[Posting]] = field(default_factory=dict)
    frequencies: Mapping[str, float] = field(default_factory=dict)  # entries that have the term


TermScores = dict[str, dict[int, float]]


def term_scores(query: Query, matches: Matches, allowed: Callable[[int], bool]) -> TermScores:
    """What each term is worth to each entry that has it."""
    scores: TermScores = {}
    for term, postings in matches.postings.items():
        frequency = min(matches.frequencies[term], matches.entries)
        rarity = math.log(1 + (matches.entries - frequency + 0.5) / (frequency + 0.5))
        worth = query.weights[term] * rarity * (SATURATION + 1)
        fixed = SATURATION * (1 - LENGTH_EFFECT)
        per_term = SATURATION * LENGTH_EFFECT * matches.entries / matches.length
        scores[term] = {
            entry_id: worth * count / (count + fixed + per_term * length)
            for entry_id, count, length in postings
            if allowed(entry_id)
        }
    return scores


def totals(scores: TermScores) -> dict[int, float]:
    summed: dict[int, float] = defaultdict(float)
    for by_entry in scores.values():
        for entry_id, score in by_entry.items():
            summed[entry_id] += score
    return summed


def best(scores: Mapping[int, float], count: int) -> list[int]:
    """The ids with the highest scores. Of equal scores, the newest comes first."""
    return heapq.nlargest(count, scores, key=lambda entry_id: (scores[entry_id], entry_id))


def with_neighbours(scores: TermScores, allowed: Callable[[int], bool]) -> dict[int, float]:
    """Spread scores to nearby entries. A term counts once, so a stretch with all terms wins."""
    seeds = best(totals(scores), SEEDS)
    spread: TermScores = {}
    for term, by_entry in scores.items():
        near = spread[term] = {}
        for seed in by_entry.keys() & seeds:
            for offset, share in NEARBY:
                near[seed + offset] = max(near.get(seed + offset, 0.0), by_entry[seed] * share)
    return {entry_id: score for entry_id, score in totals(spread).items() if allowed(entry_id)}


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
