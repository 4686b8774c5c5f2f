"""A table as aligned lines, since neither platform draws one."""

import re
import unicodedata
from collections.abc import Callable
from itertools import zip_longest

WIDEST = 40  # a longer cell sticks out, rather than have every row padded to match
_BAR = re.compile(r"(?<!\\)\|")


def aligned(source: str, plain: Callable[[str], str]) -> str:
    """`plain` takes the markup out of a cell."""
    head, rules, *body = map(cells_of, source.split("\n"))
    rows = [[plain(cell) for cell in row] for row in (head, *body)]
    widths: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 1), min(_width(cell), WIDEST))
    lines = [
        " | ".join(
            _padded(cell, widths[column], rule)
            for column, (cell, rule) in enumerate(zip_longest(row, rules[: len(row)], fillvalue=""))
        ).rstrip()
        for row in rows
    ]
    lines.insert(1, "-+-".join("-" * widths[column] for column in range(len(head))))
    return "\n".join(lines)


def cells_of(line: str) -> list[str]:
    cells = _BAR.split(line.strip().removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def _padded(cell: str, width: int, rule: str) -> str:
    """The `rule` under the column's head aligns it: `:-:` centres, and `--:` is to the right."""
    room = max(0, width - _width(cell))
    left = 0
    if rule.endswith(":"):
        left = room // 2 if rule.startswith(":") else room
    return " " * left + cell + " " * (room - left)


def _width(text: str) -> int:
    """In a monospace font's columns: two for CJK and emoji, none for a combining mark."""
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )
