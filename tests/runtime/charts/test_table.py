"""Rows, numbers and dates as models send them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.charts.chart import BadRows
from runtime.charts.shapes import MOST_ROWS
from runtime.charts.table import read_chart

ROWS = [["Jan", 1, 2], ["Feb", 3, 4]]


def read(rows, columns=(), kind="line"):
    return read_chart(kind, rows, columns)[0]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (ROWS, ["Month", "Food", "Rent"]),
        (ROWS, ["Food", "Rent"]),
        ([["Month", "Food", "Rent"], [], *ROWS, ["", None]], []),
        ([["Month", "Food", "Rent"], *ROWS], ["Month", "Food", "Rent"]),
        ([["Costs"], ["", "Food", "Rent"], *ROWS], []),
        (json.dumps(ROWS), ["Food", "Rent"]),
        ("[['Jan', 1, 2], ('Feb', 3, 4),]", ["Food", "Rent"]),
        ([["Jan", [1, 2]], ["Feb", ["3", "4"]]], ["Food", "Rent"]),
        ([{"Food": 1, "m": "Jan", "Rent": 2}, {"m": "Feb", "Rent": 4, "Food": 3}], []),
        (
            [{"label": "Jan", "values": [1, 2]}, {"label": "Feb", "values": [3, 4]}],
            ["Food", "Rent"],
        ),
        ({"Jan": [1, 2], "Feb": [3, 4]}, ["Food", "Rent"]),
        ({"Jan": {"Food": 1, "Rent": 2}, "Feb": {"Food": 3, "Rent": 4}}, []),
        ({"Month": ["Jan", "Feb"], "Food": [1, 3], "Rent": [2, 4]}, []),
        ("Month,Food,Rent\nJan, 1, 2\n\nFeb,3,4\n", []),
        (["Month;Food;Rent", "Jan;1,0;2", "Feb;3;4"], []),
        ("| Month | Food | Rent |\n|---|--:|--:|\n| Jan | 1 | 2 |\n| Feb | 3 | 4 |", []),
        ([["Jan", "Food", 1], ["Jan", "Rent", 2], ["Feb", "Rent", 4], ["Feb", "Food", 3]], []),
    ],
)
def test_every_shape_gives_the_same_chart(rows, columns):
    chart = read(rows, columns)
    assert chart.labels == ["Jan", "Feb"]
    assert (chart.names, chart.series) == (["Food", "Rent"], [[1, 3], [2, 4]])


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$1,200.50", "-$3", "$-4", "($5)", 6], [1200.5, -3, -4, -5, 6], "${}"),
        (["1.200,50 €", "1.200 €", "7,5 €"], [1200.5, 1200, 7.5], "{} €"),
        (["1,200", "950", "1,20,000"], [1200, 950, 120000], "{}"),
        (["1,200", "0,125"], [1.2, 0.125], "{}"),
        (["3.142", "2.718"], [3.142, 2.718], "{}"),
        (["1\u202f200", "1'200.5", "−3", "+.5", "1e3"], [1200, 1200.5, -3, 0.5, 1000], "{}"),
        (["1.5k", "2M", "~3"], [1500, 2e6, 3], "{}"),
        (["5km", "7km"], [5, 7], "{}km"),
        (["12%", "N/A", "", None, "—", "0%"], [12, None, None, None, None, 0], "{}%"),
        (["١٢٫٥", "１２", "१,२००"], [12.5, 12, 1200], "{}"),
        (["USD 12", "USD 13"], [12, 13], "USD {}"),
    ],
)
def test_numbers(cells, values, unit):
    chart = read([[f"row {n}", cell] for n, cell in enumerate(cells)])
    assert (chart.series, chart.unit) == ([values], unit)


@pytest.mark.parametrize(
    ("labels", "days"),
    [
        (["2026-01-02", "2026-01-03", "2026-02-01"], [0, 1, 30]),
        (["2026-01-02T00:00:00Z", "2026-01-03T01:00:00+01:00"], [0, 1]),
        (["2 Jan 2026", "January 3, 2026", "2026/02/01"], [0, 1, 30]),
        (["02.01.2026", "13.01.2026", "01.02.2026"], [0, 11, 30]),
        (["01/02/2026", "01/13/2026", "02/01/2026"], [0, 11, 30]),
        (["02/01/2026", "03/01/2026", "01/02/2026"], [0, 1, 30]),
        (["2026-01", "2026-03"], [0, 59]),
        ([2025, 2026], [0, 365]),
    ],
)
def test_a_line_keeps_the_distances_between_dates_and_runs_forward(labels, days):
    chart = read([[label, n] for n, label in enumerate(labels)][::-1])
    assert chart.series == [list(range(len(labels)))]
    assert [(at - chart.positions[0]) / 86400 for at in chart.positions] == days


@pytest.mark.parametrize(
    "labels",
    [["01/02/2026", "01/03/2026"], ["52", "1", "2"], ["Q4 2025", "Q1 2026"], ["Dec", "Jan"]],
)
def test_other_labels_stay_in_their_order(labels):
    chart = read([[label, 1] for label in labels])
    assert (chart.labels, chart.positions) == (labels, None)


def test_a_header_may_name_years_and_a_bad_first_row_is_no_header():
    assert read([["Month", 2025, 2026], *ROWS]).names == ["2025", "2026"]
    with pytest.raises(BadRows, match="'lots' is not a number"):
        read([["Jan", "lots"], ["Feb", 1]], ["Month", "Food"])


def test_bars_keep_a_ranking_and_timestamps_lose_what_says_nothing():
    chart = read([["2026-03-01T00:00:00Z", 9], ["2026-01-01T00:00:00Z", 5]], kind="bar")
    assert chart.labels == ["2026-03-01", "2026-01-01"]


def test_a_list_of_expenses_is_added_up_and_the_model_is_told():
    spent = [("Food", "2026-01-02", 5), ("Rent", "2026-01-02", 50), ("Food", "2026-01-09", 7)]
    chart, remarks = read_chart("pie", [dict(zip("abc", row, strict=True)) for row in spent], ())
    assert (chart.labels, chart.series) == (["Food", "Rent"], [[12, 50]])
    assert remarks == ["Rows with the same label were added up."]


@pytest.mark.parametrize(
    ("kind", "rows", "cause"),
    [
        ("bar", [], "nothing to draw"),
        ("bar", [1, 2], "Send each row"),
        ("bar", [["a", None]], "no numbers"),
        ("bar", [["a", 1], ["b", "lots"]], "row 'b': 'lots' is not a number"),
        ("bar", [["a", 1], ["b", "10-20"]], "not a number"),
        ("bar", [["a", True]], "must be text, a number or null"),
        ("bar", [["a", 10**400]], "too large"),
        ("bar", [["a", "5 kg"], ["b", "300 g"]], "mixes kg and g"),
        ("bar", [["a", "1.200"], ["b", "950"]], "decimals or thousands"),
        ("bar", [[f"n{n}", n] for n in range(61)], "61 bars"),
        ("bar", [[n, n] for n in range(401)], "401 bars"),
        ("line", [["a", *range(9)]], "9 series"),
        ("line", [{"m": "a"} | {f"s{n}": n for n in range(30)}] * 2, "30 series"),
        ("line", [["a", 1]] * (MOST_ROWS + 2), f"up to {MOST_ROWS}"),
        ("line", {"month": [{"name": "Jan"}], "sum": [1]}, "A cell must be"),
        ("pie", ROWS, "one column"),
        ("pie", [["a", 1], ["b", -1]], "above zero"),
    ],
)
def test_a_refusal_names_the_cause(kind, rows, cause):
    with pytest.raises(BadRows, match=cause):
        read(rows, kind=kind)


CELLS = st.none() | st.integers() | st.floats() | st.text("12.,-/:$e ak٢²") | st.just("2026-01-02")
ANY_JSON = st.recursive(CELLS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.sampled_from(["line", "bar", "pie"]), ANY_JSON | st.lists(st.lists(CELLS, max_size=4)))
def test_anything_is_a_chart_or_a_refusal(kind, rows):
    with suppress(BadRows):
        chart = read(rows, kind=kind)
        assert [len(values) for values in chart.series] == [len(chart.labels)] * len(chart.names)


@pytest.mark.parametrize("kind", ["line", "bar", "pie"])
@pytest.mark.parametrize("count", [2, 12])
def test_one_row_of_numbers_is_read_across(kind, count):
    names, values = list("abcdefghijkl"[:count]), list(range(900, 900 + count))
    by_name = dict(zip(names, values, strict=True))
    for shape in [([values], names), ([names, values], []), ([by_name], [])]:
        chart = read(*shape, kind)
        assert (chart.labels, chart.series) == (names, [values])


@pytest.mark.parametrize("label", ["March", 2027])
def test_one_row_keeps_its_label_out_of_the_values(label):
    table = [[label, 900, 300]], ["When", "Rent", "Food"]
    pie, bars = read(*table, "pie"), read(*table, "bar")
    assert (pie.labels, pie.series) == (["Rent", "Food"], [[900, 300]])
    assert (bars.labels, bars.series) == ([str(label)], [[900], [300]])


@pytest.mark.parametrize(
    ("last", "slices"),
    [(["TOTAL", 1200], 2), (["Итого", "1 200"], 2), (["Savings", 1200], 3), (["Total fuel", 5], 3)],
)
def test_a_pie_leaves_out_a_sheets_total(last, slices):
    chart, remarks = read_chart("pie", [["Rent", 900], ["Food", 300], last], ())
    assert (len(chart.labels), len(chart.series[0]), bool(remarks)) == (slices, slices, slices == 2)


def test_bars_of_one_date_are_added_up_and_months_of_two_years_are_not():
    rows = [["2027-03-04", 12, 1], ["2027-03-05", 1, None], ["2027-03-04", 30, 2]]
    chart = read(rows, kind="bar")
    assert (chart.labels, chart.series) == (["2027-03-04", "2027-03-05"], [[42, 1], [3, None]])
    assert read([["Jan", 1], ["Jul", 2], ["Jan", 3]], kind="bar").series == [[1, 2, 3]]
