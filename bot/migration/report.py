"""What a move did, or would do, in words."""

from collections.abc import Iterator
from enum import Enum

from bot.migration.old_bot import OldBot


class Outcome(Enum):
    """Each value is a heading of the report, and then the one for a dry run."""

    NEW = "Carried over", "Would be carried over"
    REPLACED = "Replaced", "Would be replaced"
    SAME = ("Already here",) * 2
    KEPT = ("Not carried over, since Longthread has its own (--overwrite replaces it)",) * 2


class Report:
    def __init__(self) -> None:
        self._lines: dict[Outcome, list[str]] = {outcome: [] for outcome in Outcome}

    def add(self, outcome: Outcome, what: str) -> None:
        self._lines[outcome].append(what)

    @property
    def has_changes(self) -> bool:
        return bool(self._lines[Outcome.NEW] or self._lines[Outcome.REPLACED])

    def lines(self, old: OldBot, *, dry_run: bool) -> Iterator[str]:
        sections = {outcome.value[dry_run]: lines for outcome, lines in self._lines.items()}
        sections["Not carried over"] = [f"{what}: {why.rstrip('.')}." for what, why in old.left]
        sections["To check"] = old.advice if self.has_changes else []
        for heading, lines in sections.items():
            if lines:
                yield from (f"{heading}:", *(f"  {old.masked(line)}" for line in lines), "")
