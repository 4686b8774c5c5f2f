"""From the other bot's messages to a session that the store takes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, tzinfo

from bot.migration.old_bot import OldChat
from runtime.context.limits import Limits
from runtime.context.preamble import stamp
from runtime.context.trim import trim
from runtime.context.view import View
from runtime.exchange.mend import Placed, mend
from runtime.messages import Entry, Kind
from runtime.store.archive import WholeSession
from runtime.store.state import SessionState

_LATEST = 32_503_680_000  # the year 3000


def moment(value: object, otherwise: float) -> float:
    """From milliseconds or ISO text. Text without a zone is this machine's, as nanobot writes."""
    try:
        is_number = isinstance(value, int | float)
        at = (
            float(str(value)) / 1000
            if is_number
            else datetime.fromisoformat(str(value)).timestamp()
        )
    except (ValueError, OverflowError, OSError):
        return otherwise
    return at if 0 < at < _LATEST else otherwise


def text_in(content: object) -> str:
    """A message's text, with a word in the place of each picture."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = [part if isinstance(part, dict) else {"text": part} for part in content]
    texts = ("[image]" if "image" in str(p.get("type")) else p.get("text") for p in parts)
    return "\n".join(text for text in texts if text and isinstance(text, str))


def person_of(session_id: str) -> str:
    """Whose direct chat it is, where the id tells: on Telegram, the two ids are the same."""
    platform, chat, *_ = session_id.split(":")
    return f"telegram:{chat}" if platform == "telegram" and chat.isdigit() else ""


def talk(entries: Iterable[Entry]) -> Iterator[Entry]:
    """What was said, without the tools' calls and results."""
    for entry in entries:
        if entry.kind is not Kind.TOOL_RESULT and entry.text.strip():
            yield replace(entry, tool_calls=())


def whole_session(chat: OldChat, limits: Limits, zone: tzinfo) -> WholeSession:
    """The conversation that goes on, with as much of its end in view as the limits allow."""
    entries: list[Entry] = []
    for number, entry in enumerate(mend((Placed("", entry) for entry in chat.current), []), 1):
        at = entry.at or (entries[-1] if entries else chat.current[0]).at  # `mend` made it up
        preamble = stamp(at, entry.speaker, zone) if entry.kind is Kind.USER else ""
        source = entry.source or "import"
        entries.append(replace(entry, id=number, at=at, preamble=preamble, source=source))
    view, _ = trim(View(entries=tuple(entries)), limits)
    return WholeSession(
        entries, view.record, SessionState(in_group=chat.in_group, title=chat.title)
    )
