"""How the `remember` tool, a compaction and /summary undo each change the list of notes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import cache

from runtime.context import notes
from runtime.context.authorship import Sources, reads_outside_text, short_name, speakers, subjects
from runtime.context.facts import read_fact
from runtime.context.notes import NOTE_CHARS, TOOL, Note, NoteRefused, NotesFull
from runtime.context.view import View, split_turns
from runtime.messages import Entry, Kind


def dated(note: Note, zone: tzinfo) -> Note:
    return replace(note, day=datetime.fromtimestamp(note.at, zone).date().isoformat())


def from_turn(view: View, note: Note) -> Note:
    """The note that the view's newest turn is saving, with its source."""
    turns = split_turns(view.entries)
    if not turns:
        return note
    asked, *work = turn = turns[-1]
    note = replace(note, person=asked.source, name=short_name(asked.speaker))
    sources = Sources(view, note.person, cache(subjects), in_group=note.in_group)
    note = sources.judge_asked(note, turn)
    read = [entry.tool_name for entry in work if entry.tool_name not in ("", TOOL)]
    return note if note.own or not read else replace(note, read=short_name(read[-1]))


def check_replacing(view: View, new: Note, outdated: Sequence[Note]) -> None:
    """Raise `NoteRefused` if someone's own words would give way to outside text."""
    if not any(note.followed for note in outdated):
        return
    restated = new.followed and not any(new.followed in note.followed for note in view.notes)
    if not restated and any(map(reads_outside_text, split_turns(view.entries)[-1:])):
        raise NoteRefused(
            "That note is a person's own words, which nothing that you have read can replace. "
            "Add a new note, or ask them to restate it."
        )


def from_facts(read: View, facts: Iterable[str], blank: Note) -> list[tuple[Note, Note | None]]:
    """A summary's facts as notes like `blank`, each with the note that it claims to replace.

    `read` is what the summarising model was given.
    """
    if not (claims := [read_fact(fact) for fact in facts]):
        return []
    shared = cache(subjects)  # or a group's view would be stemmed once for each member
    people = [
        (person, name, Sources(read, person, shared, in_group=blank.in_group))
        for person, name in speakers(read.entries).items()
    ]
    found: dict[Note | str, tuple[Note, Note | None]] = {}  # of two for one note, the later wins
    for number, text in claims:
        fact = replace(blank, text=text)
        judged = (s.judge_fact(replace(fact, person=who, name=name)) for who, name, s in people)
        _, fact = max([(0, fact), *judged], key=lambda pair: pair[0])
        old = read.notes[number - 1] if 0 < number <= len(read.notes) else None
        if 0 < len(text) <= NOTE_CHARS:
            found[old or text] = fact, old
    return list(found.values())


def with_facts(
    kept: Sequence[Note], facts: Iterable[tuple[Note, Note | None]], tokens: int
) -> tuple[Note, ...]:
    """The notes with each fact that fits.

    A fact stands beside the note that it may not replace: a linked chat's, or a person's own words
    unless it is that person's too.
    """
    for fact, old in facts:
        if notes.has((note.text for note in kept), fact.text):
            continue
        if old and (old not in kept or (not old.chat and old.entry_id > fact.entry_id)):
            continue  # the note is newer than the fact
        may_replace = old and not old.chat and _outranks(fact, old)
        outdated = [old] if old and may_replace else []
        fact = replace(fact, supersedes=outdated[0].key) if outdated else fact
        with suppress(NotesFull):
            kept, _ = notes.saved(kept, fact, outdated, tokens)
    return tuple(kept)


def _outranks(fact: Note, old: Note) -> bool:
    if not old.followed:
        return True
    # A fact that only matches the old note's own words is no news from their person.
    is_news = fact.followed not in old.followed
    return bool(fact.followed) and is_news and fact.is_by_author_of(old)


def without_facts(now: Sequence[Note], before: Iterable[Note], summary_id: int) -> list[Note]:
    """Take back what one compaction did. A note that was changed or deleted since stays so."""
    earlier = {note.key: note for note in before}
    texts = [note.text for note in now]
    kept = []
    for note in now:
        if note.summary_id != summary_id:
            kept.append(note)
        elif (old := earlier.get(note.supersedes)) and not notes.has(texts, old.text):
            kept.append(old)
    return kept


def without_old_numbers(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with no numbers in `remember`'s results, once the prompt has the present ones."""
    answered = max((entry.id for entry in entries if entry.kind is Kind.ASSISTANT), default=0)

    def plain(entry: Entry) -> Entry:
        if entry.tool_name != TOOL or (entry.is_error and entry.id > answered):  # not yet read
            return entry
        return replace(entry, shown="Not noted." if entry.is_error else "Noted.")

    return [*map(plain, entries)]
