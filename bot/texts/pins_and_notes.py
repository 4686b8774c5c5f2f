"""What stays in view whatever is trimmed."""

from collections.abc import Sequence
from datetime import date

from bot.texts.forms import (
    day,
    glimpse,
    rounded,
)
from bot.texts.language import gettext, lazy, ngettext, pgettext
from bot.texts.links import platform
from runtime.context.notes import Note

PIN_USAGE = lazy("Send /pin with a text, or as a reply to a message.")
UNPIN_USAGE = lazy("Send /unpin with a number from /pins.")
MEMORY_USAGE = lazy(
    "Send /memory edit with a number from /memory and the new text, /memory delete with a number, "
    "or /memory delete all."
)
NOTES_FULL = lazy("That doesn't fit: my notes are full. Shorten it, or /memory delete another.")
NO_NOTES = lazy("I have no long-term notes for this chat. Ask me to remember something.")


def pinned(number: int) -> str:
    return gettext("Pinned as number {number}. No trim or summary will remove it.").format(
        number=number
    )


def pins_full(tokens: int) -> str:
    return gettext(
        "That doesn't fit: pins may take {tokens} tokens. Shorten it, or /unpin one."
    ).format(tokens=rounded(tokens))


def pins(texts: Sequence[str]) -> str:
    lines = (f"{number}. {text}" for number, text in enumerate(texts, 1))
    return "\n".join(lines) or gettext("Nothing is pinned.")


def unpinned(text: str) -> str:
    return gettext("Unpinned {pin}.").format(pin=glimpse(text))


def notes(texts: Sequence[str | Note]) -> str:
    if not texts:
        return str(NO_NOTES)
    lines = [text if isinstance(text, str) else described(text) for text in texts]
    hint = gettext("/memory edit 1 and a new text corrects the first; /memory delete 1 removes it.")
    return f"{pins(lines)}\n\n{hint}"


def described(note: Note) -> str:
    """The note with its date and source, if it is new enough to have them."""
    if not note.day:
        return note.text
    facts = [day(date.fromisoformat(note.day), year=True), _source(note)]
    return f"{note.text} ({', '.join([*facts, platform(note.chat)] if note.chat else facts)})"


def _source(note: Note) -> str:
    name = note.name or pgettext("author", "you")
    if note.followed and note.summary_id:
        return gettext("said by {name}, saved with a summary").format(name=name)
    if note.own:
        return gettext("said by {name}").format(name=name)
    if note.words:
        return gettext("{name} said {words}").format(name=name, words=glimpse(note.words))
    if note.read:
        return gettext("read with the tool {name}").format(name=note.read)
    if note.summary_id:
        return gettext("saved with a summary")
    return gettext("noted by me while answering {name}").format(name=name)


def note_edited(number: int, text: str) -> str:
    return gettext("Note {number} now reads {text}.").format(number=number, text=glimpse(text))


def note_too_long(length: int, most: int) -> str:
    return gettext("A note may have {most} characters, and that has {length}.").format(
        most=most, length=length
    )


def notes_deleted(texts: Sequence[str]) -> str:
    count = len(texts)
    if count == 1:
        deleted = gettext("Deleted {note}.").format(note=glimpse(texts[0]))
    else:
        deleted = ngettext("Deleted {count} note.", "Deleted {count} notes.", count).format(
            count=count
        )
    return f"{deleted} " + gettext("What was said in the chat stays; /forget erases that too.")
