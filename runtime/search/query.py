"""Turning what someone wrote into weighted search terms. There is no query syntax."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runtime.search.languages import UNSPACED, language_of
from runtime.search.terms import fold, forms, grams, identifiers, is_unspaced, words

QUERY_CHARS = 2000
MOST_TERMS = 96
LOOSE = 0.35  # the weight of a word's first letters, or of one character, beside a stem's 1
SURROUNDING = 0.5

_UNSPACED_STOP_WORD = re.compile(
    "|".join(sorted(UNSPACED.stop_words, key=lambda word: (-len(word), word)))
)
_NUMBERED_MONTH = re.compile(r"(?<!\d)(\d\d?) ?[月월]|\b\d{4}-(\d\d)\b")


@dataclass(frozen=True, slots=True)
class Query:
    """The weighted terms to search for, and the hints about people and months."""

    weights: Mapping[str, float]
    text: str  # folded
    words: frozenset[str]
    first_person: bool
    months: frozenset[int]

    def names(self, speaker: str) -> bool:
        return any(
            len(name) > 1 and (name in self.text if is_unspaced(name) else name in self.words)
            for name in words(fold(speaker))
        )

    def within(self, message: "Query") -> "Query":
        """Add, at less weight, the terms of the whole message, which often names the subject."""
        weights = dict(self.weights)
        for term, weight in message.weights.items():
            if len(weights) < MOST_TERMS:
                weights.setdefault(term, weight * SURROUNDING)
        return replace(message, weights=weights)


def parse(text: str, *, keep_stop_words: bool = False) -> Query:
    folded = fold(text)
    found = words(folded)
    language = language_of(found)
    weighted = [(term, 1.0) for term in identifiers(folded)]
    for word in found:
        if is_unspaced(word):
            weighted += _weighted_grams(word, keep_stop_words)
        elif keep_stop_words or word not in language.stop_words:
            stem, *loose = forms(word)
            weighted += [(stem, 1.0), *((term, LOOSE) for term in loose)]
    weights: dict[str, float] = {}
    for term, weight in sorted(weighted, key=lambda pair: -pair[1]):
        if len(weights) < MOST_TERMS:
            weights.setdefault(term, weight)
    months = {number for number, name in enumerate(language.months, 1) if name in found}
    months.update(int(first or second) for first, second in _NUMBERED_MONTH.findall(folded))
    own = not language.own.isdisjoint(found) or any(word in folded for word in UNSPACED.own)
    return Query(weights, folded, frozenset(found), own, frozenset(months))


def _weighted_grams(run: str, keep_stop_words: bool) -> Iterator[tuple[str, float]]:
    """A pair that is half stop word still counts a little: 目的 is a word, and 的 a stop word."""
    masked = (
        run if keep_stop_words else _UNSPACED_STOP_WORD.sub(lambda match: " " * len(match[0]), run)
    )
    for place, gram in grams(run):
        kept = masked[place : place + len(gram)]
        if kept.strip():
            alone = len(gram) == 1 and masked[max(0, place - 1) : place + 2].strip() == gram
            yield gram, 1.0 if alone or (len(gram) == 2 and kept == gram) else LOOSE
