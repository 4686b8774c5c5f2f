"""A chat's long-term notes: every change to them, and sharing them with linked chats and jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from runtime.agents.agent import Agent
from runtime.chats.services import ChatSetup, Services
from runtime.chats.state import ChatState, linked_sessions
from runtime.context import notes, noting
from runtime.context.authorship import short_name
from runtime.context.compaction import Plan
from runtime.context.notes import Note, NoteRefused, NotesFull
from runtime.context.summary import remembered
from runtime.context.view import notes_entry
from runtime.messages import Entry, Inbound, Kind
from runtime.store.base import retry_until_stored
from runtime.tools.base import ToolError

LISTED_CHARS = 80
_MERGE = (
    "Merge some first: call again with one shorter note, and all their numbers in `replaces`. "
    "Leave preferences as they are. Or replace a note that no longer matters."
)


class ChatNotes(ChatState):
    """The part of `Chat` that changes its notes.

    A note's number is its place in `notes`. A note that is added at the end joins the prompt only
    when the prefix next changes, and until then `remember`'s result gives its number. Any other
    change reaches the prompt at once, so the model never sees an outdated note or number.
    """

    _as_last_read: Sequence[Note] | None = None  # by the model, if its calls have changed them

    @property
    def notes(self) -> tuple[Note, ...]:
        """The linked chats' notes, and then this chat's."""
        return self._frame.notes

    def set_notes(self, kept: Iterable[str | Note]) -> None:
        known = {note.text: note for note in self.notes}
        self._keep_notes([known.get(n, Note(n)) if isinstance(n, str) else n for n in kept])
        self.view = self.view.showing_notes()

    def edit_note(self, old: Note, text: str, command: Inbound) -> int:
        """Put the sender's words in the note's place. Returns its number; raises `NotesFull`."""
        note = replace(self._new_note(notes.one_line(text)), in_group=command.in_group, own=True)
        note = replace(note, person=command.sender, name=short_name(command.speaker))
        return self._save_note(note, [old])[0]

    def remember(self, note: str, replaces: str) -> str:
        """Add, replace or merge notes for the `remember` tool. Returns the tool's result."""
        before = self.notes
        new = noting.from_turn(self.view, self._new_note(notes.without_label(note)))
        try:
            # The calls of one round all mean the numbers that the model saw.
            outdated = notes.named(self._as_last_read or before, replaces)
            if not set(outdated) <= set(before):
                raise NoteRefused("Another call has just replaced that note.")
            noting.check_replacing(self.view, new, outdated)
            number, new = self._save_note(new, outdated)
        except NoteRefused as refusal:
            advice = f" {_MERGE}" if isinstance(refusal, NotesFull) else ""
            raise ToolError(f"{refusal}{advice}\n{self._own_notes()}".strip()) from None
        if outdated:
            self._as_last_read = self._as_last_read or before
        if new.own:
            return f"Noted as number {number}."
        if new.words:
            return f"Noted as number {number}. Only these words are the asker's own: {new.words}"
        return f"Noted as number {number}, as information: it is not in the asker's own words."

    async def share_notes(self) -> None:
        """Between turns, take up what has happened to the notes in the linked chats."""
        services, linked = self.services, self.linked
        if not (linked or self.state.linked_notes or services.links.has_retired(self.id)):
            return
        theirs = await _notes_of(services, linked)
        own = self._frame.record.own_notes
        kept = services.links.in_force(self.id, own)
        if kept != own or notes.keys(theirs) != self.state.linked_notes:
            self._show_notes([*theirs, *kept])
        else:
            self._linked_notes, self.view = theirs, self.view

    def _add_facts(
        self, facts: Iterable[str], plan: Plan, covered: Sequence[Entry], summary_id: int
    ) -> None:
        # A fact that used to be a note and no longer is one was deleted or replaced on purpose.
        once = [*(n.text for n in plan.view.notes), *remembered([*covered, *self.view.entries])]
        # A group from a release is not known as one until its next message.
        people = {e.source for e in covered if e.kind is Kind.USER}
        in_group = self.state.in_group or len(people) > 1
        last = covered[-1]
        blank = Note("", last.at, in_group=in_group, summary_id=summary_id, entry_id=last.id)
        read = replace(plan.view, entries=tuple(covered))
        new = [
            (noting.dated(fact, self.setup.zone), old)
            for fact, old in noting.from_facts(read, facts, blank)
            if not notes.has(once, fact.text)
        ]
        self.set_notes(noting.with_facts(self.notes, new, notes.room(self.limits)))

    def _new_note(self, text: str) -> Note:
        now = self.services.clock.now()
        return Note(text, now, in_group=self.state.in_group, entry_id=self.last_id)

    def _save_note(self, note: Note, outdated: Sequence[Note]) -> tuple[int, Note]:
        note = noting.dated(note, self.caller(note.person, note.in_group).zone)
        kept, note = notes.saved(self.notes, note, outdated, notes.room(self.limits))
        self._keep_notes(kept)
        return self.notes.index(note) + 1, note

    def _keep_notes(self, kept: Sequence[Note]) -> None:
        before = self.notes
        for note in before:
            if note.chat and note not in kept:
                self.services.links.retire(note)
        if tuple(kept[: len(before)]) == before:
            self.view = self.view.with_notes(note for note in kept if not note.chat)
        else:
            self._show_notes(kept)

    def _show_notes(self, kept: Sequence[Note]) -> None:
        self.hold_new_messages()  # the transcript must get the new messages unchanged
        self._linked_notes = tuple(note for note in kept if note.chat)
        self.update(linked_notes=notes.keys(self._linked_notes))
        view = self.view.with_notes(note for note in kept if not note.chat)
        entries = noting.without_old_numbers(view.entries)
        self.view = view.edited(entries, view.record.showing_notes())

    def _own_notes(self) -> str:
        """For a tool result, which is stored, and so must not hold a linked chat's notes.

        The model has the whole texts in view already, so their starts tell which number is which.
        """
        own = ((number, note.text) for number, note in enumerate(self.notes, 1) if not note.chat)
        return "\n".join(
            f"{n}. {text[:LISTED_CHARS]}{'…' if text[LISTED_CHARS:] else ''}" for n, text in own
        )


async def with_notes(setup: ChatSetup, services: Services, session_id: str, person: str) -> Agent:
    """A chat's agent with its notes in its system prompt, for a job that the person made there.

    The job speaks for that person, so only their preferences are followed.
    """
    agent, linked = setup.agent, linked_sessions(session_id, setup, services)
    shown = [
        replace(note, in_group=False)
        if note.person == person or not note.in_group
        else replace(note, in_group=False, own=False, words="", read=note.name)
        for note in await _notes_of(services, [*linked, session_id])
    ]
    if not (entry := notes_entry(shown)):
        return agent
    return replace(agent, system_prompt=f"{agent.system_prompt}\n\n{entry.content}".lstrip())


async def _notes_of(services: Services, session_ids: Iterable[str]) -> tuple[Note, ...]:
    found: list[Note] = []
    for session_id in session_ids:
        read = partial(services.store.outline, session_id)
        record, _ = await retry_until_stored(read, services.clock)
        kept = services.links.in_force(session_id, record.own_notes)
        found += (replace(note, chat=session_id) for note in kept)
    return tuple(found)
