"""Markdown as runs of styled text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, takewhile
from operator import attrgetter

from markdown_it.token import Token

from channels.markdown.grammar import DEEPEST, parser, unmark_accidents
from channels.markdown.runs import Style, TextRun
from channels.markdown.table import aligned

_RULE = "─" * 12
_EMPHASIS = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_LANGUAGE = re.compile(r"[0-9A-Za-z_+#.-]{0,20}")
# Outside a code block, nothing goes on past a blank line and into a line that is neither indented
# nor a list's item.
_SECTION_END = re.compile(r"\n\n(?=[^\s0-9*+-]|\*\*\w)")
_LONGEST_CACHED = 2000  # characters
_CACHED_SECTIONS = 1024


@dataclass(frozen=True, slots=True)
class _Section:
    runs: tuple[TextRun, ...] | None  # None if it is nested too deeply
    ends_in_code: bool = False


def parse(markdown: str, longest_url: int) -> list[TextRun]:
    """Empty if the Markdown is nested too deeply. A URL over `longest_url` is shown as text."""
    runs: list[TextRun] = []
    for section in _sections(markdown, longest_url):
        if section.runs is None:
            return []
        if runs and section.runs:
            runs[-1:] = _merged([runs[-1], TextRun("\n\n"), section.runs[0]])
            runs += section.runs[1:]
        else:
            runs += section.runs
    return runs


def _sections(markdown: str, longest_url: int) -> Iterator[_Section]:
    """Finished sections are cached, so the previews of a growing reply parse each of them once."""
    start = reach = 0
    while end := _SECTION_END.search(markdown, reach):
        text = markdown[start : end.end()]
        section = (_cached if len(text) <= _LONGEST_CACHED else _section)(text, longest_url)
        if section.ends_in_code:
            reach = start + 2 * len(text)  # doubling keeps the work linear
        else:
            yield section
            start = reach = end.end()
    yield _section(markdown[start:], longest_url)


def _section(markdown: str, longest_url: int) -> _Section:
    tokens, lines = parser().parse(markdown), re.split("\r\n?|\n", markdown)
    if any(token.level >= DEEPEST - 1 for token in tokens):
        return _Section(None)
    page = _Document(lines, longest_url)
    for token in tokens:
        page.take(token)
    fence = tokens[-1].map if tokens and tokens[-1].type == "fence" else None
    return _Section(_merged(page.runs), ends_in_code=bool(fence and fence[1] >= len(lines) - 1))


_cached = lru_cache(_CACHED_SECTIONS)(_section)


def _merged(runs: list[TextRun]) -> tuple[TextRun, ...]:
    merged = []
    for style, alike in groupby((run for run in runs if run.text), attrgetter("style")):
        first, *more = alike
        merged.append(TextRun(first.text + "".join(r.text for r in more), style) if more else first)
    return tuple(merged)


@dataclass(slots=True)
class _Indent:
    """What a list item or an inner quote puts before each of its lines."""

    rest: str
    first: TextRun | None = None  # until its first line is written


class _Document:
    """Collects runs from the parser's tokens, and tracks the open lists, quotes and heading."""

    def __init__(self, source: list[str], longest_url: int) -> None:
        self.runs: list[TextRun] = []
        self._source = source
        self._longest_url = longest_url
        self._indents: list[_Indent] = []
        self._numbers: list[int] = []  # what each open list's next item should be
        self._quotes = 0  # how many block quotes are open
        self._heading = 0  # the level of the open heading
        self._line = 0  # the source line where the current block begins
        self._marker = ""  # the newest list item's bullet or number, as it was written
        self._was_quoted = False

    @property
    def _plain(self) -> Style:
        return Style(quoted=bool(self._quotes))

    def take(self, token: Token) -> None:
        self._line = token.map[0] if token.map else self._line
        match token.type:
            case "inline":
                style = Style(bool(self._quotes), self._heading)
                runs = list(inline_runs(token, style, self._longest_url))
                self._text(runs or [TextRun("#" * self._heading, self._plain)])
            case "fence" | "code_block":
                code, info = token.content.rstrip().lstrip("\n"), token.info.strip()
                if info and not (code and _LANGUAGE.fullmatch(info)):
                    self._text([TextRun(info, self._plain)])
                    info = ""
                self._code(code, info)
            case "table":
                self._code(aligned(token.content, _cell), "")
            case "hr":
                self._text([TextRun(_RULE, self._plain)])
            case "heading_open" | "heading_close":
                self._heading = int(token.tag[1]) if token.nesting > 0 else 0
            case "blockquote_open":
                self._indents.append(_Indent("│ " if self._quotes else ""))
                self._quotes += 1
            case "blockquote_close":
                self._indents.pop()
                self._quotes -= 1
            case "bullet_list_open" | "ordered_list_open":
                self._numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                self._numbers.pop()
            case "list_item_open":
                self._marker = token.info + token.markup
                marker = f"{self._marker} " if token.info else "• "
                # Discord would renumber an item that is out of sequence, so its number is text.
                in_sequence = token.info in ("", str(self._numbers[-1]))
                self._numbers[-1] += 1
                first = TextRun(marker, Style(bool(self._quotes), marker=in_sequence))
                self._indents.append(_Indent(" " * len(marker), first))
            case "list_item_close":
                if self._indents[-1].first:  # the item is empty, so its marker was just text
                    self._indents[-1].first = TextRun(self._marker, self._plain)
                    self._text([])
                self._indents.pop()

    def _text(self, runs: list[TextRun]) -> None:
        self._break(bool(self._quotes))
        self._indent()
        for run in runs:
            first, *others = run.text.split("\n")
            self.runs.append(TextRun(first, run.style) if others else run)
            for line in others:
                self.runs.append(TextRun("\n", run.style))
                self._indent()
                self.runs.append(TextRun(line, run.style))

    def _code(self, code: str, language: str) -> None:
        """Add a code block, unindented: neither platform indents or quotes code reliably."""
        if code:
            if any(indent.first for indent in self._indents):
                self._text([])
            self._break(quoted=False)
            self.runs.append(TextRun(code, Style(fence=language)))

    def _break(self, quoted: bool) -> None:
        """Blocks are a blank line apart where the source has one."""
        above = self._source[self._line - 1] if self._line else "start"
        if self.runs:
            gap = "\n" if above.strip("> \t") else "\n\n"
            same_quote = quoted and self._was_quoted and bool(above.strip())
            self.runs.append(TextRun(gap, Style(same_quote)))
        self._was_quoted = quoted

    def _indent(self) -> None:
        for indent in self._indents:
            run = indent.first or TextRun(indent.rest, Style(marker=True))
            self.runs.append(TextRun(run.text, run.style._replace(quoted=bool(self._quotes))))
            indent.first = None


def inline_runs(parent: Token, base: Style, longest_url: int) -> Iterator[TextRun]:
    tokens = iter(unmark_accidents(parent.children or []))
    styles = [base]
    for token in tokens:
        style = styles[-1]
        if token.type == "link_open":
            inside = takewhile(lambda inner: inner.type != "link_close", tokens)
            label = "".join(_label(inner) for inner in inside)
            yield from _link(token, label, str(token.attrs["href"]), style, longest_url)
        elif token.type == "image":
            yield from _link(token, token.content, str(token.attrs["src"]), style, longest_url)
        elif token.type == "code_inline":
            yield TextRun(token.content, base._replace(code=True))
        elif token.type == "text":
            yield TextRun(token.content, style)
        elif token.nesting > 0:
            emphasis = dict.fromkeys((*style.emphasis, _EMPHASIS[token.tag]))
            styles.append(style._replace(emphasis=tuple(emphasis)))
        else:
            styles.pop()


def _label(token: Token) -> str:
    if token.type in ("link_open", "image"):
        words = token.content, token.attrs.get("src"), token.attrs.get("title")
        return " ".join(str(word) for word in words if word)
    return token.content


def _link(token: Token, label: str, url: str, style: Style, longest_url: int) -> Iterator[TextRun]:
    label = " ".join(label.split())
    if not url:  # not a link but code, such as `handlers[0]()`
        yield TextRun(f"![{label}]()" if token.type == "image" else f"[{label}]()", style)
    elif not label or label == url:
        yield TextRun(url, style)
    elif len(url) > longest_url or "://" in label:  # a label must not pose as another URL
        yield TextRun(f"{label} ({url})", style)
    else:
        yield TextRun(label, style._replace(url=url))
    if title := token.attrs.get("title"):
        yield TextRun(f' "{title}"', style)


def _cell(cell: str) -> str:
    return "".join(run.text for run in inline_runs(parser().parseInline(cell)[0], Style(), 0))
