"""Cutting a text into passages, the unit that is ranked, embedded and quoted.

Stored vectors are numbered by passage, so a change here needs a migration that deletes them.
"""

import re

from runtime.tokens import byte_length

WHOLE_BYTES = 500  # a text up to this size is one passage
USUAL_BYTES = 300  # what the passages of a longer text aim at

# Where a passage may end, best first: a paragraph, a line, a sentence, a clause, a word.
_BREAKS = tuple(
    map(re.compile, (r"\n\s*\n", r"\n", r"[.!?؟।]\s|[。！？]", r"[,;:،]\s|[，、；]", r"\s"))
)


def split(text: str) -> list[str]:
    """The text's passages in order, each as one line."""
    if len(text) <= WHOLE_BYTES and text.isascii():  # most are, and recall splits hundreds
        return [" ".join(found)] if (found := text.split()) else []
    passages, start = [], 0
    while start < len(text):
        end = start + _first_length(text[start : start + WHOLE_BYTES + 1])
        if passage := " ".join(text[start:end].split()):
            passages.append(passage)
        start = end
    return passages


def _first_length(text: str) -> int:
    """How many characters of the text its first passage takes."""
    if byte_length(text) <= WHOLE_BYTES:
        return len(text)
    usual = len(text.encode()[:USUAL_BYTES].decode(errors="ignore"))
    for pattern in _BREAKS:
        if ends := [m.end() for m in pattern.finditer(text, usual * 2 // 3, usual * 4 // 3)]:
            return min(ends, key=lambda end: abs(end - usual))
    return usual
