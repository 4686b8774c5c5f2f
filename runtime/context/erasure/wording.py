"""Recognising one member's words where a model or a tool has repeated them."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from runtime.search.languages import SPACED
from runtime.search.terms import UNSPACED, fold

BLANK = "[…]"
PHRASE_WORDS = 4
SHORTEST_WORD = 3

_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"  # `\w` lacks them
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{_MARKS}])+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_STOP_WORDS = frozenset[str]().union(*(language.stop_words for language in SPACED))

Phrase = tuple[str, ...]


def words(text: str) -> Phrase:
    """In a script without spaces, each character counts as a word."""
    return tuple(map(fold, _WORD.findall(text)))


def _phrases(found: Phrase) -> Iterator[tuple[int, Phrase]]:
    """What can give a text's author away, by position: telling words, and runs of any words."""
    for start, word in enumerate(found):
        if len(word) >= SHORTEST_WORD and word not in _STOP_WORDS:
            yield start, (word,)
        elif _UNSPACED.match(word) and start + 1 < len(found):
            yield start, found[start : start + 2]
        if start + PHRASE_WORDS <= len(found):
            yield start, found[start : start + PHRASE_WORDS]


class Wording:
    """The words and phrases that a member brought into a chat, and that nobody else has typed."""

    def __init__(self, theirs: Iterable[tuple[int, str]]) -> None:
        """`theirs` are the member's texts, each with its position in the transcript."""
        self._first_use: dict[Phrase, int] = {}
        self._lines: dict[Phrase, int] = {}
        for position, text in sorted(theirs):
            for _, phrase in _phrases(words(text)):
                self._first_use.setdefault(phrase, position)
            for line in filter(None, map(words, text.splitlines())):
                self._lines.setdefault(line, position)

    def discount(self, text: str, position: int = 0) -> None:
        """What this text says ahead of the member is not theirs. By default, nothing in it is."""
        for _, phrase in _phrases(words(text)):
            if self._first_use.get(phrase, position) > position:
                del self._first_use[phrase]

    def is_their_line(self, line: str, before: float = math.inf) -> bool:
        return self._lines.get(words(line), before) < before

    def share(self, text: str) -> float:
        """How many of the text's words are the member's, from 0 to 1."""
        found = words(text)
        return len(self._theirs(found)) / max(1, len(found))

    def blanked(self, text: str) -> str:
        """The text with one `BLANK` for each stretch of the member's words."""
        if not (theirs := self._theirs(words(text))):
            return text
        kept, end = [], 0
        matches = enumerate(_WORD.finditer(text))
        for is_theirs, run in groupby(matches, lambda numbered: numbered[0] in theirs):
            if is_theirs:
                stretch = [match for _, match in run]
                kept.append(text[end : stretch[0].start()])
                end = stretch[-1].end()
        return BLANK.join([*kept, text[end:]])

    def blanked_json(self, text: str) -> str:
        """Like `blanked`, but JSON stays JSON, and an escape hides no word."""
        try:
            value = json.loads(text)
            blanked = self._blanked_value(value)
        except (ValueError, RecursionError):
            return self.blanked(text)
        return text if blanked == value else json.dumps(blanked)

    def _blanked_value(self, value: object) -> object:
        match value:
            case dict():
                return {key: self._blanked_value(item) for key, item in value.items()}
            case list():
                return [self._blanked_value(item) for item in value]
            case str():
                return self.blanked(value)
            case int() | float() if not isinstance(value, bool) and self.share(str(value)):
                return 0
        return value

    def _theirs(self, found: Phrase) -> set[int]:
        """The positions of the words that are part of a phrase of the member's."""
        return {
            position
            for start, phrase in _phrases(found)
            if phrase in self._first_use
            for position in range(start, start + len(phrase))
        }
