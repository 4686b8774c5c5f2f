"""What is to be drawn."""

from dataclasses import dataclass
from typing import Literal

ChartKind = Literal["line", "bar", "pie"]

MOST_NAMED_BARS = 60  # more have no room for a name each
MOST_BARS = 400  # more would be thinner than two pixels
MOST_SLICES = 9


class BadRows(ValueError):
    """The text tells the model what to change."""


@dataclass(frozen=True, slots=True)
class Chart:
    """One series of values for each name, and one value in a series for each label."""

    kind: ChartKind
    labels: list[str]
    series: list[list[float | None]]  # None is a gap
    names: list[str]
    positions: list[float] | None = None  # of labels that are dates or numbers, ascending
    unit: str = "{}"  # around a number, as in "${}"
    title: str = ""
    x_label: str = ""  # of the labels' axis, even where bars lie on their side
    y_label: str = ""
