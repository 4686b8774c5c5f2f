"""Where chat text is cut: a reply into pieces that fit, and the bot's name off a message."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Protocol

from runtime.tokens import well_formed

_JOINER = "\u200d"
# What belongs to the character before it without being a combining mark:
# joiners, Hangul vowels and finals, skin tones, and the tags that spell a region's flag.
_EXTENDER = re.compile("[\u200c\u200d\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_VISIBLE = re.compile(r"\S")


class Entity(Protocol):
    """A stretch of a text in UTF-16 units: a `Span`, or one of Telegram's own entities."""

    @property
    def offset(self) -> int: ...

    @property
    def length(self) -> int: ...

    @property
    def url(self) -> str | None: ...


def units(text: str) -> int:
    """The text's length as both platforms count it, in UTF-16 units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def split_text(text: str, limit: int) -> list[str]:
    """Cut `text` into pieces of at most `limit` UTF-16 units, dropping the space around each."""
    if limit < 2:
        raise ValueError("the limit must leave room for a surrogate pair")
    text = well_formed(text).rstrip()
    pieces = []
    end = 0
    while visible := _VISIBLE.search(text, end):
        start = visible.start()
        fitting = text[start : start + limit].encode("utf-16-le")[: 2 * limit]
        end = start + len(fitting.decode("utf-16-le", "ignore"))  # ignores half a pair at the end
        if end < len(text):
            end = best_cut(text, start, end)
        pieces.append(text[start:end].rstrip())
    return pieces


def first_piece(text: str, limit: int) -> str:
    """As much of a caption as fits."""
    return "".join(split_text(text, limit)[:1])


def without_mention(text: str, mention: str) -> str:
    """Remove a leading `mention`, so that "@bot /status" is a command. A bare mention stays."""
    opening = re.match(rf"{re.escape(mention)}(?:[,:]?\s+|(?=/))(?=\S)", text)
    return text[opening.end() :] if opening else text


def with_link_targets(text: str, entities: Sequence[Entity]) -> str:
    """Plain text in which each link's address follows its label."""
    data = well_formed(text).encode("utf-16-le")
    for link in sorted(entities, key=lambda entity: -entity.offset - entity.length):
        if link.url and link.url != label_of(text, link):
            end = 2 * (link.offset + link.length)
            data = data[:end] + f" ({well_formed(link.url)})".encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le", "replace")


def label_of(text: str, entity: Entity) -> str:
    data = well_formed(text).encode("utf-16-le")
    span = data[2 * entity.offset : 2 * (entity.offset + entity.length)]
    return span.decode("utf-16-le", "replace")


def best_cut(text: str, start: int, end: int) -> int:
    """Where a piece that begins at `start` should stop, at `end` or before."""
    # An early paragraph or line break is not worth a tiny message; a whole word is.
    middle = (start + end) // 2
    for gaps, earliest in ((("\n\n", "\n\r\n"), middle), ("\n", middle), (" \t\n\u3000", start)):
        cut = max(text.rfind(gap, earliest, end + len(gap)) for gap in gaps)
        if cut > start:
            return cut
    return next((cut for cut in range(end, start, -1) if not _joined(text, start, cut)), end)


def _joined(text: str, start: int, at: int) -> bool:
    """Whether the characters on either side of `at` are drawn as one."""
    char = text[at]
    if text[at - 1] == _JOINER or unicodedata.category(char)[0] == "M" or _EXTENDER.match(char):
        return True
    # Flags are pairs of letters, told apart only by counting from the start of their run.
    first = at
    while first >= start and "\U0001f1e6" <= text[first] <= "\U0001f1ff":
        first -= 1
    return at - first > 0 and (at - first) % 2 == 0
