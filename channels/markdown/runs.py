"""Styled text that belongs to no platform, and how it is cut into messages."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from channels.base import Piece
from channels.split import best_cut

_MOST_RUNS = 400  # in one piece; it bounds the work of finding where the piece ends
_VISIBLE = re.compile(r"\S")


@dataclass(frozen=True, slots=True)
class Style:
    quoted: bool = False
    heading: int = 0  # its level
    emphasis: tuple[str, ...] = ()  # "bold", "italic" and "strikethrough", outermost first
    url: str = ""
    code: bool = False
    fence: str | None = None  # a code block's language, which may be ""
    marker: bool = False  # a list item's bullet or number


@dataclass(frozen=True, slots=True)
class Run:
    text: str
    style: Style = Style()


# Makes one message of these runs, or returns None if they are too much for the limit.
Write = Callable[[Sequence[Run], int], Piece | None]


def units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def cut(runs: Sequence[Run], limit: int, write: Write) -> list[Piece]:
    """Each piece is about as long as fits, and ends at a break. The space between pieces goes."""
    text = "".join(run.text for run in runs).rstrip()
    starts = [0, *accumulate(len(run.text) for run in runs)]

    def run_at(position: int) -> int:
        return bisect_right(starts, position) - 1

    def attempt(start: int, end: int) -> tuple[int, Piece | None]:
        if end < len(text):
            end = best_cut(text, start, end)
            last = run_at(end)
            style, small = runs[last].style, len(runs[last].text) < limit * 0.9
            if (style.url or style.code or style.fence is not None) and small:
                end = starts[last] if starts[last] > start else end  # it goes whole in the next
        end = start + len(text[start:end].rstrip())
        first = run_at(start)
        if runs[first].style.fence is not None:  # its first line keeps the indentation
            before = text[max(starts[first], start - limit // 4) : start]
            start -= len(before) - len(before.rstrip(" \t"))
        stretch = [
            runs[n]
            if start <= starts[n] and starts[n + 1] <= end
            else replace(runs[n], text=text[max(start, starts[n]) : min(end, starts[n + 1])])
            for n in range(first, run_at(end - 1) + 1)
        ]
        return end, write(stretch, limit)

    pieces = []
    end = 0
    while visible := _VISIBLE.search(text, end):
        start = low = visible.start()
        high = min(len(text), start + limit, starts[min(run_at(start) + _MOST_RUNS, len(runs))])
        end, piece = start + 1, Piece(text[start])  # should the limit leave no room for markup
        reach = high
        while high - low > (low - start) // 8:  # a search, which stops once it is nearly full
            stop, written = attempt(start, reach)
            if written:
                low, end, piece = reach, stop, written
            else:
                high = max(stop, low + 1) - 1
            reach = (low + high + 1) // 2
        pieces.append(piece)
    return pieces
