"""Styled text that belongs to no platform, and how it is cut into messages."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from channels.base import Piece
from channels.outbox.splitting import best_cut

_MOST_RUNS = 400  # in one piece; it bounds the work of finding where the piece ends
_VISIBLE = re.compile(r"\S")


class Style(NamedTuple):
    """How a `TextRun` is formatted. A tuple, since every preview compares and hashes hundreds."""

    quoted: bool = False
    heading: int = 0  # the heading's level, or 0
    emphasis: tuple[str, ...] = ()  # "bold", "italic" and "strikethrough", outermost first
    url: str = ""
    code: bool = False
    fence: str | None = None  # a code block's language, which may be ""
    marker: bool = False  # a list item's bullet or number


class TextRun(NamedTuple):
    text: str
    style: Style = Style()


# Makes one message of these runs, or returns None if they are too much for the limit.
Write = Callable[[Sequence[TextRun], int], Piece | None]


def cut(runs: Sequence[TextRun], limit: int, write: Write) -> list[Piece]:
    """Cut runs into nearly full pieces that end at a break. Space between pieces is dropped."""
    cutter = _Cutter(runs, limit, write)
    pieces = []
    end = 0
    while visible := _VISIBLE.search(cutter.text, end):
        piece, end = cutter.piece_from(visible.start())
        pieces.append(piece)
    return pieces


class _Cutter:
    """Finds where each piece ends, for `cut`. Positions index `text`, which is all runs joined."""

    def __init__(self, runs: Sequence[TextRun], limit: int, write: Write) -> None:
        self.text = "".join(run.text for run in runs).rstrip()
        self._runs = runs
        self._starts = [0, *accumulate(len(run.text) for run in runs)]
        self._limit = limit
        self._write = write

    def piece_from(self, start: int) -> tuple[Piece, int]:
        """The piece and its end. Only `write` knows what markup adds, so this is a search."""
        last_run = min(self._run_at(start) + _MOST_RUNS, len(self._runs))
        low, high = start, min(len(self.text), start + self._limit, self._starts[last_run])
        best = Piece(self.text[start]), start + 1  # in case no markup fits the limit
        reach = high
        while high - low > (low - start) // 8:  # nearly full is full enough
            end = self._break_before(start, reach)
            if piece := self._write(self._between(start, end), self._limit):
                low, best = reach, (piece, end)
            else:
                high = max(end, low + 1) - 1
            reach = (low + high + 1) // 2
        return best

    def _break_before(self, start: int, end: int) -> int:
        if end < len(self.text):
            end = best_cut(self.text, start, end)
            number = self._run_at(end)
            run, run_start = self._runs[number], self._starts[number]
            link_or_code = run.style.url or run.style.code or run.style.fence is not None
            if link_or_code and run_start > start and len(run.text) < self._limit * 0.9:
                end = run_start  # the link or code goes whole into the next piece
        return start + len(self.text[start:end].rstrip())

    def _between(self, start: int, end: int) -> list[TextRun]:
        starts, first = self._starts, self._run_at(start)
        if self._runs[first].style.fence is not None:  # keep the code's first indentation
            before = self.text[max(starts[first], start - self._limit // 4) : start]
            start -= len(before) - len(before.rstrip(" \t"))
        last = self._run_at(end - 1)
        runs = list(self._runs[first : last + 1])
        for n in {first, last} if runs else ():  # those between are whole
            text = self.text[max(start, starts[n]) : min(end, starts[n + 1])]
            runs[n - first] = TextRun(text, self._runs[n].style)
        return runs

    def _run_at(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1
