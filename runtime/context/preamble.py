"""What is stored with a user's message for the model to read first.

Time and speaker go here because the system prompt must not change from turn to turn.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from runtime.context.parts import OVERHEARD_HEADING, REPLY_HEADING
from runtime.context.shorten import cut_to_chars, cut_to_tokens
from runtime.context.view import quote
from runtime.messages import Entry
from runtime.tokens import estimate_tokens

CONTEXT_TOKENS = 2000
CONTEXT_ENTRIES = 200  # more than `CONTEXT_TOKENS` can hold, each having a stamp
QUOTED_CHARS = 2000
JOB_SPEAKER = "your scheduled job"  # and its name
UNOPENED = "[An attachment was not opened. If you need it, ask for it again.]"
AFTER_STOP = "[The previous request was cancelled. Do not go on with it unless asked.]\n"

_LEFT_OUT = (
    "[Earlier lines that are left out here{cut}: {count}. List them with search_history, "
    "which needs no query, or with read_history(start={first}, end={last}).]"
)
_NOTE_TOKENS = 40
# Whatever a member wrote is quoted, so only the note can start a line like this.
_UNQUOTED = re.compile(r"^\[Earlier lines .*\(start=(\d+), end=(\d+)\)", re.MULTILINE)
_QUOTED_STAMP = re.compile(r"^> On \w+ \d\d \w+ \d{4} at \d\d:\d\d \S*, (.*) wrote:$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Unquoted:
    """Context entries that no turn has quoted, and that are too many to hold in memory."""

    count: int
    first_id: int


def stamp(at: float, speaker: str, zone: tzinfo) -> str:
    """A sentence, because small models copy a bracketed stamp into every answer."""
    name = " ".join(speaker.split())[:64] or "the user"  # a name must not start a line of its own
    return f"On {datetime.fromtimestamp(at, zone):%a %d %b %Y at %H:%M %Z}, {name} wrote:\n"


def reply_block(quoted: str) -> str:
    return f"{REPLY_HEADING}{quote(cut_to_chars(quoted, QUOTED_CHARS))}\n" if quoted else ""


def context_block(waiting: Sequence[Entry], room: int, *, before: Unquoted | None = None) -> str:
    """The newest context entries, quoted, within `room` and `CONTEXT_TOKENS`.

    The block says how many are left out, counting those `before` the ones that are `waiting`.
    """
    room, waiting = min(room, CONTEXT_TOKENS), list(waiting)
    lines = [quote(entry.content) for entry in waiting[-CONTEXT_ENTRIES:]]
    if not lines:
        return ""
    if not before and len(lines) == len(waiting) and sum(map(estimate_tokens, lines)) <= room:
        return OVERHEARD_HEADING + "\n".join([*lines, ""])
    room -= min(_NOTE_TOKENS, room // 2)
    shown: list[str] = []
    for line in reversed(lines):
        if estimate_tokens(line) > room:
            break
        shown.append(line)
        room -= estimate_tokens(line)
    left_out = waiting[: len(waiting) - len(shown)]
    first = before.first_id if before else waiting[0].id
    note = _LEFT_OUT.format(
        count=(before.count if before else 0) + len(left_out),
        cut="" if shown else " or cut short",
        first=first,
        last=left_out[-1].id if left_out else waiting[0].id - 1,
    )
    shown = shown or [cut_to_tokens(lines[-1], room)]
    return OVERHEARD_HEADING + "\n".join([note, *shown[::-1], ""])


def unquoted_spans(preamble: str) -> list[tuple[int, int]]:
    """The first and last id of the talk that a `context_block` had no room for, if there is any."""
    return [(int(first), int(last)) for first, last in _UNQUOTED.findall(preamble)]


def overheard_speakers(preamble: str) -> list[str]:
    """The name on each message that a `context_block` quotes."""
    return _QUOTED_STAMP.findall(preamble)
