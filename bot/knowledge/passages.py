"""Cutting a document into passages that know their page, sheet or heading."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from runtime.media.formats import DOCUMENT_SUFFIXES
from runtime.search.splitting import split
from runtime.tokens import byte_length

ENOUGH_BYTES = 400  # a passage of this size ends with its paragraph
MOST_BYTES = 800  # without a table's repeated head
HEADING_CHARS = 80
HEAD_CHARS = 400

_SPREADSHEETS = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
# In other files, such as programs, a line that starts with # is a comment.
_WITH_HEADINGS = (*DOCUMENT_SUFFIXES, ".md", ".markdown", ".mdx", ".txt", ".html", ".htm", "")
_PAGE = re.compile(r"\[(Page|Slide) (\d+)\]")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")
_FENCES = ("```", "~~~")


class Passage(NamedTuple):
    place: str  # such as "page 3, Leave > Illness"; empty if nothing is known
    text: str


def passages_of(text: str, name: str) -> Iterator[Passage]:
    """Whole lines, where they fit. Each passage of a table starts with the table's head."""
    cutter = _Cutter(PurePosixPath(name).suffix.lower())
    for line in text.splitlines():
        yield from cutter.take(line.rstrip())
    yield from cutter.finish()


class _Cutter:
    """Gathers lines into the next passage, and tracks the open page, headings and table."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._is_one_table = suffix in (".csv", ".tsv")
        self._page = ""
        self._headings: dict[int, str] = {}  # by level
        self._table_head = ""
        self._in_code = False
        self._lines: list[str] = []
        self._size = 0
        self._has_body = False  # something other than headings

    def take(self, line: str) -> Iterator[Passage]:
        self._in_code ^= line.lstrip().startswith(_FENCES)
        if not line:
            if self._size >= ENOUGH_BYTES:
                yield from self.finish()
        elif page := _PAGE.fullmatch(line):
            yield from self.finish()
            self._page = f"{page[1].lower()} {page[2]}"
            if page[1] == "Slide":
                self._headings = {}
        elif _TABLE_RULE.fullmatch(line) and self._lines:
            self._table_head = self._lines[-1][:HEAD_CHARS]
        else:
            if not (self._is_one_table or line.startswith("|")):
                self._table_head = ""
            may_be_heading = self._suffix in _WITH_HEADINGS and not self._in_code
            if heading := _HEADING.fullmatch(line) if may_be_heading else None:
                if self._has_body:
                    yield from self.finish()
                self._open_heading(len(heading[1]), heading[2])
            yield from self._add(line)
            self._has_body |= not heading
            if self._is_one_table and not self._table_head and not line.startswith("sep="):
                self._table_head = line[:HEAD_CHARS]

    def finish(self) -> Iterator[Passage]:
        if self._lines:
            headings = " > ".join(self._headings.values())
            if headings and self._suffix in _SPREADSHEETS:
                headings = f"sheet {headings}"
            yield Passage(", ".join(filter(None, (self._page, headings))), "\n".join(self._lines))
        self._lines, self._size, self._has_body = [], 0, False

    def _open_heading(self, level: int, words: str) -> None:
        above = {n: heading for n, heading in self._headings.items() if n < level}
        self._headings = above | {level: words[:HEADING_CHARS].strip("*_ ").removesuffix(" #")}

    def _add(self, line: str) -> Iterator[Passage]:
        for part in [line] if byte_length(line) <= MOST_BYTES else split(line):
            if self._size + byte_length(part) > MOST_BYTES:
                yield from self.finish()
            if self._table_head and not self._lines:
                self._lines.append(self._table_head)
            self._lines.append(part)
            self._size += byte_length(part) + 1
