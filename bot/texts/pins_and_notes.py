"""What stays in view whatever is trimmed."""

from collections.abc import Sequence

from bot.texts.forms import (
    glimpse,
    rounded,
)
from bot.texts.language import gettext, lazy, ngettext

PIN_USAGE = lazy("Send /pin with a text, or as a reply to a message.")
UNPIN_USAGE = lazy("Send /unpin with a number from /pins.")
MEMORY_USAGE = lazy("Send /memory delete with a number from /memory, or /memory delete all.")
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


def notes(texts: Sequence[str]) -> str:
    if not texts:
        return str(NO_NOTES)
    return f"{pins(texts)}\n\n" + gettext("/memory delete 1 removes the first.")


def notes_deleted(texts: Sequence[str]) -> str:
    count = len(texts)
    if count == 1:
        deleted = gettext("Deleted {note}.").format(note=glimpse(texts[0]))
    else:
        deleted = ngettext("Deleted {count} note.", "Deleted {count} notes.", count).format(
            count=count
        )
    return f"{deleted} " + gettext("What was said in the chat stays; /forget erases that too.")
