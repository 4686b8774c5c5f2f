"""The table."""

import os
import platform
import re
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from benchmarks.bench.peers import DEFAULT, FLOOR, HERE, LONGTHREAD, NANOBOT_VERSION, TUNED

Cell = float | str | Exception
NANOBOT = DEFAULT, TUNED
_COLUMNS = LONGTHREAD, DEFAULT, TUNED, FLOOR


@dataclass(frozen=True, slots=True)
class Row:
    """Less is better in every row."""

    label: str
    unit: str = ""
    target: float | None = None  # the most for the ratio; without `against`, for the figure
    against: "Row | tuple[str, ...]" = ()  # another row of Longthread's, or the best of these peers
    short: str = ""  # what another row's ratio calls this one
    cells: dict[str, Cell] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return isinstance(self.cells.get(LONGTHREAD), Exception)

    def baseline(self) -> tuple[float, str] | None:
        if isinstance(self.against, Row):
            options = [(self.against.cells.get(LONGTHREAD), self.against.short)]
        else:
            options = [(self.cells.get(name), name) for name in self.against]
        return min(((c, n) for c, n in options if isinstance(c, int | float) and c), default=None)

    def judged(self) -> tuple[str, str, str]:
        """The ratio, the target and the verdict."""
        ours, ratio, base = self.cells.get(LONGTHREAD), "", self.baseline()
        figure = ours if isinstance(ours, int | float) else None
        if self.against and figure is not None:
            figure = figure / base[0] if base else None
            ratio = f"{figure:.3f}× {base[1]}" if base else ""
        if self.target is None:
            return ratio, "", "**missed**" if self.failed else ""
        target = f"≤ {self.target:g}{'×' if self.against else f' {self.unit}'}".strip()
        if figure is None:
            return ratio, target, "**missed**" if self.failed else "not compared"
        return ratio, target, "met" if figure <= self.target else "**missed**"


def shown(cell: Cell, unit: str) -> str:
    if not isinstance(cell, int | float):
        return str(cell)
    digits = 0 if isinstance(cell, int) or cell >= 100 else 1 if cell >= 10 else 2
    return f"{cell:,.{digits}f} {unit}".strip()


def table(rows: Sequence[Row]) -> Iterator[str]:
    columns = [name for name in _COLUMNS if any(name in row.cells for row in rows)]
    lines = [["Work", *columns, "Ratio", "Target", "Verdict"], ["---"] * (len(columns) + 4)]
    for row in rows:
        cells = (shown(row.cells.get(name, ""), row.unit) for name in columns)
        lines.append([row.label, *cells, *row.judged()])
    return (f"| {' | '.join(line)} |" for line in lines)


def circumstances(folder: Path, load: float, seconds: float) -> str:
    def output(*command: object) -> str:
        try:
            done = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=HERE)
        except OSError:
            return "unknown"
        return done.stdout.strip().rpartition("\n")[2] or "unknown"

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("aiohttp", "python-telegram-bot", "discord.py")
    )
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, Linux {platform.release()}, "
        f"data on {output('df', '--output=fstype', folder)}. "
        f"Longthread {output('git', 'describe', '--always', '--dirty')}, "
        f"nanobot {NANOBOT_VERSION}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}, {libraries}. "
        f"The load average was {load:.1f} at the start, and the run took {seconds:.0f} s."
    )
