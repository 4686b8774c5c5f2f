"""Values to columns and back. The JSON's field names are part of the stored format."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from runtime.context.view import ViewRecord
from runtime.messages import Entry, Kind, Reasoning, ToolCall
from runtime.state import NoticeState, SessionState, Tally

ENTRY_COLUMNS = "id, kind, at, source, trace_id, text, details"
_DETAILS = ("speaker", "preamble", "tool_calls", "reasoning", "call_id", "tool_name", "is_error")


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> object:
    return sorted(value) if isinstance(value, frozenset) else asdict(value)


def entry_to_row(entry: Entry) -> tuple[object, ...]:
    details = {name: value for name in _DETAILS if (value := getattr(entry, name))}
    fixed = entry.id, entry.kind.value, entry.at, entry.source, entry.trace_id, entry.text
    return *fixed, to_json(details)


def entry_from_row(row: Sequence[Any]) -> Entry:
    entry_id, kind, at, source, trace_id, text, stored = row
    details = json.loads(stored)
    details["tool_calls"] = tuple(ToolCall(**call) for call in details.get("tool_calls", ()))
    if "reasoning" in details:
        details["reasoning"] = Reasoning(**details["reasoning"])
    return Entry(Kind(kind), text, id=entry_id, at=at, source=source, trace_id=trace_id, **details)


def record_from_json(stored: str) -> ViewRecord:
    fields = json.loads(stored)
    fields["shown"] = {int(entry_id): text for entry_id, text in fields["shown"].items()}
    fields["left_out"] = frozenset(fields["left_out"])
    return ViewRecord(**fields)


def state_from_json(stored: str) -> SessionState:
    fields = json.loads(stored)
    tallies = {name: Tally(**tally) for name, tally in fields.pop("notices").items()}
    return SessionState(notices=NoticeState(**tallies), **fields)
