"""From a file of either format to a session that is ready to be stored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import IO

from runtime.context.limits import Limits
from runtime.context.trim import trim
from runtime.context.view import View
from runtime.exchange.log import read_log
from runtime.exchange.mend import SOURCE, ImportNote, mend
from runtime.exchange.restore import is_export_line, is_header, read_export
from runtime.exchange.source import BadFile, Item, read_items
from runtime.messages import Entry
from runtime.store import codec
from runtime.store.archive import PastEvent, WholeSession


@dataclass(frozen=True, slots=True)
class Imported:
    """What `read_session` returns: the session, and notes on what was changed or skipped."""

    session: WholeSession
    session_id: str | None = None  # None for a message log, which has no id
    notes: Sequence[ImportNote] = ()


def read_session(
    file: IO[bytes], limits: Limits, now: float, *, zone: tzinfo | None = None
) -> Imported:
    """Raises `BadFile`. A log's messages are dated `now`, and its view is trimmed to `limits`.

    With a `zone` for times that name none, a message that has a `timestamp` keeps it.
    """
    items = read_items(file)
    first = next(items, None)
    if first is None:
        raise BadFile("it is empty")
    if is_header(first):
        session_id, session = read_export(first, items)
        return Imported(session, session_id)
    if is_export_line(first):
        raise first.fault("the export's header, which is its first line, is missing")
    if isinstance(first.value, list) and first.value and is_header(Item("", first.value[0])):
        raise first.fault("it is an export inside an array; write one object a line")
    notes: list[ImportNote] = []
    entries = mend(read_log([first, *items], notes, zone=zone), notes)
    if not entries:
        raise BadFile("it holds no user or assistant message")
    return Imported(_session_of(entries, limits, now), notes=notes)


def _session_of(log: Sequence[Entry], limits: Limits, now: float) -> WholeSession:
    """The view is trimmed here, so that the first turn does not have to load the whole log."""
    entries = tuple(replace(e, id=n, at=e.at or now, source=SOURCE) for n, e in enumerate(log, 1))
    view, events = trim(View(entries=entries), limits)
    past = [PastEvent(now, "", event.type, json.loads(codec.to_json(event))) for event in events]
    return WholeSession(entries, view.record, events=past)
