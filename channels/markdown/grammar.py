"""CommonMark with tables and strikethrough, less the rules that would swallow characters."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

DEEPEST = 20  # the parser skips whatever is nested deeper

_SAFE_URL = re.compile(r"(?i)https?://(?:[a-z0-9-]+\.)+[a-z0-9-]{2,}(?::[0-9]{1,5})?(?:[/?#]\S*)?")
_ESCAPE = re.compile(r"\\[*_`~|#>$+-]|(?<=[0-9])\\\.")
# What comes before a backslash in a Windows path: a drive, or an earlier backslash.
_IN_PATH = re.compile(r"(?:\b[A-Za-z]:|\\|\\[._]*[^\W_][^\\\n]*)\Z")
# A `**` with no space on either side, and a CJK character on one.
_CJK_BOLD = re.compile(r"(?<=[^\s*])\*\*(?=[^\s*])(?:(?<=[⺀-힣！-｠]..)|(?=[⺀-힣！-｠]))")
_QUOTE = re.compile(r">>?(?!\S)")


@cache
def parser() -> MarkdownIt:
    md = MarkdownIt("commonmark", {"html": False, "maxNesting": DEEPEST})
    md.enable(["table", "strikethrough"])
    md.disable(["autolink", "entity", "lheading", "newline", "reference"])
    md.validateLink = lambda url: bool(_SAFE_URL.fullmatch(url))  # type: ignore[method-assign]
    md.inline.ruler.before("escape", "backslash", _backslash)
    md.inline.ruler.at("emphasis", _emphasis)
    md.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    md.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    return md


def unmark_accidents(tokens: list[Token]) -> list[Token]:
    """Turn back into text the emphasis that is a product, a glob or a name: `2*3*4`, `__init__`."""

    def text(at: int) -> str:
        return tokens[at].content if 0 <= at < len(tokens) and tokens[at].type == "text" else ""

    opened = []
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(at)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            only = text(at - 1) if at == start + 2 else ""
            if _accident(token.markup, text(start - 1)[-1:], text(start + 1), only, text(at + 1)):
                for half in (tokens[start], token):
                    half.type, half.content = "text", half.markup
    return tokens


def _accident(mark: str, before: str, first: str, only: str, after: str) -> bool:
    """`before` and `after` are the text around the emphasis, and `first` is how it begins inside.

    `only` is all that is inside, if that is plain text.
    """
    if re.fullmatch(r"[0-9A-Za-z)\\]", before) or re.fullmatch(r"[*./\\_]+", only):
        return True
    if mark == "**":
        return first.startswith("/") and after.startswith("/")
    if before in ("/", ".", "=") or re.match(r"[./]?[0-9A-Za-z]", after):
        return True
    return only.isidentifier() if mark == "__" else first.startswith((")", ",", "'"))


def _backslash(state: StateInline, silent: bool) -> bool:
    """Keep a backslash as text, unless it escapes markup outside a Windows path."""
    source, at = state.src, state.pos
    if source[at] != "\\":
        return False
    if _ESCAPE.match(source, at) and not _IN_PATH.search(source, max(0, at - 80), at):
        return False
    if not silent:
        state.push("text", "", 0).content = "\\"
    state.pos += 1
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**注意：**`, but Chinese, Japanese and Korean omit it."""
    start = state.pos
    found = emphasis.tokenize(state, silent)
    if found and _CJK_BOLD.match(state.src, start):
        for delimiter in state.delimiters[-2:]:
            delimiter.open = delimiter.close = True
    return found


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`>= 5` and `>>> 1 + 1` are not quotes."""
    quotes = _QUOTE.match(state.src, state.bMarks[start] + state.tShift[start])
    return bool(quotes) and rules_block.blockquote(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token with the table's lines. The stock rule drops a row's surplus cells."""
    if not rules_block.table(state, start, end, True):
        return False
    if not silent:
        stop = start + 2
        while stop < end and state.sCount[stop] >= state.blkIndent and "|" in _line(state, stop):
            stop += 1
        token = state.push("table", "", 0)
        token.content = "\n".join(_line(state, number) for number in range(start, stop))
        token.map, state.line = [start, stop], stop
    return True
