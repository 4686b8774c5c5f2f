"""What anydoc would leave out of a spreadsheet. It runs in the child process."""

import io
import re

_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col) [^<>]*?)\bhidden=["'](?:1|true)["']""")
# A cell with a formula and no result. A result that is the empty text has the type "str".
_UNCALCULATED = re.compile(
    rb"""<c\b(?![^<>]* t="str")([^<>]*)><f\b[^<>]*?(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>"""
)


def with_all_cells(name: str, xml: bytes) -> bytes:
    """A part of an .xlsx file, with its hidden or filtered rows and columns shown.

    A formula whose result is not stored, as programs other than Excel write it, says so.
    """
    if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
        return xml
    return _UNCALCULATED.sub(_formula_as_text, _HIDDEN.sub(rb"\1", xml))


def _formula_as_text(cell: re.Match[bytes]) -> bytes:
    attributes = re.sub(rb' t="\w*"', b"", cell[1])
    text = b"=%s (formula with no stored value)" % (cell[2] or b"...")
    return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (attributes, text)


def with_names(markdown: str, data: bytes) -> str:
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
