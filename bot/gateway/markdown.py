"""A reply's Markdown as a tree of elements, which the web chat builds without parsing any HTML.

The grammar is the platforms', so HTML stays text, an image is a link, and a link is http or https.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from channels.markdown.grammar import DEEPEST, parser
from channels.markdown.parse import inline_runs
from channels.markdown.runs import Style, TextRun
from channels.markdown.table import cells_of

LONGEST = 100_000  # characters; a longer reply stays plain
_LONGEST_URL = 2000
_EMPHASIS = {"bold": "strong", "italic": "em", "strikethrough": "s"}
_BARE_URL = re.compile(r"https?://(?:[^\s<>()\"\u3000-\u303f\uff00-\uffef]|\([^\s<>()]*\))+")

Node = str | tuple[str, dict[str, str], list["Node"]]  # a text, or a tag, attributes and children


@lru_cache(128)  # an open chat asks for the same page again and again
def tree(markdown: str) -> list[Node]:
    """Empty if the text is too long or nested too deeply."""
    tokens = parser().parse(markdown) if len(markdown) <= LONGEST else []
    if any(token.level >= DEEPEST - 1 for token in tokens):
        return []
    return [node for block in SyntaxTreeNode(tokens).children for node in _block(block)]


def _block(block: SyntaxTreeNode) -> list[Node]:
    if not (token := block.token):
        children = [node for child in block.children for node in _block(child)]
        start = {"start": str(block.attrs["start"])} if "start" in block.attrs else {}
        return [(block.tag, start, children)]
    match token.type:
        case "inline":
            return _inline(token)
        case "table":
            return [_table(token.content)]
        case "hr":
            return [("hr", {}, [])]
    # A model may write code on the line that opens the fence, where the language belongs.
    info, code = token.info.strip(), token.content.rstrip("\n")
    if " " in info or not code:
        code = f"{info}\n{code}".strip("\n")
    return [("pre", {}, [("code", {}, [code])])]


def _table(source: str) -> Node:
    head, rules, *body = map(cells_of, source.split("\n"))

    def row(tag: str, cells: list[str]) -> Node:
        return "tr", {}, [_cell(tag, *pair) for pair in zip_longest(cells, rules, fillvalue="")]

    rows = [row("td", cells) for cells in body]
    return "table", {}, [("thead", {}, [row("th", head)]), ("tbody", {}, rows)]


def _cell(tag: str, text: str, rule: str) -> Node:
    aligned = {"class": "center" if rule.startswith(":") else "right"} if rule.endswith(":") else {}
    return tag, aligned, _inline(parser().parseInline(text)[0])


def _inline(token: Token) -> list[Node]:
    return [node for run in inline_runs(token, Style(), _LONGEST_URL) for node in _styled(run)]


def _styled(run: TextRun) -> list[Node]:
    if run.style.code:
        return [("code", {}, [run.text])]
    url = run.style.url
    nodes: list[Node] = [("a", {"href": url}, [run.text])] if url else [*_linked(run.text)]
    for emphasis in reversed(run.style.emphasis):
        nodes = [(_EMPHASIS[emphasis], {}, nodes)] if nodes else []
    return nodes


def _linked(text: str) -> Iterator[Node]:
    """The platforms make links of bare addresses themselves."""
    done = 0
    for found in _BARE_URL.finditer(text):
        if parser().validateLink(url := found[0].rstrip(".,;:!?'’”»]*")):
            yield text[done : found.start()]
            yield "a", {"href": url}, [url]
            done = found.start() + len(url)
    if text[done:]:
        yield text[done:]
