"""A view's record, and the checkpoints, once a member's entries are gone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from runtime.context.compaction import Thresholds
from runtime.context.erasure.entries import MOSTLY, TranscriptErasure
from runtime.context.erasure.wording import words
from runtime.context.limits import Limits
from runtime.context.notes import Note, has
from runtime.context.summary import remembered
from runtime.context.view import Checkpoint, View, ViewRecord
from runtime.messages import Kind

_IN_TURNS = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT)


class RecordErasure:
    """Rewrites the records of one chat to match a `TranscriptErasure`."""

    def __init__(self, transcript: TranscriptErasure, records: Iterable[ViewRecord]) -> None:
        self._transcript = transcript
        self._changed = transcript.erased | {entry.id for entry in transcript.changed}
        self._last_id = transcript.kept[-1].id if transcript.kept else 0
        self._asked_for = remembered(transcript.theirs)
        # How far each surviving summary reaches, by its id.
        self._summaries = {
            record.summary_id: record.summarised_through
            for record in records
            if record.summary_id and record.summary_id not in transcript.erased
        }

    def live(self, record: ViewRecord, limits: Limits) -> ViewRecord:
        """The chat's own record. The turns of an erased summary return to the view if they fit."""
        after = replace(self._cleaned(record), epoch=record.epoch + 1)
        if after.summary_id == record.summary_id:
            return after
        turns = [
            entry
            for entry in self._transcript.kept
            if entry.kind in _IN_TURNS
            and entry.id > after.summarised_through
            and not after.hides(entry.id)
        ]
        if Thresholds.of(View(after), limits).reached_by(turns):
            return after
        return replace(after, trimmed_through=0, trimming_turn=0)

    def checkpoint(self, checkpoint: Checkpoint) -> Checkpoint:
        named_by_them = checkpoint in self._transcript.member.checkpoints
        name = f"checkpoint-{checkpoint.last_id}" if named_by_them else checkpoint.name
        return replace(checkpoint, name=name, record=self._cleaned(checkpoint.record))

    def _cleaned(self, record: ViewRecord) -> ViewRecord:
        erased, authors = self._transcript.erased, record.authors
        theirs = {
            text for text, people in authors.items() if self._transcript.member.person in people
        }
        theirs |= {pin for pin in record.pins if self._may_be_theirs(pin, authors.get(pin, ()))}
        notes = (self._blanked(note) for note in record.own_notes if not self._is_their_note(note))
        record = replace(
            record.with_notes(notes).showing_notes(),
            shown={n: text for n, text in record.shown.items() if n not in self._changed},
            left_out=record.left_out - erased,
            withheld={n: parts for n, parts in record.withheld.items() if n not in erased},
            pins=tuple(pin for pin in record.pins if pin not in theirs),
            authors={text: people for text, people in authors.items() if text not in theirs},
            reasoning_after=self._last_id,  # it may be signed over pins or notes that are gone
        )
        return self._without_summary(record) if record.summary_id in erased else record

    def _blanked(self, note: Note) -> Note:
        """Another member's note. Their own sentence reads better than a note with holes in it."""
        if note.own or (text := self._transcript.wording.blanked(note.text)) == note.text:
            return note
        if note.words:
            return replace(note, text=f"{note.name}: {note.words}", words="", read="", own=True)
        return replace(note, text=text)

    def _without_summary(self, record: ViewRecord) -> ViewRecord:
        """Fall back on an earlier summary. The turns between the two count as trimmed."""
        start = max(record.reset_at, record.expired_through)
        earlier = [n for n in self._summaries if start < n < record.summary_id]
        summary_id = max((n for n in earlier if not record.is_rewound(n)), default=0)
        return replace(
            record,
            summary_id=summary_id,
            summarised_through=self._summaries.get(summary_id, start),
            trimmed_through=record.starts_after,
            trimmed_before=max(record.trimmed_before, record.summarised_through),
        )

    def _may_be_theirs(self, pin: str, authors: Sequence[str]) -> bool:
        """Where an author is the bot or is not known, the wording decides."""
        return not (authors and all(authors)) and self._transcript.repeats_them(pin)

    def _is_their_note(self, note: Note) -> bool:
        """Without a source, it is theirs if they asked for it, or it has their name or words.

        One that another member had saved is theirs if it only passes on what they said.
        """
        member, wording = self._transcript.member, self._transcript.wording
        if note.person:
            passed_on = not note.followed and wording.share(note.text) >= MOSTLY
            return note.person == member.person or passed_on
        names_them = not set(words(member.name)[:1]).isdisjoint(words(note.text))
        return (
            has(self._asked_for, note.text)
            or (names_them and bool(self._transcript.theirs))
            or wording.share(note.text) >= MOSTLY
        )
