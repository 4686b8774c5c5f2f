"""From a web page's bytes to text that is worth a model's reading. All of it blocks.

HTML is parsed in the child process, since some pages take a parser hours.
"""

import codecs
import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# As browsers read these labels. Punycode is no charset, and takes quadratic time.
_MEANT = {"iso8859-1": "cp1252", "ascii": "utf-8", "gb2312": "gb18030", "punycode": "utf-8"}
_SKIPPED_TAGS = {"script", "style", "template", "svg", "nav", "footer", "select", "iframe"}
_LINE_STARTS = {"li": "- "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = re.compile(
    r"title|p|div|br|hr|h[1-6]|li|[uod]l|d[td]|tr|table|pre|blockquote|section|article|header|main"
)


def decoded(body: bytes, charset: str | None) -> str:
    """By its byte order mark, the header, or its own declaration; else UTF-8 or Windows-1252."""
    marked = next((name for mark, name in _MARKS.items() if body.startswith(mark)), None)
    own = re.search(
        rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)=["']?([\w-]+)""", body[:4096], re.I
    )
    for label in filter(None, (marked, charset, own and own[1].decode())):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            return body.decode(_MEANT.get(name, name), errors="replace")
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body)  # it may be cut mid-character
    except UnicodeDecodeError:
        return body.decode("cp1252", errors="replace")


def main_text(html: str, url: str) -> str:
    """The article, where trafilatura is installed and finds one. Else all that the page shows."""
    try:
        import trafilatura
    except ImportError:
        return shown_text(html, url)
    text = trafilatura.extract(html, url=url, output_format="markdown", include_links=True)
    return text or shown_text(html, url)


def shown_text(html: str, url: str = "") -> str:
    page = _Page(url)
    with suppress(AssertionError):  # how the parser gives up on a broken declaration
        page.feed(html)
        page.close()
    lines = (line.rstrip() for line in "".join(page.parts).splitlines())
    return "\n".join(filter(None, lines))


class _Page(HTMLParser):
    """Collects a page's visible text, with its headings, list items and link targets."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.parts = ["\n"]
        self._url = url
        self._skipping: list[str] = []
        self._link = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _SKIPPED_TAGS:
            self._skipping.append(tag)
        elif self._skipping:
            return
        elif _BLOCKS.fullmatch(tag):
            self._verbatim |= tag == "pre"
            self.parts.append(f"\n{_LINE_STARTS.get(tag, '')}")
        elif tag in ("td", "th") and self.parts[-1] != "\n":
            self.parts.append(" | ")
        elif tag == "a" and (target := dict(attrs).get("href") or "#")[0] != "#":
            with suppress(ValueError):
                self._link = urljoin(self._url, target)

    def handle_endtag(self, tag: str) -> None:
        if self._skipping:
            if tag == self._skipping[-1]:
                self._skipping.pop()
        elif _BLOCKS.fullmatch(tag):
            self._verbatim &= tag != "pre"
            self.parts.append("\n")
        elif tag == "a":
            if self._link.startswith("http"):
                self.parts.append(f" ({self._link})")
            self._link = ""

    def handle_data(self, data: str) -> None:
        if not self._verbatim:
            data = re.sub(r"\s+", " ", data)
            data = data.lstrip() if self.parts[-1][-1].isspace() else data
        if data and not self._skipping:
            self.parts.append(data)
