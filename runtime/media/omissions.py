"""Keeping what anydoc would leave out of an office file. It runs in the child process.

A zipped document is a set of XML parts, which are edited before anydoc reads them.
"""

import io
import re
from collections.abc import Iterator
from itertools import count
from xml.etree import ElementTree

Parts = dict[str, bytes]

SLIDE = "[Slide 0]"
_SLIDE_SHAPE = f"<p:sp><p:txBody><a:p><a:r><a:t>{SLIDE}</a:t></a:r></a:p></p:txBody></p:sp>"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_HIDDEN = re.compile(rb"""(<(?:row|col) [^<>]*?)\bhidden=["'](?:1|true)["']""")
# The ROW and COLINFO records of an .xls file, up to the byte that has the flag "hidden".
_XLS_ROW = re.compile(rb"(\x08\x02\x10\0.{12})(.)(?=\x01)", re.DOTALL)
_XLS_COLUMNS = re.compile(rb"(\x7d\0\x0c\0.\0.[\0\x01].{4})[\x01\x03\x05\x07]", re.DOTALL)
# A formula's result that is the empty text has the type "str".
_FORMULA = rb'<c\b(?![^<>]* t="str")([^<>]*)><f\b[^<>]*?(?:/>|>([^<]*)</f>)'
_NO_RESULT = re.compile(_FORMULA + rb"(?:<v ?/>|<v></v>)?</c>")
_ZERO_RESULT = re.compile(_FORMULA + rb"<v>0</v></c>")
_ODS_DATE = re.compile(rb'(office:date-value="([\d:T.-]+)"[^<>]*(?<!/)>\s*<text:p>)[^<]*')
_ODF_COMMENT = re.compile(rb"<office:annotation[ >].*?</office:annotation>", re.DOTALL)


def edited(parts: Parts) -> Iterator[tuple[str, bytes]]:
    # XlsxWriter stores 0 for every formula, and asks Excel to work them out.
    zeros_are_blanks = b'fullCalcOnLoad="1"' in parts.get("xl/workbook.xml", b"")
    for name, xml in parts.items():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            xml = _NO_RESULT.sub(_formula_as_text, _HIDDEN.sub(rb"\1", xml))
            xml = _ZERO_RESULT.sub(_formula_as_text, xml) if zeros_are_blanks else xml
        elif name.startswith("ppt/slides/") and b"xmlns:a=" in xml:
            first_shape = rb"\g<0>" + _SLIDE_SHAPE.encode()  # anydoc does not part the slides
            xml = re.sub(rb"</p:grpSpPr>|<p:grpSpPr ?/>", first_shape, xml, count=1)
        elif name == "content.xml":
            xml = _ODS_DATE.sub(rb"\1\2", xml)  # as shown, 4/3/27 may be either of two days
            xml = _ODF_COMMENT.sub(_comment_as_text, xml)
        yield name, xml


def unhidden(xls: bytes) -> bytes:
    """A workbook of Excel before 2007, with its hidden or filtered rows and columns shown."""
    xls = _XLS_ROW.sub(lambda row: row[1] + bytes([row[2][0] & ~0x20]), xls)
    return _XLS_COLUMNS.sub(lambda columns: columns[1] + b"\0", xls)


def _formula_as_text(cell: re.Match[bytes]) -> bytes:
    attributes = re.sub(rb' t="\w*"', b"", cell[1])
    text = b"=%s (formula with no stored value)" % (cell[2] or b"...")
    return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (attributes, text)


def _comment_as_text(comment: re.Match[bytes]) -> bytes:
    """anydoc would join its author, date and words to the text that follows."""
    return b" (Comment: %s) " % b" ".join(re.sub(rb"<[^>]*>", b" ", comment[0]).split())


def with_slide_numbers(markdown: str) -> str:
    numbers = count(1)
    return re.sub(rf"\\?{re.escape(SLIDE)}", lambda _: f"[Slide {next(numbers)}]", markdown)


def with_sheet_names(markdown: str, data: bytes) -> str:
    """anydoc names no sheet if only one is visible, and passes over hidden ones in silence."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)).sheets_metadata
    except CalamineError:
        return markdown
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not markdown.startswith("#"):
        markdown = f"## {', '.join(visible)}\n\n{markdown}"
    if hidden := [sheet.name for sheet in sheets if sheet.name not in visible]:
        markdown += f"\n[Hidden sheets: {', '.join(hidden)}]"
    return markdown


def word_margins(parts: Parts) -> Iterator[str]:
    """A Word file's page headers, footers and comments."""

    def words(element: ElementTree.Element) -> str:
        lines = (paragraph.iter(f"{_WORD}t") for paragraph in element.iter(f"{_WORD}p"))
        return " ".join("".join(run.text or "" for run in line) for line in lines).strip()

    for name, xml in parts.items():
        if name == "word/comments.xml":
            for comment in ElementTree.fromstring(xml):
                yield f"[Comment by {comment.get(f'{_WORD}author')}: {words(comment)}]"
        elif (place := re.fullmatch(r"word/(header|footer)\d*\.xml", name)) and (
            text := words(ElementTree.fromstring(xml))
        ):
            yield f"[Page {place[1]}: {text}]"
