"""Drawing a `Chart` so that it can be read on a phone without zooming."""

import io
import math
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from runtime.charts.chart import MOST_NAMED_BARS, MOST_SLICES, Chart
from runtime.charts.fonts import Lettering
from runtime.charts.numbers import has_currency

# Sizes are in points. 324 of them come to 1,080 pixels, and to about the width of a phone.
WIDTH, HEIGHT, DPI = 324, 250, 240
TEXT, SMALL, TITLE = 11, 10, 13
LINE = 1.3 * TEXT
PLOT_WIDTH = WIDTH - 70  # what is left beside the values' axis
GAP = 8
# Okabe and Ito's colours, which the colour-blind can tell apart, and a grey.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"),
    *("#56B4E9", "#F0E442", "#333333", "#AAAAAA"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": TEXT,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "figure.constrained_layout.h_pad": 6 / 72,
    "figure.constrained_layout.w_pad": 6 / 72,
    "grid.color": "#E4E4E4",
}
_RULER: RendererBase = RendererAgg(1, 1, DPI)  # type: ignore[no-untyped-call]


def draw(chart: Chart) -> tuple[bytes, dict[str, str]]:
    """A PNG, and the texts that no font has, each with what stands in for it."""
    chart = _few_slices(chart) if chart.kind == "pie" else chart
    if len(chart.series) == 1:  # which has no legend
        y_label = "" if chart.kind == "pie" else chart.y_label or chart.names[0]
        chart = replace(chart, names=[""], y_label=y_label)
    texts = chart.title, chart.x_label, chart.y_label, chart.unit, *chart.names, *chart.labels
    matplotlib.rcdefaults()  # the host's matplotlibrc could turn on TeX
    lettering = Lettering(texts)
    matplotlib.rcParams.update(_STYLE | {"font.family": lettering.families})
    before, _, after = chart.unit.partition("{}")
    chart = replace(
        chart,
        title=lettering.drawn(chart.title),
        labels=list(map(lettering.drawn, chart.labels)),
        names=list(map(lettering.drawn, chart.names)),
        x_label=lettering.drawn(chart.x_label),
        y_label=lettering.drawn(chart.y_label),
        unit=f"{lettering.drawn(before)}{{}}{lettering.drawn(after)}",
    )
    figure = Figure(dpi=DPI, layout="constrained")
    axes = figure.add_subplot()
    height = {"line": _line, "bar": _bars, "pie": _pie}[chart.kind](axes, chart)
    if title := _wrapped(chart.title, WIDTH - 2 * GAP, 3, TITLE):
        figure.suptitle(title, fontsize=TITLE)
        height += 1.4 * TITLE * len(title.split("\n"))
    figure.set_size_inches(WIDTH / 72, height / 72)
    FigureCanvasAgg(figure).print_png(png := io.BytesIO())  # type: ignore[no-untyped-call]
    return png.getvalue(), lettering.key


# Each of the three kinds draws into the axes, and returns the height that it needs.


def _line(axes: Axes, chart: Chart) -> float:
    places = chart.positions or list(map(float, range(len(chart.labels))))
    handles = []
    for values, colour in zip(chart.series, COLOURS, strict=False):
        # Series that were measured on different days would otherwise be dots with no lines.
        known = [(x, y) for x, y in zip(places, values, strict=True) if y is not None]
        handles += axes.plot(
            [x for x, _ in known],
            [y for _, y in known],
            color=colour,
            linewidth=2 if len(known) <= 100 else 1.2,
            marker="o" if len(known) <= 40 else "",
            markersize=4,
        )
    _label_beneath(axes, places, chart.labels)
    _value_axis(axes, "y", chart)
    return HEIGHT + _legend(axes, handles, chart.names)


def _bars(axes: Axes, chart: Chart) -> float:
    """Upright if each name fits beneath its bars, or they are dates. Else on their side."""
    count, each = len(chart.labels), len(chart.series)
    slot = PLOT_WIDTH / count
    words = (word for label in chart.labels for word in label.split())
    names_fit = all(_width(word) <= slot - 3 for word in words) and all(
        _wrapped(label, slot - 3, 3).count("\n") < 2 for label in chart.labels
    )
    upright = names_fit or count * each > MOST_NAMED_BARS or bool(chart.positions and count > 14)
    thickness = 0.8 / each
    numbers = [[_number(v, chart.unit) if v is not None else "" for v in s] for s in chart.series]
    numbers_fit = not upright or (
        count * each <= MOST_NAMED_BARS
        and all(_width(text) <= slot * min(1, thickness * 1.15) for s in numbers for text in s)
    )
    handles = []
    for n, (values, colour) in enumerate(zip(chart.series, COLOURS, strict=False)):
        places = [place + (n + 0.5) * thickness - 0.4 for place in range(count)]
        lengths = [value or 0 for value in values]
        bars = (axes.bar if upright else axes.barh)(places, lengths, thickness, color=colour)
        handles.append(bars)
        if numbers_fit:
            axes.bar_label(bars, numbers[n], padding=2, fontsize=SMALL)
    _value_axis(axes, "y" if upright else "x", chart)
    legend = _legend(axes, handles, chart.names)
    if upright:
        axes.margins(x=0.02, y=0.1)
        axes.use_sticky_edges = all((value or 0) >= 0 for s in chart.series for value in s)
        if names_fit:
            axes.set_xticks(range(count), [_wrapped(label, slot - 3, 2) for label in chart.labels])
        else:
            _label_beneath(axes, range(count), chart.labels)
        return HEIGHT + legend
    names = [_wrapped(label, 0.36 * WIDTH, 2) for label in chart.labels]
    axes.set_yticks(range(count), names)
    axes.set_ylim(count - 0.4, -0.6)
    _leave_room(axes, max(_width(text) for s in numbers for text in s), chart)
    lines = max(len(name.split("\n")) for name in names)
    return max(150, 50 + count * max(lines * LINE + 3, each * LINE + 3)) + legend


def _pie(axes: Axes, chart: Chart) -> float:
    values = [value or 0 for value in chart.series[0]]
    shares = [100 * value / sum(values) for value in values]
    wedges = axes.pie(
        shares, colors=COLOURS, startangle=90, counterclock=False, wedgeprops={"ec": "white"}
    )[0]
    axes.set(xlim=(-1.03, 1.03), ylim=(-1.03, 1.03))
    for wedge, share, colour in zip(wedges, shares, COLOURS, strict=False):
        if share >= 5:
            angle = math.radians((wedge.theta1 + wedge.theta2) / 2)
            ink = "white" if colour in ("#0072B2", "#009E73", "#D55E00", "#333333") else "black"
            x, y = 0.72 * math.cos(angle), 0.72 * math.sin(angle)
            axes.text(x, y, f"{share:.0f}%", ha="center", va="center", color=ink)
    names = [
        f"{_wrapped(label, 0.55 * WIDTH, 1)}: {_number(value, chart.unit)}"
        for label, value in zip(chart.labels, values, strict=True)
    ]
    return 210 + _legend(axes, wedges, names)


def _few_slices(chart: Chart) -> Chart:
    """The largest first, and the smallest as one."""
    values = (value or 0 for value in chart.series[0])
    slices = sorted(zip(chart.labels, values, strict=True), key=lambda each: -each[1])
    if len(slices) > MOST_SLICES:
        rest = slices[MOST_SLICES - 1 :]
        slices[MOST_SLICES - 1 :] = [(f"… (+{len(rest)})", sum(value for _, value in rest))]
    labels, series = [label for label, _ in slices], [value for _, value in slices]
    return replace(chart, labels=labels, series=[[*series]], x_label="")


def _legend(axes: Axes, handles: Sequence[Any], names: list[str]) -> float:
    """Beneath the plot, where it hides nothing. Returns its height."""
    if not any(names):
        return 0
    names = [_wrapped(name, WIDTH - 40, 1) for name in names]
    columns = max(1, min(len(names), int((WIDTH - GAP) // (max(map(_width, names)) + 30))))
    legend = axes.figure.legend(
        handles,
        ["name"] * len(names),  # it would leave out a name that starts with "_"
        loc="outside lower center",
        ncols=columns,
        fontsize=SMALL,
        frameon=False,
        handlelength=1.2,
        handletextpad=0.5,
        columnspacing=1.2,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    return GAP + 1.1 * LINE * math.ceil(len(names) / columns)


def _value_axis(axes: Axes, which: str, chart: Chart) -> None:
    value_axis, label_axis = (axes.yaxis, axes.xaxis)[:: 1 if which == "y" else -1]
    values = [value for series in chart.series for value in series if value is not None]
    whole = all(value.is_integer() for value in map(float, values))
    ticks = MaxNLocator(7 if which == "y" else 3, steps=[1, 2, 2.5, 5, 10], integer=whole)
    value_axis.set_major_locator(ticks)
    value_axis.set_major_formatter(lambda value, _: _number(value, chart.unit, digits=10))
    value_axis.grid(True)
    for axis, text in ((value_axis, chart.y_label), (label_axis, chart.x_label)):
        axis.set_label_text(_wrapped(text, 0.55 * WIDTH, 2, TEXT))


def _leave_room(axes: Axes, width: float, chart: Chart) -> None:
    """For the numbers at the ends of bars that lie on their side."""
    values = [0, *(value for series in chart.series for value in series if value)]
    low, high = min(values), max(values)
    share = min(0.3, (width + 4) / (0.55 * WIDTH))
    room = (high - low or 1) * share / (1 - share * ((low < 0) + (high > 0)))
    axes.set_xlim(low - room * (low < 0), high + room * (high > 0 or low == 0))


def _label_beneath(axes: Axes, places: Sequence[float], labels: list[str]) -> None:
    """As many of the labels as fit side by side."""
    scale = PLOT_WIDTH * 0.9 / (places[-1] - places[0] or 1)
    sample = labels[:: max(1, len(labels) // 20)]
    room = max(_width(line) for text in sample for line in _wrapped(text, 70, 2).split("\n")) + GAP
    shown = [0]
    for n, place in enumerate(places):
        if (place - places[shown[-1]]) * scale >= room:
            shown.append(n)
    axes.set_xticks([places[n] for n in shown], [_wrapped(labels[n], 70, 2) for n in shown])


def _number(value: float, unit: str, digits: int = 4) -> str:
    """Thousands are set apart by a space, which no language reads as a decimal mark."""
    size = abs(value) if abs(value) > 1e-15 else 0
    if size >= 1e15:
        text = f"{size:.4g}"
    elif size >= 1e6:
        power, letter = next(p for p in ((1e12, "T"), (1e9, "B"), (1e6, "M")) if size >= p[0])
        text = f"{size / power:.{digits}g}{letter}"
    elif size >= 1:
        text = f"{size:,.{digits - 2}f}".rstrip("0").rstrip(".").replace(",", "\u202f")
    else:
        text = f"{size:.{digits}g}"
    if has_currency(unit) and text[-2:-1] == ".":
        text += "0"
    return ("−" if value < 0 < size else "") + unit.replace("{}", text, 1)


def _width(text: str, size: float = SMALL) -> float:
    font = FontProperties(size=size)
    return _RULER.get_text_width_height_descent(text, font, False)[0] * 72 / DPI if text else 0


def _wrapped(text: str, width: float, most_lines: int, size: float = SMALL) -> str:
    """Broken at spaces, or within a word that is too wide. What is left over becomes "…"."""
    lines: list[str] = []
    while text and _width(text, size) > width:
        is_last = len(lines) == most_lines - 1
        # A combining mark stays with its letter.
        cuts = [n for n in range(1, len(text)) if unicodedata.category(text[n])[0] != "M"]
        fitting = bisect(cuts, width, key=lambda n: _width(text[:n] + "…" * is_last, size))
        cut = cuts[max(0, fitting - 1)] if cuts else len(text)
        if is_last:
            return "\n".join([*lines, text[:cut].rstrip() + "…"])
        cut = space if (space := text.rfind(" ", 0, cut + 1)) > 0 else cut
        lines.append(text[:cut])
        text = text[cut:].lstrip()
    return "\n".join([*lines, text]).rstrip()
