"""The lasting facts that follow a summary, read leniently: what is no fact stays in the summary."""

import re
from collections.abc import Sequence

from runtime.context.notes import MARKER, MOST_FACTS, NOTE_CHARS, one_line, without_label

_MARKER = re.compile(rf"[\s*#`_]*{re.escape(MARKER)}(?!\()[\s*#:`_]*", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*•]|\d+[.)]) ")
_REPLACING = re.compile(r"[(\[]?replaces (?:note )?#?(\d{1,9})[)\]]?[:.]? ", re.IGNORECASE)


def split_facts(answer: str, *, cut_off: bool = False) -> tuple[str, list[str]]:
    """A summarising model's answer, as the summary and the facts to keep.

    An answer that was `cut_off` has a whole summary only if its facts had begun.
    """
    lines = answer.splitlines()
    marks = [n for n, line in enumerate(lines) if _MARKER.match(line)]
    if not marks:
        return "" if cut_off else answer, []
    before = "\n".join(lines[: marks[-1]]).strip()
    after = [_MARKER.sub("", lines[marks[-1]], 1), *lines[marks[-1] + 1 :]]
    listed, rest = _first_list(after[:-1] if cut_off else after)
    if not before and cut_off:
        return "", []
    if not before and (len(listed) > MOST_FACTS or not any(map(_BULLET.match, listed))):
        return "\n".join(after).strip(), []  # the marker served as the summary's title
    facts: list[str] = []
    unused = []
    for line in listed:
        fact = line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
        if len(facts) == MOST_FACTS or len(fact) > NOTE_CHARS:
            unused.append(line)
        elif fact.strip("-(). `*_").lower() not in ("", "none"):
            facts.append(fact)
    return "\n".join([before, *unused, *rest]).strip(), facts


def _first_list(lines: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """The lines that have bullets, or else the first paragraph; and the lines after those."""
    listed: list[str] = []
    for place, line in enumerate(map(str.strip, lines)):
        has_bullets = listed and _BULLET.match(listed[0])
        is_end = (line and not _BULLET.match(line)) if has_bullets else (listed and not line)
        if is_end:
            return listed, lines[place:]
        if line:
            listed.append(line)
    return listed, ()


def read_fact(fact: str) -> tuple[int, str]:
    """The number of the note that a fact replaces, or 0; and the fact's text."""
    fact = one_line(fact)
    if found := _REPLACING.match(fact):
        return int(found[1]), without_label(fact[found.end() :])
    return 0, without_label(fact)
