"""How well each passage of the candidate entries matches a query's words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain

from runtime.address import JOB
from runtime.messages import Entry, Kind
from runtime.search.candidates import Candidates
from runtime.search.passages import Passage, indexed_part, passages_of
from runtime.search.splitting import WHOLE_BYTES
from runtime.search.terms import fold, identifiers, regular, terms, words
from runtime.tokens import byte_length

# BM25 for passages. Their usual length is fixed, so that scores compare between chats.
SATURATION = 1.2
LENGTH_EFFECT = 0.4
USUAL_WORDS = 28
# Long entries are read again to rank their passages. These bound the time that takes.
PEOPLES_CHARS = 60_000
OUTPUT_CHARS = 15_000
# For `is_chance`.
MANY_WORDS = 4
COMMON = 0.08  # of a chat's entries
FEW = 4  # entries
MOST = 0.6  # of the worth of a message's words


@dataclass(frozen=True, slots=True)
class Matched:
    passage: Passage
    words: list[str]  # folded
    score: float


def matched(candidates: Candidates, place: str) -> Iterator[list[Matched]]:
    """Each entry's passages."""
    worths = candidates.worths
    indexed = _indexed_counts(candidates, worths.keys())
    terms_of = _WantedTerms(worths.keys(), candidates.misspellings)
    has_digits = not all(term.rstrip("*").isalpha() for term in worths)
    for entry in _affordable(candidates):
        texts, found = passages_of(entry), []
        for number, text in enumerate(texts):
            folded = fold(text)
            said = words(folded)
            counts: Mapping[str, int] = indexed.get(entry.id, {})
            if len(texts) > 1:
                counts = Counter(chain.from_iterable(map(terms_of.__getitem__, said)))
                if has_digits:
                    counts.update(worths.keys() & identifiers(folded))
            length = 1 - LENGTH_EFFECT + LENGTH_EFFECT * len(said) / USUAL_WORDS
            score = sum(
                worths[term] * count * (SATURATION + 1) / (count + SATURATION * length)
                for term, count in counts.items()
            )
            passage = Passage(entry, number, text, number + 1 == len(texts), place)
            found.append(Matched(passage, said, score))
        yield found


def is_chance(candidates: Candidates, by_entry: Sequence[list[Matched]], whole: Set[str]) -> bool:
    """Whether the message only shares everyday words with the chat, as any long message does.

    `whole` holds its whole words. A chat can be all about one subject, so common words are still
    a match if there are few of them, or if a person has said most of them together.
    """
    matches = candidates.matches
    found = [matches.frequencies[term] for term in whole if term in matches.postings]
    if len(whole) < MANY_WORDS or min(found, default=0) <= max(FEW, COMMON * matches.entries):
        return False
    people = (each for said in by_entry if not is_output(said[0].passage.entry) for each in said)
    return max((each.score for each in people), default=0) < MOST * sum(candidates.worths.values())


def is_output(entry: Entry) -> bool:
    """Whether a model, a tool or a job wrote it."""
    return entry.kind in (Kind.ASSISTANT, Kind.TOOL_RESULT) or entry.source.startswith(f"{JOB}:")


def _affordable(candidates: Candidates) -> Iterator[Entry]:
    left = {False: PEOPLES_CHARS, True: OUTPUT_CHARS}
    for entry in candidates.entries:
        if entry.tool_name == "remember":  # the notes are in the prompt, and the rest is outdated
            continue
        if byte_length(entry.text[: WHOLE_BYTES + 1]) <= WHOLE_BYTES:
            yield entry
        elif left[is_output(entry)] > 0:
            left[is_output(entry)] -= len(indexed_part(entry.text))
            yield entry


def _indexed_counts(candidates: Candidates, wanted: Set[str]) -> dict[int, dict[str, int]]:
    ids = {entry.id for entry in candidates.entries}
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for term, postings in candidates.matches.postings.items():
        if term in wanted:
            for entry_id, count, _ in postings:
                if entry_id in ids:
                    counts[entry_id][term] = count
    return counts


class _WantedTerms(dict[str, list[str]]):
    """Each word's terms that the query has, worked out when the word is first looked up."""

    def __init__(self, wanted: Set[str], misspellings: Mapping[str, str]) -> None:
        self._stands_for = {**misspellings, **{term: term for term in wanted}}
        self._wanted = wanted
        self._starts = {term[:2] for term in self._stands_for}

    def __missing__(self, word: str) -> list[str]:
        may_match = not word.isascii() or regular(word)[:2] in self._starts  # stemming is slow
        found = (self._stands_for.get(term, "") for term in (terms(word) if may_match else ()))
        self[word] = [term for term in found if term in self._wanted]
        return self[word]
