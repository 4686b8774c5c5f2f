"""The view: the part of a transcript that the model gets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runtime.messages import Entry, Kind

BREADCRUMB = Entry(
    Kind.BREADCRUMB,
    "[Earlier turns of this conversation were left out to fit the context limits. "
    "If you need something from them, say so rather than guess.]",
)

Turn = tuple[Entry, ...]


def split_turns(entries: Iterable[Entry]) -> list[Turn]:
    """A turn is a real user message and everything up to the next one."""
    turns: list[list[Entry]] = []
    for entry in entries:
        if entry.kind is Kind.USER or not turns:
            turns.append([])
        turns[-1].append(entry)
    return [tuple(turn) for turn in turns]


def join_turns(turns: Iterable[Turn]) -> tuple[Entry, ...]:
    return tuple(entry for turn in turns for entry in turn)


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def without_bound_reasoning(entry: Entry) -> Entry:
    return replace(entry, reasoning=None) if entry.reasoning and entry.reasoning.bound else entry


@dataclass(frozen=True, slots=True)
class ViewRecord:
    """With the transcript, all it takes to rebuild a view. The numbers are entry ids."""

    epoch: int = 0  # raised by /new; a summary begun in another epoch is void
    reset_at: int = 0
    summary_id: int = 0
    summarised_through: int = 0
    trimmed_through: int = 0
    reasoning_after: int = 0  # signed reasoning up to here was bound to another prefix
    shown: Mapping[int, str] = field(default_factory=dict)  # shortened tool results
    left_out: frozenset[int] = frozenset()  # turns too large for the model

    @property
    def starts_after(self) -> int:
        return max(self.summarised_through, self.trimmed_through)


@dataclass(frozen=True, slots=True)
class View:
    record: ViewRecord = field(default_factory=ViewRecord)
    summary: Entry | None = None
    entries: tuple[Entry, ...] = ()

    @classmethod
    def restore(cls, record: ViewRecord, summary: Entry | None, stored: Iterable[Entry]) -> "View":
        """Rebuild the view from the transcript's messages after `record.starts_after`."""
        entries = []
        for entry in stored:
            if entry.id in record.shown:
                entry = replace(entry, shown=record.shown[entry.id])
            if entry.id <= record.reasoning_after:
                entry = without_bound_reasoning(entry)
            if entry.id not in record.left_out:
                entries.append(entry)
        return cls(record, summary, tuple(entries))

    @property
    def has_gap(self) -> bool:
        """Whether turns were dropped that the summary does not cover."""
        return self.record.trimmed_through > self.record.summarised_through

    @property
    def preface(self) -> tuple[Entry, ...]:
        return (*([self.summary] if self.summary else []), *([BREADCRUMB] if self.has_gap else []))

    @property
    def messages(self) -> tuple[Entry, ...]:
        return self.preface + self.entries

    def showing(self, entries: Sequence[Entry]) -> "View":
        """The view with these entries, where no change precedes an assistant message."""
        shown = {entry.id: entry.shown for entry in entries if entry.shown is not None}
        return View(replace(self.record, shown=shown), self.summary, tuple(entries))

    def edited(self, entries: Sequence[Entry], record: ViewRecord | None = None) -> "View":
        """The view with a changed prefix, which voids the reasoning signed over the old one."""
        record = record or self.record
        record = replace(
            record,
            reasoning_after=max([record.reasoning_after, *(entry.id for entry in entries)]),
            left_out=frozenset(n for n in record.left_out if n > record.summarised_through),
        )
        return replace(self, record=record).showing([*map(without_bound_reasoning, entries)])

    def summarised(self, summary: Entry, through: int) -> "View":
        """Start at the later of the summary's last entry and the trim point."""
        record = replace(self.record, summary_id=summary.id, summarised_through=through)
        kept = [entry for entry in self.entries if entry.id > through]
        return replace(self, summary=summary).edited(kept, record)

    def leaving_out(self, turn: Turn) -> "View":
        """Without its newest turn, which stays in the transcript alone."""
        ids = self.record.left_out | {entry.id for entry in turn}
        kept = tuple(entry for entry in self.entries if entry.id not in ids)
        return View(replace(self.record, left_out=ids), self.summary, kept)

    def reset(self, at: int) -> "View":
        return View(ViewRecord(self.record.epoch + 1, reset_at=at, summarised_through=at))
