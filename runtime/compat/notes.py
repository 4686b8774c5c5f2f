"""The released rule for notes that are bare texts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from runtime.context.notes import NOTE_CHARS, Note, NotesFull, one_line, saved


def added(notes: Sequence[str], new: Iterable[str], tokens: int) -> tuple[str, ...]:
    kept = tuple(map(Note, notes))
    for text in map(one_line, new):
        if 0 < len(text) <= NOTE_CHARS:
            with suppress(NotesFull):
                kept, _ = saved(kept, Note(text), [], tokens)
    return tuple(note.text for note in kept)
