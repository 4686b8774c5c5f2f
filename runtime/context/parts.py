"""The parts of a message that a view can withhold, once a provider has refused them."""

from collections.abc import Set
from dataclasses import replace
from enum import StrEnum

from runtime.messages import Entry, Kind

OVERHEARD_HEADING = "[Posted in this chat meanwhile; not addressed to you:]\n"
REPLY_HEADING = "[In reply to:]\n"
WITHHELD = "[The model's provider refused this result, so it is not shown. Do not fetch it again.]"


class MessagePart(StrEnum):
    """A part of a message that can be withheld. The values are stored, so they must not change."""

    OVERHEARD = "overheard"
    RECALLED = "recalled"
    QUOTED = "quoted"
    IMAGES = "images"
    TEXT = "text"  # of a tool result; or of a message with calls, and their arguments


BLOCKS = frozenset({MessagePart.OVERHEARD, MessagePart.RECALLED, MessagePart.QUOTED})
_HEADINGS = {MessagePart.OVERHEARD: OVERHEARD_HEADING, MessagePart.QUOTED: REPLY_HEADING}


def parts_of(entry: Entry) -> frozenset[MessagePart]:
    return frozenset(part for part in MessagePart if without(entry, {part}) != entry)


def replied_to(entry: Entry) -> str:
    """The text that the entry replies to. An overheard entry has it only in its preamble."""
    lines = without(entry, {MessagePart.OVERHEARD}).preamble.split("\n")
    return entry.quoted or "\n".join(line[2:] for line in lines if line.startswith(">"))


def without(entry: Entry, parts: Set[MessagePart]) -> Entry:
    for part in parts & _HEADINGS.keys():
        entry = replace(entry, preamble=_without_block(entry.preamble, _HEADINGS[part]))
    if MessagePart.RECALLED in parts:
        entry = replace(entry, recalled="", recalled_ids=())
    if MessagePart.IMAGES in parts:
        entry = without_images(entry)
    if MessagePart.TEXT in parts and entry.kind is Kind.TOOL_RESULT:
        entry = replace(entry, text=WITHHELD, shown=None)
    if MessagePart.TEXT in parts and entry.tool_calls:
        calls = tuple(replace(call, arguments="{}") for call in entry.tool_calls)
        entry = replace(entry, text="", tool_calls=calls, reasoning=None)
    return entry


def without_images(entry: Entry) -> Entry:
    if not entry.images:
        return entry
    marker = f"[{len(entry.images)} image(s) were attached here and are no longer shown.]\n"
    return replace(entry, images=(), preamble=marker + entry.preamble)


def _without_block(preamble: str, heading: str) -> str:
    """A block runs from its heading to the next one, or to the stamp, which is the last line."""
    lines = [f"{line}\n" for line in preamble.split("\n")[:-1]]
    if heading not in lines:
        return preamble
    start = lines.index(heading)
    ends = (n for n in range(start + 1, len(lines)) if lines[n] in _HEADINGS.values())
    return "".join([*lines[:start], *lines[next(ends, len(lines) - 1) :]])
