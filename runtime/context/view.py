"""The view: the part of a transcript that the model gets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runtime.context.notes import Note, listing
from runtime.context.parts import MessagePart, without, without_images
from runtime.messages import Entry, Kind

BREADCRUMB = Entry(
    Kind.BREADCRUMB,
    "[Earlier turns of this conversation were left out to fit the context limits. "
    "They can be searched with search_history.]",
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


def end_of(turn: Turn) -> int:
    """The turn's highest entry id. A result that `repair` made up has no id."""
    return max(entry.id for entry in turn)


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def pins_entry(pins: Sequence[str]) -> Entry | None:
    text = "\n\n".join(map(quote, pins))
    return Entry(Kind.PINS, text, preamble="[Pinned by the chat's members:]\n") if pins else None


def notes_entry(notes: Sequence[str | Note]) -> Entry | None:
    if not notes:
        return None
    text = listing([Note(note) if isinstance(note, str) else note for note in notes])
    return Entry(Kind.NOTES, text, preamble="Your long-term notes, by number.\n")


def without_bound_reasoning(entry: Entry) -> Entry:
    return replace(entry, reasoning=None) if entry.reasoning and entry.reasoning.bound else entry


Span = tuple[int, int]  # the first and the last of a run of entry ids


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans in order, with neighbours joined and empty spans left out."""
    joined: list[Span] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        elif first <= last:
            joined.append((first, last))
    return tuple(joined)


@dataclass(frozen=True, slots=True)
class ViewRecord:
    """The stored state that rebuilds a view from the transcript. The numbers are entry ids."""

    epoch: int = 0  # raised when the view is replaced, which discards a summary under way
    reset_at: int = 0
    expired_through: int = 0  # retention has deleted the entries up to here
    summary_id: int = 0
    hook_id: int = 0
    summarised_through: int = 0
    trimmed_through: int = 0
    trimming_turn: int = 0  # the turn that last moved `trimmed_through`
    trimmed_before: int = 0  # `trimmed_through` before that turn, so that /undo can restore it
    reasoning_after: int = 0  # signed reasoning up to here was bound to another prefix
    images_after: int = 0  # images up to here have left the view
    shown: Mapping[int, str] = field(default_factory=dict)  # shortened tool results
    left_out: frozenset[int] = frozenset()  # turns that were too large, capped or set aside
    rewound: tuple[Span, ...] = ()  # in order; neither shown, summarised nor found
    pins: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    notes_shown: tuple[str, ...] = ()  # the notes in the prompt, updated when the prefix changes
    refused: tuple[Span, ...] = ()  # by a provider: neither shown, summarised nor recalled
    # By entry id, the parts that a provider refused.
    withheld: Mapping[int, frozenset[MessagePart]] = field(default_factory=dict)
    note_details: tuple[Note, ...] = ()  # for the texts in `notes` and `notes_shown`
    # For /forget me, the ids of who wrote each pin in a group, and a checkpoint's own name.
    authors: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def own_notes(self) -> tuple[Note, ...]:
        """`notes`, each with its date and source."""
        return self.detailed(self.notes)

    def detailed(self, texts: Iterable[str]) -> tuple[Note, ...]:
        details = {note.text: note for note in self.note_details}
        return tuple(details.get(text) or Note(text) for text in texts)

    def with_notes(self, notes: Iterable[str | Note]) -> "ViewRecord":
        """The record with these notes, and the same prompt. A bare text keeps its details."""
        new = [self.detailed([note])[0] if isinstance(note, str) else note for note in notes]
        details = {note.text: note for note in (*self.detailed(self.notes_shown), *new)}
        texts = tuple(note.text for note in new)
        return replace(self, notes=texts, note_details=tuple(details.values()))

    def showing_notes(self) -> "ViewRecord":
        """The record with all its notes in the prompt, and nothing left of earlier ones."""
        return replace(self, notes_shown=self.notes).with_notes(self.notes)

    @property
    def starts_after(self) -> int:
        return max(self.summarised_through, self.trimmed_through)

    def is_rewound(self, entry_id: int) -> bool:
        return any(first <= entry_id <= last for first, last in self.rewound)

    def is_refused(self, entry_id: int) -> bool:
        return any(first <= entry_id <= last for first, last in self.refused)

    def withholding(self, entry: Entry) -> Entry:
        return without(entry, self.withheld[entry.id]) if entry.id in self.withheld else entry

    def live_spans(self, last_id: int) -> list[Span]:
        """The ids from the view's start on that are not rewound."""
        spans, first = [], self.starts_after + 1
        for start, end in [*self.rewound, (last_id + 1, last_id + 1)]:
            if start > first:
                spans.append((first, start - 1))
            first = max(first, end + 1)
        return spans

    def needs_up_to(self, entry_id: int) -> bool:
        """Whether the view needs any entry whose id is at most `entry_id`."""
        named = self.summary_id, self.hook_id
        return self.starts_after < entry_id or any(0 < number <= entry_id for number in named)

    def hides(self, entry_id: int) -> bool:
        return entry_id in self.left_out or self.is_rewound(entry_id) or self.is_refused(entry_id)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A view record, and where the transcript ended when it was taken."""

    name: str
    at: float
    last_id: int
    record: ViewRecord
    cause: str = "command"  # or the action that followed: "compaction", "new" or "rewind"


@dataclass(frozen=True, slots=True)
class View:
    """What the model sees of a chat: the summary, a hook's output and the kept entries.

    A view is immutable. The rules in this package take one view and return the next.
    """

    record: ViewRecord = field(default_factory=ViewRecord)
    summary: Entry | None = None
    entries: tuple[Entry, ...] = ()
    hook: Entry | None = None
    linked_notes: tuple[Note, ...] = ()  # of other chats, so never in this one's record

    @classmethod
    def restore(cls, record: ViewRecord, stored: Iterable[Entry]) -> "View":
        """Rebuild a view from its summary, its hook output, and the messages after its start."""
        named: dict[Kind, Entry] = {}
        entries = []
        for entry in map(record.withholding, stored):
            if entry.id in record.shown:
                entry = replace(entry, shown=record.shown[entry.id])
            if entry.id <= record.reasoning_after:
                entry = without_bound_reasoning(entry)
            if entry.id <= record.images_after:
                entry = without_images(entry)
            if entry.kind in (Kind.SUMMARY, Kind.HOOK):
                named[entry.kind] = entry
            elif not record.hides(entry.id):
                entries.append(entry)
        return cls(record, named.get(Kind.SUMMARY), tuple(entries), named.get(Kind.HOOK))

    @property
    def has_gap(self) -> bool:
        """Whether turns were dropped that the summary does not cover."""
        return self.record.trimmed_through > self.record.summarised_through

    @property
    def notes(self) -> tuple[Note, ...]:
        """All notes in the order of their numbers, those that the prompt lacks too."""
        return self.linked_notes + self.record.own_notes

    @property
    def standing(self) -> tuple[Entry, ...]:
        """The entries that no trim removes: notes, summary, pins and hook output."""
        parts = (
            notes_entry(self.linked_notes + self.record.detailed(self.record.notes_shown)),
            self.summary,
            pins_entry(self.record.pins),
            self.hook,
        )
        return tuple(part for part in parts if part)

    @property
    def preface(self) -> tuple[Entry, ...]:
        return (*self.standing, BREADCRUMB) if self.has_gap else self.standing

    @property
    def messages(self) -> tuple[Entry, ...]:
        return self.preface + self.entries

    def showing(self, entries: Sequence[Entry]) -> "View":
        """The view with these entries. Use `edited` if a change precedes an assistant message."""
        shown = {entry.id: entry.shown for entry in entries if entry.shown is not None}
        return replace(self, record=replace(self.record, shown=shown), entries=tuple(entries))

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
        """The view with this summary in place of the entries up to `through`."""
        record = replace(self.record, summary_id=summary.id, summarised_through=through)
        kept = [entry for entry in self.entries if entry.id > through]
        return replace(self, summary=summary).edited(kept, record)

    def with_hook(self, hook: Entry | None) -> "View":
        record = replace(self.record, hook_id=hook.id if hook else 0)
        return replace(self, hook=hook).edited(self.entries, record)

    def with_pins(self, pins: Iterable[str], *, authors: Sequence[str] = ()) -> "View":
        """`authors` wrote the pins that are new."""
        pins, record = tuple(pins), self.record
        known = {pin: record.authors.get(pin) if pin in record.pins else authors for pin in pins}
        by_pin = {pin: list(people) for pin, people in known.items() if people}
        return self.edited(self.entries, replace(record, pins=pins, authors=by_pin))

    def with_notes(self, notes: Iterable[str | Note]) -> "View":
        """Store the notes without showing them, so that the request and its cache stay the same."""
        return replace(self, record=self.record.with_notes(notes))

    def showing_notes(self) -> "View":
        if self.record.notes == self.record.notes_shown:
            return self
        return self.edited(self.entries, self.record.showing_notes())

    def leaving_out(self, turn: Turn) -> "View":
        """The view without this turn, which stays in the transcript."""
        ids = self.record.left_out | {entry.id for entry in turn}
        kept = tuple(entry for entry in self.entries if entry.id not in ids)
        return replace(self, record=replace(self.record, left_out=ids), entries=kept)

    def refusing(self, spans: Iterable[Span]) -> "View":
        record = replace(self.record, refused=merged([*self.record.refused, *spans]))
        return replace(self, record=record)

    def ends_before(self, entry: Entry) -> int:
        """The last id before this entry that is in view, or that the view starts after."""
        return max([self.record.starts_after, *(e.id for e in self.entries if e.id < entry.id)])
