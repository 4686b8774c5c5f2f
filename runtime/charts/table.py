"""A table's rows as a `Chart`: which cells are names, labels and values."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from runtime.charts import dates
from runtime.charts.chart import MOST_BARS, MOST_NAMED_BARS, MOST_SLICES, BadRows, Chart, ChartKind
from runtime.charts.numbers import amount, decimal_mark, is_number, is_text
from runtime.charts.shapes import SHAPE, Row, as_rows, check_series, one_line

_TOTAL = re.compile(r"total|\bsum|\bsoma\b|\bsomme\b|gesamt|итог|всего|[合总][计計]", re.IGNORECASE)


def read_chart(kind: ChartKind, rows: object, columns: Sequence[str]) -> tuple[Chart, list[str]]:
    """The chart, and what the model should know of how its rows were read. Raises `BadRows`."""
    header, body = _with_header(*as_rows(rows, columns))
    header, body = _label_first(*_across(kind, header, body))
    is_long = len(header) == 3 and is_text(row[1] for row in body)
    remarks: list[str] = []
    series, unit = _values(body, 2 if is_long else 1)
    labels = [one_line(row[0]) for row in body]
    chart = Chart(kind, labels, series, header[1:], unit=unit)
    if is_long or kind == "pie":
        if len(series) > 1:
            raise BadRows("A pie shows one column of values. Send one, or draw bars.")
        names = [one_line(row[1]) if is_long else header[1] for row in body]
        if is_long and kind == "pie":  # a date is no slice
            labels, names = names if dates.moments(labels) else labels, [header[2]] * len(body)
        if len(set(zip(labels, names, strict=True))) < len(body):
            remarks.append("Rows with the same label were added up.")
        chart = _summed(replace(chart, labels=labels), names)
    elif kind == "bar" and len(set(labels)) < len(labels) and dates.moments(labels):
        remarks.append("Rows with the same date were added up.")  # one bar would hide the other
        each = [_summed(replace(chart, series=[values]), [""] * len(labels)) for values in series]
        chart = replace(chart, labels=each[0].labels, series=[one.series[0] for one in each])
    if kind == "pie":
        if _ends_in_its_total(chart):
            remarks.append("The last row is the total of the others, so it was left out.")
            chart = replace(chart, labels=chart.labels[:-1], series=[chart.series[0][:-1]])
        if (rest := len(chart.labels) - MOST_SLICES) > 0:
            remarks.append(f"The {rest + 1} smallest slices are drawn as one.")
        return _checked_pie(chart), remarks
    return _ordered(chart), remarks


def _with_header(columns: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """A name for each column, and rows of that width."""
    width = max(map(len, rows), default=0)
    if width < 2:
        raise BadRows(f"There is nothing to draw. {SHAPE}")
    check_series(width - 1 if rows[2:] else 1)  # one row may be read across
    if len(rows[0]) == 1 and len(rows) > 1 and is_text(rows[1][1:]):  # a title over the header
        del rows[0]
    names = [one_line(column) for column in columns]
    if len(rows) > 1 and _is_header(rows[0], rows[1], names):
        first = [one_line(cell) for cell in rows.pop(0)]
        names = names or first
    if names and len(names) not in (width, width - 1):
        raise BadRows(f"`columns` has {len(names)} names, but a row has {width} cells. {SHAPE}")
    names = [""] * (width - len(names)) + names  # the labels' column may have been left unnamed
    return names, [row + [None] * (width - len(row)) for row in rows]


def _is_header(row: Row, below: Row, names: list[str]) -> bool:
    def has_years(cells: Row) -> bool:
        return all(re.fullmatch(r"(19|20)\d\d", one_line(cell)) for cell in cells[1:])

    if names:
        return one_line(row[-1]).casefold() == names[-1].casefold()
    return is_text(row) or (len(row) > 2 and has_years(row) and not has_years(below))


def _across(kind: ChartKind, header: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """One row under its names, as sums come in a sheet, makes a label of each name."""
    if len(rows) == 1 and all(header[1:]):
        first, *rest = row = rows[0]
        has_label = not (header[0] and is_number(first)) or dates.moments([one_line(first)])
        if not has_label:
            return ["", ""], [[name, cell] for name, cell in zip(header, row, strict=True)]
        if kind != "bar" and len(rest) > 1 and not any(is_text([cell]) for cell in rest):
            return ["", ""], [[name, cell] for name, cell in zip(header[1:], rest, strict=True)]
    check_series(len(header) - 1)
    return header, rows


def _label_first(header: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Text goes before numbers, and dates before other text: an object's keys have any order."""

    def rank(column: int) -> int:
        if not is_text(cells := [row[column] for row in rows]):
            return 2
        return 0 if dates.moments([one_line(cell) for cell in cells[:5]]) else 1

    ranks = list(map(rank, range(len(header))))
    if ranks == [2, 1, 2] and dates.moments([one_line(row[0]) for row in rows]):
        return header, rows  # a year, a category and an amount
    order = sorted(range(len(header)), key=ranks.__getitem__)
    return [header[n] for n in order], [[row[n] for n in order] for row in rows]


def _values(rows: list[Row], first: int) -> tuple[list[list[float | None]], str]:
    """The columns from `first` on as numbers, and their unit if they have only one."""
    mark = decimal_mark(cell for row in rows for cell in row[first:])
    amounts = []
    for row in rows:
        try:
            amounts.append([amount(cell, mark) for cell in row[first:]])
        except BadRows as error:
            raise BadRows(f"In the row {one_line(row[0])!r:.40}: {error}") from None
    if not any(map(any, amounts)):
        raise BadRows(f"The rows hold no numbers. {SHAPE}")
    columns, units = list(zip(*amounts, strict=True)), dict[str, str]()
    for column in columns:
        own = {_unit_key(each.unit): each.unit for each in column if each and each.unit != "{}"}
        if len(own) > 1:
            mixed = " and ".join(unit.replace("{}", "").strip() for unit in [*own.values()][:2])
            raise BadRows(f"One column mixes {mixed}. Convert its values to one unit.")
        units |= own or {"": "{}"}
    series = [[float(each.value) if each else None for each in column] for column in columns]
    return series, units.popitem()[1] if len(units) == 1 else "{}"


def _unit_key(unit: str) -> str:
    """The same for "$5" and "5 $", and for "1 day" and "2 days"."""
    return unit.replace("{}", "").strip().casefold().removesuffix("s") or unit


def _summed(chart: Chart, names: list[str]) -> Chart:
    """A chart of one column as a series for each of `names`, with each label once."""
    sums: dict[tuple[str, str], float] = {}
    for name, label, value in zip(names, chart.labels, chart.series[0], strict=True):
        if value is not None:
            sums[name, label] = sums.get((name, label), 0) + value
    labels, names = list(dict.fromkeys(chart.labels)), list(dict.fromkeys(names))
    check_series(len(names))
    series = [[sums.get((name, label)) for label in labels] for name in names]
    return replace(chart, labels=labels, series=series, names=names)


def _ends_in_its_total(pie: Chart) -> bool:
    """It would take half the pie. The sum alone does not tell: a true share may be 50%."""
    *parts, last = (value or 0 for value in pie.series[0])
    return bool(_TOTAL.search(pie.labels[-1])) and math.isclose(sum(parts), last, rel_tol=0.01)


def _checked_pie(chart: Chart) -> Chart:
    values = [value or 0 for value in chart.series[0]]
    if min(values) < 0 or not any(values):
        raise BadRows("A pie needs values above zero. Draw bars, or send the amounts unsigned.")
    return chart


def _ordered(chart: Chart) -> Chart:
    """A line runs forward in time. Bars keep their order, which may be a ranking."""
    positions = dates.moments(chart.labels) or _rising_numbers(chart.labels)
    chart = replace(chart, labels=dates.shortened(chart.labels))
    bars = len(chart.labels) * len(chart.series) if chart.kind == "bar" else 0
    if bars > (most := MOST_BARS if positions else MOST_NAMED_BARS):
        raise BadRows(f"That is {bars} bars, and {most} fit. Send fewer, or draw a line.")
    if not positions:
        return chart
    order = sorted(range(len(positions)), key=positions.__getitem__)
    if 0 < bars <= MOST_NAMED_BARS and order != sorted(order):
        return chart
    return replace(
        chart,
        labels=[chart.labels[n] for n in order],
        series=[[values[n] for n in order] for values in chart.series],
        positions=[positions[n] for n in order],
    )


def _rising_numbers(labels: list[str]) -> list[float] | None:
    """Numbers that fall somewhere, such as the weeks 52, 1 and 2, are only names."""
    if not all(re.fullmatch(r"-?\d{1,15}(\.\d+)?", label) for label in labels):
        return None
    numbers = list(map(float, labels))
    return numbers if all(a <= b for a, b in pairwise(numbers)) else None
