"""A PDF's text, page by page, and pictures of its pages. It runs in the child process."""

import io
import re
from collections import Counter
from typing import Any

from runtime.media.pdf_forms import filled_in
from runtime.media.refusals import ConversionRefused, Reason

SCAN = "[No text; it may be a scan.]"
_BLANK = "[Blank.]"
_TABLE_PAGES = 100  # looking for tables costs far more than extracting text
_STAMP_CHARS = 200  # a scanner's app or a fax adds a line or two of text to its picture
_SIDE = 1600  # pixels; enough for small print on A4


def pdf_text(data: bytes, most_chars: int) -> str:
    document = _opened(data)
    entries = filled_in(data, document)
    pages, size = [], 0
    for number in range(1, len(document) + 1):
        text = _page_text(document, number - 1, entries.get(number - 1, []))
        pages.append(f"[Page {number}]\n{text[:most_chars]}")
        if (size := size + len(pages[-1]) + 2) > most_chars:
            pages[-1] = f"[Too long: the text from page {number} on was not extracted.]"
            break
    return "\n\n".join(pages)


def page_pictures(data: bytes, numbers: list[int]) -> list[Any]:
    document = _opened(data)
    document.init_forms()
    pages = (document[number - 1] for number in numbers)
    return [page.render(scale=_SIDE / max(page.get_size())).to_pil() for page in pages]


def _opened(data: bytes) -> Any:
    import pypdfium2 as pdfium

    try:
        return pdfium.PdfDocument(data)  # one that only forbids printing or copying opens
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise ConversionRefused(Reason.ENCRYPTED if locked else Reason.DAMAGED, error) from None


def _page_text(document: Any, index: int, entries: list[str]) -> str:
    import pypdfium2 as pdfium

    try:
        page = document[index]
    except pdfium.PdfiumError:
        return "[This page is damaged.]"
    # PDFium puts U+FFFE where a hyphen ends a line.
    text: str = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "-")
    text = text.strip()
    if _is_scan(page, text):
        text = f"{SCAN}\n{text}".strip()
    elif text and not entries and index < _TABLE_PAGES:
        text = _with_tables(document, index, text)
    page.close()
    return "\n".join([text, *entries]).strip() or _BLANK


def _is_scan(page: Any, text: str) -> bool:
    """Whether it shows something but has no text, or is mostly a picture with hardly any."""
    import pypdfium2 as pdfium

    if not text:
        return any(True for _ in page.get_objects())
    if len(text) > _STAMP_CHARS:
        return False
    boxes = (image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _with_tables(document: Any, index: int, text: str) -> str:
    """The page as Markdown, if that has a table and all the letters and digits of `text`."""
    import anydoc
    import pypdfium2 as pdfium

    with pdfium.PdfDocument.new() as single:
        try:
            single.import_pages(document, [index])
            single.save(file := io.BytesIO())
            markdown = anydoc.to_markdown_bytes(file.getvalue(), "pdf", ocr="reject")
        except (anydoc.ConvertError, pdfium.PdfiumError):
            return text
    lost = Counter(filter(str.isalnum, text)) - Counter(markdown)
    return markdown.strip() if re.search(r"^\|-+\|", markdown, re.M) and not lost else text
