"""What is stored with a user's message for the model to read first.

Time and speaker go here because the system prompt must not change from turn to turn.
"""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from runtime.context.parts import OVERHEARD_HEADING, REPLY_HEADING
from runtime.context.shorten import cut_to_chars, cut_to_tokens
from runtime.context.view import quote
from runtime.messages import Entry
from runtime.tokens import estimate_tokens

CONTEXT_TOKENS = 2000
CONTEXT_ENTRIES = 200  # more than `CONTEXT_TOKENS` can hold, each having a stamp
QUOTED_CHARS = 2000
UNOPENED = "[An attachment was not opened. If you need it, ask for it again.]"
AFTER_STOP = "[The previous request was cancelled. Do not go on with it unless asked.]\n"


def stamp(at: float, speaker: str, zone: tzinfo) -> str:
    """A sentence, because small models copy a bracketed stamp into every answer."""
    name = " ".join(speaker.split())[:64] or "the user"  # a name must not start a line of its own
    return f"On {datetime.fromtimestamp(at, zone):%a %d %b %Y at %H:%M %Z}, {name} wrote:\n"


def reply_block(quoted: str) -> str:
    return f"{REPLY_HEADING}{quote(cut_to_chars(quoted, QUOTED_CHARS))}\n" if quoted else ""


def context_block(waiting: Sequence[Entry], room: int) -> str:
    """The newest context entries, quoted, within `room` and `CONTEXT_TOKENS`."""
    room = min(room, CONTEXT_TOKENS)
    lines: list[str] = []
    for entry in reversed(waiting):
        line = quote(entry.content)
        if lines and estimate_tokens(line) > room:
            break
        lines.append(cut_to_tokens(line, room))
        room -= estimate_tokens(line)
    if not lines:
        return ""
    return OVERHEARD_HEADING + "\n".join([*lines[::-1], ""])
