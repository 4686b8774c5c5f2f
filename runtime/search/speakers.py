"""Whom a message names: by the name that the chat shows, or by what the others call them."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from runtime.messages import Entry
from runtime.search.index import Index
from runtime.search.passages import author
from runtime.search.query import Query
from runtime.search.ranking import TermScores, best
from runtime.search.terms import fold, forms, terms

MOST_WORDS = 12
SAMPLE = 5  # entries for each word
TIMES_CALLED = 3


@dataclass(frozen=True, slots=True)
class Named:
    speakers: frozenset[str]  # as `author` gives them
    terms: frozenset[str]  # of their names
    indexed: frozenset[str]  # those of the terms that all their entries are indexed under


async def named_speakers(index: Index, chat: str, query: Query, scores: TermScores) -> Named:
    """If a word is a name, the entries that match it best are its owner's, or address them."""
    stems = {word: forms(word)[0] for word in sorted(query.words) if word.isalpha()}
    whole = [term for term, weight in query.weights.items() if weight == 1 and scores.get(term)]
    samples = {term: best(scores[term], SAMPLE) for term in whole[:MOST_WORDS]}
    ids = {entry_id - back for found in samples.values() for entry_id in found for back in (0, 1)}
    read = {entry.id: entry for entry in await index.entries(chat, ids)}
    speakers = {_author(entry) for entry in read.values() if query.names(entry.speaker)}
    indexed = frozenset(term for name in speakers for term in terms(name))
    names = set(indexed)
    for word, stem in stems.items():
        if stem not in indexed and (called := _called(word, samples.get(stem, []), read)):
            speakers.add(called)
            names.update(terms(word))
    return Named(frozenset(speakers), frozenset(names), indexed)


def _called(word: str, ids: list[int], read: Mapping[int, Entry]) -> str:
    """Who gets answers such as "Thanks, Kate!", if one speaker does so again and again."""
    address = re.compile(rf"(?:,|\b(?:hey|hi|thanks)) {re.escape(word)} ?(?:[!?.,-]|$)")
    addressed = Counter(
        _author(read[n - 1])
        for n in ids
        if n in read and n - 1 in read and _author(read[n]) != _author(read[n - 1])
        if address.search(fold(read[n].text[:500]))
    )
    return next((name for name, times in addressed.items() if times >= TIMES_CALLED), "")


def _author(entry: Entry) -> str:
    return author(entry.kind, entry.speaker, entry.tool_name)
