"""The shapes in which models send a table, each as plain rows of cells."""

import ast
import csv
import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from runtime.charts.chart import BadRows
from runtime.charts.numbers import Cell, is_gap, is_text

MOST_ROWS = 2000
MOST_SERIES = 8
MOST_CHARS = 120  # of a label or a title
SHAPE = 'Send each row as a label and its values, such as ["Jan", 120, 95].'

Row = list[Cell]


def unquoted(given: object) -> object:
    """A list or an object that came as text, in JSON's notation or in Python's."""
    if isinstance(given, str) and given.lstrip().startswith(("[", "{")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return read(given.strip())
    return given


def one_line(cell: Cell) -> str:
    text = "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    text = " ".join(unicodedata.normalize("NFC", text[: 4 * MOST_CHARS]).split())
    text = "".join(each for each in text if unicodedata.category(each) not in ("Cc", "Cs"))
    return text if len(text) <= MOST_CHARS else text[: MOST_CHARS - 1] + "…"


def as_rows(rows: Any, columns: Sequence[str]) -> tuple[list[str], list[Row]]:
    """Besides lists: objects, one object of labels or of columns, and any of these as text."""
    if isinstance(rows := unquoted(rows), str):
        rows = rows.splitlines()
    if isinstance(rows, dict):
        in_columns = all(isinstance(column, list) for column in rows.values())
        if in_columns and is_text(_cells(next(iter(rows.values()), ()))):
            if len(set(map(len, rows.values()))) > 1:
                raise BadRows(f"The columns differ in length. {SHAPE}")
            columns, rows = list(rows), list(map(list, zip(*rows.values(), strict=True)))
        else:
            rows = [
                {"": key} | value if isinstance(value, dict) else [key, value]
                for key, value in rows.items()
            ]
    if not isinstance(rows, list):
        raise BadRows(SHAPE)
    if len(rows) > MOST_ROWS + 1:  # and a header
        raise BadRows(f"That is {len(rows)} rows, and a chart has up to {MOST_ROWS}. Sum them up.")
    if all(isinstance(row, str) for row in rows):
        rows = _split(rows)
    elif all(isinstance(row, dict) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        keys = list(columns) if columns and set(columns) <= set(keys) else keys
        check_series(len(keys) - 1 if rows[1:] else 1)  # one row may be read across
        columns, rows = columns or keys, [[row.get(key) for key in keys] for row in rows]
    return list(columns), [cells for cells in map(_cells, rows) if not all(map(is_gap, cells))]


def _split(lines: list[str]) -> list[list[str]]:
    """Lines of CSV or of a Markdown table."""
    lines = [line.strip().strip("|") for line in lines if re.search(r"\w", line)]
    separator = next((mark for mark in "\t|;" if all(mark in line for line in lines[-2:])), ",")
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise BadRows(SHAPE) from None


def _cells(row: object) -> Row:
    if not isinstance(row, list | tuple):
        raise BadRows(SHAPE)
    cells = [cell for item in row for cell in (item if isinstance(item, list) else [item])]
    if any(isinstance(cell, bool) or not isinstance(cell, Cell) for cell in cells):
        raise BadRows(f"A cell must be text, a number or null. {SHAPE}")
    return [one_line(cell) if isinstance(cell, str) else cell for cell in cells]


def check_series(count: int) -> None:
    if count > MOST_SERIES:
        raise BadRows(f"That is {count} series, and a chart has up to {MOST_SERIES}. {SHAPE}")
