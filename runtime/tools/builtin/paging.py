"""Handing a model a long document in pieces that reach it uncut."""

from runtime.media.images import image_of
from runtime.media.reader import Document, render_scans
from runtime.tokens import IMAGE_TOKENS
from runtime.tools.base import ResultRoom, ToolError, ToolResult

SMALLEST_PAGE = 200  # characters, so that paging advances even where there is no room
MOST_SCANS = 4  # in one result
IMAGE_BYTES = 900_000
_FOOTER_BYTES = 120


def text_page(text: str, offset: int, room: ResultRoom, tool: str) -> str:
    """As much from `offset` on as fits, and how to call `tool` for the next page."""
    return _with_footer(text, offset, _page_end(text, offset, room, None), tool)


async def document_page(
    document: Document, data: bytes, offset: int, room: ResultRoom, tool: str
) -> ToolResult:
    """Like `text_page`, with pictures of the scanned pages. Raises `ConversionRefused`."""
    ahead = [scan for scan in document.scans if scan.offset >= offset]
    most = max(1, min(MOST_SCANS, room.tokens // 2 // IMAGE_TOKENS))
    shown, stop = ahead[:most], next((scan.offset for scan in ahead[most:]), None)
    rest = ResultRoom(room.chars, room.tokens - len(shown) * IMAGE_TOKENS)
    end = _page_end(document.text, offset, rest, stop)
    shown = [scan for scan in shown if scan.offset < end]
    text = _with_footer(document.text, offset, end, tool)
    if not shown:
        return ToolResult(text)
    pictures = await render_scans(data, shown, IMAGE_BYTES)
    images = tuple(image_of(jpeg, "jpeg") for jpeg in pictures)
    numbers = ", ".join(str(scan.page) for scan in shown)
    return ToolResult(f"[The images are these pages: {numbers}.]\n{text}", images=images)


def _page_end(text: str, offset: int, room: ResultRoom, stop: int | None) -> int:
    rest = text[offset:stop]
    if offset and not rest:
        raise ToolError(f"The offset is past the end: the text has {len(text)} characters.")
    page = room.fitting(rest, 0 if stop is None else _FOOTER_BYTES)
    if page != rest:
        page = max(room.fitting(rest, _FOOTER_BYTES), rest[:SMALLEST_PAGE], key=len)
    if page != rest and (line_end := page.rfind("\n") + 1 or page.rfind(" ") + 1) > len(page) // 2:
        return offset + line_end
    return offset + len(page)


def _with_footer(text: str, offset: int, end: int, tool: str) -> str:
    footer = f"\n[{len(text) - end} characters remain. Call {tool} with offset={end}.]"
    return text[offset:end] + (footer if end < len(text) else "")
