"""Which entries have a query's words: BM25, spread to the entries around a match."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from runtime.search.query import Query

SATURATION = 1.5  # BM25's k1
LENGTH_EFFECT = 0.6  # BM25's b
# An answer seldom repeats its question's words, so a match counts for the entries near it too.
NEARBY = (  # how many entries after the match, and the share of its score that they get
    (0, 1.0),
    *enumerate((0.8, 0.6, 0.45, 0.35, 0.25, 0.2), 1),
    *enumerate((0.15, 0.2, 0.3, 0.4, 0.55, 0.7), -6),
)
SEEDS = 200

Posting = tuple[int, int, int]  # an entry's id, how often it has the term, and its length in terms


@dataclass(frozen=True, slots=True)
class Matches:
    """What one chat's index holds for some terms."""

    entries: int = 0
    length: int = 0  # of all entries together
    postings: Mapping[str, Sequence[Posting]] = field(default_factory=dict)
    frequencies: Mapping[str, float] = field(default_factory=dict)  # entries that have the term

    def rarity(self, term: str) -> float:
        """BM25's inverse document frequency."""
        frequency = min(self.frequencies.get(term, 0), self.entries)
        return math.log(1 + (self.entries - frequency + 0.5) / (frequency + 0.5))


TermScores = dict[str, dict[int, float]]


def term_scores(query: Query, matches: Matches, allowed: Callable[[int], bool]) -> TermScores:
    """What each term is worth to each entry that has it."""
    scores: TermScores = {}
    for term, postings in matches.postings.items():
        worth = query.weights[term] * matches.rarity(term) * (SATURATION + 1)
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


def spread(scores: Mapping[int, float], ids: Sequence[int], decay: float) -> list[float]:
    """For each of the sorted `ids`, the best score near it, less `decay` for each id between."""
    found = [0.0] * len(ids)
    for places in (range(len(ids)), range(len(ids) - 1, -1, -1)):
        carried, last = 0.0, 0
        for place in places:
            here = ids[place]
            carried *= decay ** abs(here - last)
            if here in scores and scores[here] > carried:
                carried = scores[here]
            last = here
            if carried > found[place]:
                found[place] = carried
    return found
