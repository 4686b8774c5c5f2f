"""Matching a word that was mistyped, in the question or in what was said."""

from collections.abc import Iterator, Mapping

from runtime.search.query import Query
from runtime.search.ranking import Matches
from runtime.search.terms import forms

MOST_WORDS = 8
SHORTEST_WORD = 5
PLACES = 6  # a slip further on leaves the word's first letters, which are a term already
RARE = 2  # a spelling that more entries have is a word of its own


def misspellings(query: Query) -> dict[str, str]:
    """The stems that a slip of the finger makes of the query's words, each with the right stem."""
    long = (word for word in query.words if len(word) >= SHORTEST_WORD and word.isalpha())
    found: dict[str, str] = {}
    for word in sorted(long, key=lambda word: (-len(word), word))[:MOST_WORDS]:
        if query.weights.get(stem := forms(word)[0]) == 1:
            slips = (forms(slip)[0] for slip in _slips(word))
            found |= {slip: stem for slip in slips if slip not in query.weights}
    return found


def _slips(word: str) -> Iterator[str]:
    """A letter left out, typed twice, or swapped with the next."""
    for place in range(1, min(len(word) - 1, PLACES)):
        before, this, following, rest = word[:place], *word[place : place + 2], word[place + 2 :]
        for middle in (following, this + this + following, following + this):
            yield before + middle + rest


def corrected(matches: Matches, stems: Mapping[str, str]) -> Matches:
    """The matches, with each misspelling's counted for the stem that it stands for."""
    postings = {term: found for term, found in matches.postings.items() if term not in stems}
    frequencies = dict(matches.frequencies)
    for slip in sorted(stems.keys() & matches.postings.keys()):
        stem, found = stems[slip], matches.postings[slip]
        if len(found) <= RARE or stem not in matches.postings:
            postings[stem] = [*found, *postings.get(stem, ())]
            frequencies[stem] = frequencies.get(stem, 0) + frequencies[slip]
    return Matches(matches.entries, matches.length, postings, frequencies)
