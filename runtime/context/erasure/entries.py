"""A transcript without one member's words."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

from runtime.address import JOB, PersonId
from runtime.context.erasure.files import (
    FROM_THE_QUOTE,
    own_files,
    own_images,
    readings,
    written_lines,
)
from runtime.context.erasure.wording import BLANK, Wording, words
from runtime.context.notes import TOOL, Note
from runtime.context.parts import MessagePart, parts_of, replied_to, without
from runtime.context.preamble import AFTER_STOP, context_block
from runtime.context.view import Checkpoint, ViewRecord
from runtime.messages import Entry, Kind
from runtime.search.passages import HISTORY_TOOL_NAMES

RESULT_ERASED = "[This result was erased, as it may have held the words of a member who asked so.]"
MOSTLY = 0.5  # of the words of a text, which then counts as the member's

_TYPED = (Kind.USER, Kind.CONTEXT)
_ANSWERS = (Kind.ASSISTANT, Kind.TOOL_RESULT)
_MARKERS = (Kind.RESET, Kind.REWIND)
_SCHEDULED = re.compile(r"Scheduled as (#\d+)")


@dataclass(frozen=True, slots=True)
class Member:
    """Whose words are erased, and what is known to be theirs outside the transcript."""

    person: str
    name: str = ""
    jobs: Set[str] = frozenset()  # as the sources of their deliveries: `job:#3`
    pins: Sequence[str] = ()
    notes: Sequence[Note] = ()
    checkpoints: Sequence[Checkpoint] = ()  # those that they named


class TranscriptErasure:
    """Sorts a whole transcript into the entries that go, and the others as they will be stored.

    The member's turns go whole, with the answers and the tools' results.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        record: ViewRecord,
        member: Member,
        overheard_room: int,
        past: Sequence[Entry] = (),
    ) -> None:
        """`past` is what was imported. Its entries are among the `erased` and the `changed` too."""
        self.member = member
        self.theirs = list(_belonging_to(member, entries))
        forwards = (entry for entry in past if entry.quoted_from == member.person)
        imported = [*_belonging_to(member, past), *forwards]
        # From this id on, a model may have seen the member's words.
        self._since = 0 if imported else _first_trace(member, entries, record)
        summaries = (e for e in entries if e.kind is Kind.SUMMARY and e.id >= self._since)
        self.erased = frozenset(entry.id for entry in (*self.theirs, *imported, *summaries))
        others = [entry for entry in entries if entry.id not in self.erased]

        self.files = own_files(member.person, self.theirs, others)
        # The files that stay, with the lines that a tool may have put the member's words in.
        lines = written_lines(entry for entry in entries if entry.id >= self._since)
        self.shared_files = {path: lines[path] for path in lines.keys() - self.files}
        self._readings = {entry.id for entry in readings(others, self.files)}
        typed_before = ((1, entry.text) for entry in imported if _is_typed(entry))
        self.wording = Wording([*typed_before, *self._their_texts(entries)])
        past = [entry for entry in past if entry.id not in self.erased]
        for entry in past:
            if _is_typed(entry) or not imported:
                self.wording.discount(entry.text)
        kept = [self._without_copies(entry) for entry in others]
        for entry in kept:
            self.wording.discount(entry.text, 0 if _is_typed(entry) else entry.id)
        for name in {entry.speaker for entry in kept if _is_typed(entry)}:
            self.wording.discount(name)  # it is its owner's, whoever typed it
        kept = [self._blanked(entry) for entry in kept]
        self._messages = {words(entry.text) for entry in kept}
        self._said = "\n".join(map(" ".join, self._messages))

        # A copy in a later entry is out of date if its original is gone or reads differently.
        self._outdated = self.erased | {
            old.id for old, new in zip(others, kept, strict=True) if old.text != new.text
        }
        kept = [self._without_quotations(entry) for entry in kept]
        self.kept = list(_overhearing_again(kept, record, self._since, overheard_room))
        self.changed = [new for old, new in zip(others, self.kept, strict=True) if old != new]
        self.changed += [new for old in past if (new := self._blanked(old)) != old]

    def blanked_file(self, path: str, text: str) -> str:
        """Only what a tool wrote is blanked. The rest of the file is someone else's."""
        for line in sorted(self.shared_files[path], key=len, reverse=True):
            if (blanked := self.wording.blanked(line)) != line:
                text = text.replace(line, blanked)
        return text

    def repeats_them(self, text: str) -> bool:
        """Whether a text by an unknown author has the member's wording, or one of their lines."""
        return bool(self.wording.share(text)) or any(
            self.wording.is_their_line(line) and not self._stays(line) for line in text.splitlines()
        )

    def _their_texts(self, entries: Iterable[Entry]) -> Iterator[tuple[int, str]]:
        person = self.member.person
        for entry in entries:
            if (entry.source == person and entry.kind in _TYPED) or entry.id in self._readings:
                yield entry.id, entry.text
            if entry.quoted_from == person:  # maybe of a message that the bot never got
                yield entry.id, replied_to(entry)
                yield entry.id, entry.text.partition(FROM_THE_QUOTE)[2]
        for pin in self.member.pins:
            yield 1, pin
        for checkpoint in self.member.checkpoints:
            yield checkpoint.last_id + 1, checkpoint.name
        for note in self.member.notes:
            if note.own:  # /memory edit leaves no entry
                yield note.entry_id + 1, note.text

    def _without_copies(self, entry: Entry) -> Entry:
        """Without what is the member's in another's message: a forward, or a replied-to file."""
        if entry.kind in _MARKERS and entry.source == self.member.person:
            return replace(entry, text="", source="", speaker="", trace_id="")
        if not _is_typed(entry) or entry.id < self._since:
            return entry
        own, marker, _ = entry.text.partition(FROM_THE_QUOTE)
        if marker and entry.quoted_from in (self.member.person, ""):
            entry = replace(entry, text=own.rstrip() or BLANK, images=own_images(entry))
        lines = (
            f"> {BLANK}"
            if line.startswith(">") and self.wording.is_their_line(line, entry.id)
            else line
            for line in entry.text.split("\n")
        )
        return replace(entry, text="\n".join(lines))

    def _blanked(self, entry: Entry) -> Entry:
        """What a model, a tool, a job or a hook wrote, without the member's wording."""
        if _is_typed(entry) or entry.id < self._since:
            return entry
        lists_notes = entry.tool_name == TOOL and entry.is_error
        if entry.tool_name in HISTORY_TOOL_NAMES or lists_notes or entry.id in self._readings:
            return replace(entry, text=RESULT_ERASED, images=())
        calls = (
            replace(call, arguments=self.wording.blanked_json(call.arguments))
            for call in entry.tool_calls
        )
        text = self.wording.blanked(entry.text)
        return replace(entry, text=text, tool_calls=tuple(calls), reasoning=None)

    def _without_quotations(self, entry: Entry) -> Entry:
        if self._outdated.intersection(entry.recalled_ids) or self.wording.share(entry.recalled):
            entry = without(entry, {MessagePart.RECALLED})
        if entry.id >= self._since and self._quotes_them(entry):
            entry = without(replace(entry, quoted="", quoted_from=""), {MessagePart.QUOTED})
        return entry

    def _quotes_them(self, entry: Entry) -> bool:
        """A quotation by an unknown author, or by the bot, stays only if its original does."""
        if entry.quoted_from == self.member.person:
            return True
        quotation = replied_to(entry)
        if entry.quoted_from:  # who may have forwarded it
            return self.wording.share(quotation) >= MOSTLY
        return not self._stays(quotation)

    def _stays(self, text: str) -> bool:
        """Most quotations are of a whole message, which spares a search through all of them."""
        return (found := words(text)) in self._messages or " ".join(found) in self._said


def _belonging_to(member: Member, entries: Iterable[Entry]) -> Iterator[Entry]:
    in_their_turn, sources = False, {member.person, *member.jobs}
    for entry in entries:
        if entry.kind is Kind.USER:
            in_their_turn = entry.source == member.person
        if entry.kind in _TYPED:
            if entry.source in sources:
                yield entry
        elif entry.kind in _ANSWERS and in_their_turn:
            if entry.tool_name == "schedule" and (made := _SCHEDULED.match(entry.text)):
                sources.add(f"{JOB}:{made[1]}")  # the job itself may be long gone
            yield entry


def _first_trace(member: Member, entries: Sequence[Entry], record: ViewRecord) -> int:
    if record.expired_through or member.pins:  # neither tells when the member's words came
        return 0
    traces = (e.id for e in entries if member.person in (e.source, e.quoted_from))
    first = next(traces, entries[-1].id + 1 if entries else 0)
    notes = (note.entry_id + 1 for note in member.notes)
    return min([first, *notes, *(each.last_id + 1 for each in member.checkpoints)])


def _is_typed(entry: Entry) -> bool:
    return entry.kind in _TYPED and PersonId.parse(entry.source).platform != JOB


def _overhearing_again(
    entries: Iterable[Entry], record: ViewRecord, since: int, room: int
) -> Iterator[Entry]:
    """Give each turn the talk before it, including the talk that an erased turn had quoted.

    Talk that only a hidden turn has quoted is still due to the next turn in view.
    """
    since_any_turn: list[Entry] = []
    since_shown_turn: list[Entry] = []
    for entry in entries:
        if entry.kind is Kind.CONTEXT:
            since_any_turn.append(entry)
            if not record.hides(entry.id):
                since_shown_turn.append(entry)
        elif entry.kind is Kind.RESET and not record.is_rewound(entry.id):
            since_any_turn, since_shown_turn = [], []
        elif entry.kind is Kind.USER:
            talk, since_any_turn = since_any_turn, []
            if not record.hides(entry.id):
                talk, since_shown_turn = since_shown_turn, []
            if entry.id >= since and (talk or MessagePart.OVERHEARD in parts_of(entry)):
                entry = _with_overheard(entry, context_block(talk, room))
        yield entry


def _with_overheard(entry: Entry, block: str) -> Entry:
    rest = without(entry, {MessagePart.OVERHEARD}).preamble
    first = AFTER_STOP if rest.startswith(AFTER_STOP) else ""
    return replace(entry, preamble=first + block + rest.removeprefix(first))
