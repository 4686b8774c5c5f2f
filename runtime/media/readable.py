"""From a web page's bytes to text that is worth a model's reading. All of it blocks.

HTML is parsed in the child process, since some pages take a parser hours.
"""

import codecs
import re
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

from runtime.media.formats import as_text

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# As browsers read these labels. Punycode is no charset, and takes quadratic time.
_MEANT = {"iso8859-1": "cp1252", "ascii": "utf-8", "gb2312": "gb18030", "punycode": "utf-8"}
_SKIPPED_TAGS = {"script", "style", "template", "svg", "nav", "footer", "select", "iframe"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINE_STARTS = {"li": "- "} | _HEADINGS
_FEWEST_TEASERS = 5
_ARTICLE_CHARS = 1200
_BLOCKS = re.compile(
    r"title|p|div|br|hr|h[1-6]|li|[uod]l|d[td]|tr|table|pre|blockquote|section|article|header|main"
)


def decoded(body: bytes, charset: str | None) -> str:
    """In the encoding that its byte order mark, the header or its markup declares, if any does."""
    marked = next((name for mark, name in _MARKS.items() if body.startswith(mark)), None)
    own = re.search(
        rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)=["']?([\w-]+)""", body[:4096], re.I
    )
    for label in filter(None, (marked, charset, own and own[1].decode())):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            return body.decode(_MEANT.get(name, name), errors="replace")
    return as_text(body) or ""


def main_text(html: str, url: str) -> str:
    """The article, where trafilatura is installed and finds one. Else all that the page shows."""
    try:
        import trafilatura
    except ImportError:
        return shown_text(html, url)
    if _is_listing(_lines(html, url, _SKIPPED_TAGS | {"aside"})):
        return shown_text(html, url)
    text = trafilatura.extract(html, url=url, output_format="markdown", include_links=True)
    return text or shown_text(html, url)


def shown_text(html: str, url: str = "") -> str:
    lines = (line.text.rstrip() for line in _lines(html, url, _SKIPPED_TAGS))
    return "\n".join(filter(None, lines))


@dataclass(slots=True)
class _Line:
    """One block of a page's text."""

    parts: list[str] = field(default_factory=list)
    is_heading: bool = False
    size: int = 0  # of its words, without link targets
    opens_with_link: bool = False
    ends_with_link: bool = False

    @property
    def text(self) -> str:
        return "".join(self.parts)


def _is_listing(lines: Sequence[_Line]) -> bool:
    """Whether the page mostly leads to others, as a front page does. trafilatura drops such links.

    An article has a long stretch of text that no teaser interrupts and no linked headline heads.
    """
    teasers = longest = stretch = 0
    under_link = False
    for line in lines:
        is_teaser = line.opens_with_link or line.ends_with_link
        under_link = is_teaser if line.is_heading else under_link
        stretch = 0 if is_teaser or under_link else stretch + line.size
        teasers, longest = teasers + is_teaser, max(longest, stretch)
    whole = sum(line.size for line in lines)
    return teasers >= _FEWEST_TEASERS and longest < min(_ARTICLE_CHARS, whole / 2)


def _lines(html: str, url: str, skipped: Set[str]) -> list[_Line]:
    page = _Page(url, skipped)
    with suppress(AssertionError):  # how the parser gives up on a broken declaration
        page.feed(html)
        page.close()
    return page.lines


class _Page(HTMLParser):
    """Collects a page's visible text, with its headings, list items and link targets."""

    def __init__(self, url: str, skipped: Set[str]) -> None:
        super().__init__()
        self.lines = [_Line()]
        self._url = self._base = url
        self._skipped = skipped
        self._skipping: list[str] = []
        self._articles = 0  # how many are open
        self._link = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        target = dict(attrs).get("href") or "#"
        # A teaser's own footer may hold its only link.
        if tag in self._skipped and not (tag == "footer" and self._articles):
            self._skipping.append(tag)
        elif self._skipping:
            return
        elif _BLOCKS.fullmatch(tag):
            self._verbatim |= tag == "pre"
            self._articles += tag == "article"
            self.lines.append(_Line([_LINE_STARTS.get(tag, "")], tag in _HEADINGS))
        elif tag in ("td", "th") and any(self.lines[-1].parts):
            self.lines[-1].parts.append(" | ")
        elif tag == "base":
            self._base = self._resolved(target) or self._base
        elif tag == "a" and target[0] != "#":
            self._link = self._resolved(target)

    def handle_endtag(self, tag: str) -> None:
        if self._skipping:
            if tag == self._skipping[-1]:
                self._skipping.pop()
            return
        # A link around a whole teaser is spelt out after its headline.
        if self._link and (tag == "a" or tag in _HEADINGS):
            self.lines[-1].parts.append(f" ({self._link})")
            self.lines[-1].ends_with_link = self._link.partition("#")[0] != self._url
            self._link = ""
        if _BLOCKS.fullmatch(tag):
            self._verbatim &= tag != "pre"
            self._articles -= tag == "article" and self._articles > 0
            self.lines.append(_Line())

    def handle_data(self, data: str) -> None:
        line = self.lines[-1]
        if not self._verbatim:
            data = re.sub(r"\s+", " ", data)
            after_word = line.parts and line.parts[-1][-1:].strip()
            data = data if after_word else data.lstrip()
        if not data or self._skipping:
            return
        line.parts.append(data)
        if words := data.strip():
            line.opens_with_link |= not line.size and self._link not in ("", self._url)
            line.size, line.ends_with_link = line.size + len(words), False

    def _resolved(self, target: str) -> str:
        """The address of a web page, or "" for anything else."""
        with suppress(ValueError):
            if (address := urljoin(self._base, target.strip())).startswith("http"):
                return address
        return ""
