"""The one reader of documents, for attachments, `web_fetch`, `read_file` and knowledge folders."""

import asyncio
import base64
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runtime.media import formats
from runtime.media.isolation import convert
from runtime.media.pdf import SCAN
from runtime.media.refusals import ConversionRefused, Reason

SECONDS = 60.0
MAX_DOCUMENT_BYTES = 50_000_000  # what a tool loads or downloads
MAX_TEXT_BYTES = 10_000_000
MOST_CHARS = MAX_TEXT_BYTES // 5  # of a converted file; a character takes up to four bytes
_SCANNED_PAGE = re.compile(rf"^\[Page (\d+)\]\n{re.escape(SCAN)}", re.MULTILINE)


class Scan(NamedTuple):
    """A page of a PDF that has to be looked at, and where the document's text names it."""

    page: int
    offset: int


@dataclass(frozen=True, slots=True)
class Document:
    """A file's text: as it is for a text file, and otherwise as Markdown."""

    text: str
    converted: bool = True  # false for a text file
    scans: tuple[Scan, ...] = ()
    only_scans: bool = False  # no page has text of its own, so `text` holds just their marks


async def read_document(
    data: bytes, name: str = "", *, seconds: float = SECONDS, render_html: bool = False
) -> Document:
    """Raises `ConversionRefused`. Plain text costs no process.

    The bytes decide the format. `name` only tells a damaged document from an unknown kind of file.
    HTML stays source unless `render_html` is set, or it is named as an office document.
    """
    if not data:
        raise ConversionRefused(Reason.EMPTY)
    kind = formats.sniff(data)
    if kind == "pdf":
        return _with_scans((await convert("pdf", data, seconds, most_chars=MOST_CHARS)).decode())
    if kind:
        raise ConversionRefused(Reason.UNSUPPORTED)
    named = formats.names_a_document(name)
    if formats.may_be_office(data):
        converted = await convert("office", data, seconds, most_chars=MOST_CHARS, named=named)
        return Document(converted.decode())
    text = await asyncio.to_thread(formats.as_text, data)
    if text is None:
        raise ConversionRefused(Reason.DAMAGED if named else Reason.UNSUPPORTED)
    if len(plain := text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise ConversionRefused(Reason.OVERSIZED)
    if (render_html or named) and formats.is_html(text):  # many an exported ".xls" is HTML
        shown = await convert("html", plain, seconds, url="", most_chars=MOST_CHARS, whole=True)
        return Document(shown.decode())
    if not text:  # a byte order mark alone
        raise ConversionRefused(Reason.EMPTY)
    return Document(text, converted=False)


async def render_scans(
    data: bytes, scans: Sequence[Scan], most_bytes: int, seconds: float = SECONDS
) -> list[bytes]:
    """Those pages of a PDF, each as a JPEG of at most `most_bytes`. Raises `ConversionRefused`."""
    pages = [scan.page for scan in scans]
    rendered = await convert("scans", data, seconds, pages=pages, most_bytes=most_bytes)
    return [base64.b64decode(page) for page in json.loads(rendered)]


def _with_scans(text: str) -> Document:
    scans = tuple(Scan(int(mark[1]), mark.start()) for mark in _SCANNED_PAGE.finditer(text))
    has_text = re.search(r"^(?!\[.*\]$).", text, re.MULTILINE)
    if not (scans or has_text):
        raise ConversionRefused(Reason.NO_TEXT)
    return Document(text, scans=scans, only_scans=not has_text)
