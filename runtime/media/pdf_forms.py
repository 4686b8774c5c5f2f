"""What people have added to a PDF: a form's values, typed-in text and comments.

None of that is part of a page's text. It runs in the child process.
"""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

_REACH = 250  # points between a label and its field, on one line
_REACH_UP = 20
_LONGEST_LABEL = 120
_RADIO, _PUSH_BUTTON = 1 << 15, 1 << 16  # among a field's flags
_NOT_COMMENTS = ("/Link", "/Popup")


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def filled_in(data: bytes, document: Any) -> dict[int, list[str]]:
    """Lines for each page that has any, by its index. `document` is PDFium's view of `data`."""
    from pypdf import PdfReader

    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted:
            reader.decrypt("")
        return {
            index: list(_lines(annotations, document[index]))
            for index, page in enumerate(reader.pages)
            if (annotations := _annotations(page))
        }
    except Exception:  # pypdf raises many kinds, for files whose text PDFium still reads
        return {0: ["[Form fields or comments could not be read.]"]} if b"/Annots" in data else {}


def _annotations(page: Any) -> list[Any]:
    found = (reference.get_object() for reference in page.annotations or ())
    return [a for a in found if isinstance(a, dict) and a.get("/Subtype") not in _NOT_COMMENTS]


def _lines(annotations: list[Any], page: Any) -> Iterator[str]:
    text = page.get_textpage()
    printed = [_Box(*text.get_rect(n)) for n in range(text.count_rects())]
    for annotation in sorted(annotations, key=lambda a: (-round(_box(a).top), _box(a).left)):
        is_field = annotation.get("/Subtype") == "/Widget"
        value = _value(annotation) if is_field else _text(annotation.get("/Contents"))
        if not value:
            continue
        ticked = annotation.get_inherited("/FT", None) == "/Btn"
        near = _label_box(_box(annotation), printed, either_side=ticked)
        label = " ".join(text.get_text_bounded(*near).split())[:_LONGEST_LABEL] if near else ""
        name = annotation.get_inherited("/TU", None) or annotation.get_inherited("/T", None)
        what = f"Form field {_text(name)}" if is_field else "Added text"
        yield f'{what}, beside "{label}": {value}' if label else f"{what}: {value}"


def _value(field: Any) -> str:
    kind, value = field.get_inherited("/FT", None), field.get_inherited("/V", None)
    flags = int(field.get_inherited("/Ff", 0))
    if kind == "/Sig":
        return "(signed)" if value else "(not signed)"
    if kind == "/Btn":
        state = _text(field.get("/AS", value)).removeprefix("/")
        is_on = state not in ("", "Off")
        if flags & (_RADIO | _PUSH_BUTTON):
            return f"selected ({state})" if is_on else ""
        return f"checked ({state})" if is_on else "not checked"
    # A list's option may be a pair: the value that is stored, and the text that is shown.
    options = (option.get_object() for option in field.get_inherited("/Opt", ()))
    shown = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list)}
    chosen = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(shown.get(item, item) for item in chosen) or "(empty)"


def _text(value: Any) -> str:
    value = value.get_object() if hasattr(value, "get_object") else value
    value = value.get_data() if hasattr(value, "get_data") else value
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return " ".join(value.split()) if isinstance(value, str) else ""


def _box(annotation: Any) -> _Box:
    x1, y1, x2, y2 = map(float, annotation["/Rect"] if "/Rect" in annotation else [0] * 4)  # noqa: SIM401 - `get` resolves no reference
    return _Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))


def _label_box(field: _Box, printed: list[_Box], *, either_side: bool) -> _Box | None:
    """The nearest text to the field's left, or for a box to tick on either side; else above it."""
    beside, above = [], []
    for box in printed:
        if field.bottom <= (box.bottom + box.top) / 2 <= field.top:
            if box.left < field.left:
                beside.append((field.left - box.right, box))
            elif either_side:
                beside.append((box.left - field.right, box))
        elif box.top > field.top and box.left < field.right and box.right > field.left:
            above.append((box.bottom - field.top, box))
    within = [b for b in beside if b[0] < _REACH] or [b for b in above if b[0] < _REACH_UP]
    return min(within)[1] if within else None
