"""A table's cells as numbers, however they are written: 1200.5, "$1,200.50", "1.200,50 €"."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from runtime.charts.chart import BadRows

Cell = str | int | float | None

LARGEST = 1e30
_GAP = re.compile(r"[-–—?.…]*|n/?a|nan|null|none|tbd", re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<before>[^\d\s.,+-]{0,4} ?)(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d+(?:[.,]\d+|[ '’_]\d{3})*)(?P<power>[eE][-+]?\d+)?"
    r"(?P<times>(?:[kKMB]|bn)\b)?(?P<after>\D{0,12})"
)
_SPELLING = str.maketrans("−–٫٬\u00a0\u202f\u2009", "--.,   ")
_TIMES = {None: 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
# Groups of two are India's: 1,20,000.
_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"),
}


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: str = "{}"


def is_gap(cell: Cell) -> bool:
    return cell is None or bool(_GAP.fullmatch(str(cell).strip()))


def is_number(cell: Cell) -> bool:
    return isinstance(cell, int | float) or bool(cell and _parts(cell))


def is_text(cells: Iterable[Cell]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    return bool(filled) and not any(map(is_number, filled))


def decimal_mark(cells: Iterable[Cell]) -> str:
    """What "1,200" or "1.200" has, going by the numbers that can be read in only one way."""
    numbers = [parts for cell in cells if isinstance(cell, str) and (parts := _parts(cell))]
    certain = {marks[0] for parts in numbers if len(marks := _marks(parts)) == 1}
    if len(certain) == 1:
        return certain.pop()
    dotted = [parts for parts in numbers if len(_marks(parts)) == 2 and "." in parts["digits"]]
    # Among prices or whole numbers, three decimals are as unlikely as a thousands' point.
    if dotted and (len(dotted) < len(numbers) or has_currency(dotted[0][0])):
        raise BadRows(
            f"The point in {dotted[0][0]!r} may mark decimals or thousands. "
            "Send the values as JSON numbers."
        )
    return "."


def amount(cell: Cell, mark: str) -> Amount | None:
    """None for a gap. Raises `BadRows`."""
    if cell is None or is_gap(cell):
        return None
    read = _read(cell, mark) if isinstance(cell, str) else Amount(cell)
    if not abs(read.value) < LARGEST:
        raise BadRows(f"{cell!r:.40} is too large to draw.")
    return read


def _read(text: str, mark: str) -> Amount:
    if not (parts := _parts(text)):
        raise BadRows(f"{text!r:.40} is not a number. Use null for a missing value.")
    if mark not in (marks := _marks(parts)):
        mark = marks[0]
    plain = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(mark, ".")
    value = float(plain + (parts["power"] or "")) * _TIMES[parts["times"]]
    is_negative = "-" in (parts["sign"], parts["late_sign"])
    return Amount(-value if is_negative else value, f"{parts['before']}{{}}{parts['after']}")


def _parts(text: str) -> re.Match[str] | None:
    """Accountants put a negative amount in brackets."""
    text = re.sub(r"^\((.*)\)$", r"-\1", text.translate(_SPELLING).strip(" *~≈"))
    parts = _NUMBER.fullmatch(text)
    if not (parts and _marks(parts)):
        return None
    before = parts["before"].strip()  # "Q1" and "Jan 5" are labels
    return parts if not before or has_currency(before) or _is_code(before) else None


def _marks(parts: re.Match[str]) -> list[str]:
    """The decimal marks with which the digits make a number."""
    digits = re.sub("[ '’_]", "", parts["digits"])
    digits = "".join(str(unicodedata.digit(each, each)) for each in digits)
    return [mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(digits)]


def has_currency(text: str) -> bool:
    return any(unicodedata.category(each) == "Sc" for each in text)


def _is_code(text: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}|Rs|Rp|kr", text))
