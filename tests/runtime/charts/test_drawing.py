"""What is in the picture: its text is whole, apart, and as it was given."""

from itertools import combinations

import matplotlib
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from runtime.charts.drawing import draw
from runtime.charts.table import read_chart

LONG = "Groceries and drinks for the whole week and the weekend"
pytestmark = pytest.mark.filterwarnings("error")  # of a missing glyph, or a layout that collapsed


@pytest.fixture
def drawn(monkeypatch):
    """Draws rows, and returns each line of text in the picture, after checking where it is."""
    lines, boxes, paint = [], {}, RendererAgg.draw_text

    def record(renderer, gc, x, y, line, prop, angle, ismath=False, mtext=None):
        assert not ismath
        lines.append(line)
        if mtext:
            boxes[mtext] = box = mtext.get_window_extent(renderer)
            assert box.x0 >= 0 and box.x1 <= renderer.width, line
            assert box.y0 >= 0 and box.y1 <= renderer.height, line
        paint(renderer, gc, x, y, line, prop, angle, ismath, mtext)

    def run(kind, rows, columns=()):
        with matplotlib.rc_context({"text.usetex": True}):
            draw(read_chart(kind, rows, columns)[0])
        for (one, a), (other, b) in combinations(boxes.items(), 2):
            assert not a.padded(-2).overlaps(b.padded(-2)), (one, other)
        return lines

    monkeypatch.setattr(RendererAgg, "draw_text", record)
    return run


@pytest.mark.parametrize("kind", ["line", "bar", "pie"])
def test_markup_stays_text(drawn, kind):
    labels = ["$5 to $9", r"$\frac{$", "_<b>&"]
    lines = drawn(kind, [[label, 1] for label in labels])
    assert [line.removesuffix(": 1") for line in lines if not line[0].isdigit()] == labels


def test_each_series_is_named(drawn):
    assert {"_a", "b"} <= set(drawn("line", [["x", 1, 2], ["y", 2, None]], ["_a", "b"]))


def test_bars_show_their_amounts(drawn):
    lines = drawn("bar", [["a", "$1,200.5"], ["b", -3], ["c", 2_500_000]])
    assert {"$1\u202f200.50", "−$3", "$2.5M"} <= set(lines)


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("bar", [[f"{n} {LONG}", (n - 20) * 1234.56] for n in range(60)]),
        ("bar", [[f"{n} {LONG}", *range(1, 9)] for n in range(3)]),
        ("bar", [[f"2026-01-{n:02}", n, 2 * n, 3] for n in range(1, 32)]),
        ("bar", [["a", 0]]),
        ("line", [[f"2026-01-02T{n:02}:30:00Z", 1e9 + n] for n in range(24)]),
        ("line", [[f"{n} {LONG}", n * 1e-7] for n in range(300)]),
        ("line", [["only", 5]]),
        ("pie", [[f"{n} {LONG}", 1000 / (n + 1)] for n in range(40)]),
    ],
)
def test_crowded_and_bare_charts_can_be_read(drawn, kind, rows):
    lines = drawn(kind, rows, [f"{n} {LONG}" for n in range(len(rows[0]))])
    assert any(line.startswith(rows[0][0][:4]) for line in lines)
