"""Values to columns and back. The JSON's field names are part of the stored format."""

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from runtime.context.notes import Note
from runtime.context.parts import MessagePart
from runtime.context.view import Checkpoint, ViewRecord
from runtime.messages import (
    Attachment,
    Button,
    Entry,
    File,
    Image,
    Inbound,
    Kind,
    Media,
    Mention,
    Outbound,
    Priority,
    Reasoning,
    ToolCall,
)
from runtime.store.state import LastAnswer, NoticeState, SessionState, Tally
from runtime.tokens import well_formed

ENTRY_COLUMNS = "id, kind, at, source, trace_id, text, details"
INBOX_COLUMNS = "key, session_id, sender, speaker, text, at, addressed, in_group, details, crashes"
OUTBOX_COLUMNS = "session_id, text, silent, file_name, file, details"
_OUTBOX_DETAILS = ("markdown", "buttons", "reply_to", "reports_failure", "mention", "priority")
CHECKPOINT_COLUMNS = "name, at, last_id, record, cause"
EVENT_COLUMNS = "at, trace_id, type, data"
_INBOX_DETAILS = (
    *("quoted", "quoted_from", "images", "attachments"),
    *("continued", "ref", "places", "roles", "chat_title", "pressed", "agent"),
)
_ENTRY_DETAILS = (
    *("speaker", "preamble", "tool_calls", "reasoning", "call_id", "tool_name", "is_error"),
    *("images", "recalled", "recalled_ids", "quoted", "quoted_from"),
)


def to_json(value: object) -> str:
    return _ENCODER.encode(value)


def _plain(value: Any) -> object:
    if isinstance(value, frozenset):
        return sorted(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=_plain)


def _details(message: Entry | Inbound, names: Sequence[str]) -> str:
    """The named fields as JSON. Empty fields, which are most, are left out."""
    return to_json({name: value for name in names if (value := getattr(message, name))})


def entry_to_row(entry: Entry) -> tuple[object, ...]:
    fixed = entry.id, entry.kind.value, entry.at, entry.source, entry.trace_id, entry.text
    return *fixed, _details(entry, _ENTRY_DETAILS)


def entry_from_row(row: Sequence[Any]) -> Entry:
    entry_id, kind, at, source, trace_id, text, stored = row
    details = json.loads(stored)
    for name, shape in (("tool_calls", ToolCall), ("images", Image)):
        if name in details:
            details[name] = tuple(shape(**item) for item in details[name])
    if "recalled_ids" in details:
        details["recalled_ids"] = tuple(details["recalled_ids"])
    if "reasoning" in details:
        details["reasoning"] = Reasoning(**details["reasoning"])
    return Entry(Kind(kind), text, id=entry_id, at=at, source=source, trace_id=trace_id, **details)


def record_from_json(stored: str) -> ViewRecord:
    values = json.loads(stored)
    values["shown"] = {int(entry_id): text for entry_id, text in values["shown"].items()}
    values["left_out"] = frozenset(values["left_out"])
    for name in ("rewound", "refused"):
        values[name] = tuple(map(tuple, values.get(name, ())))
    withheld = values.get("withheld", {})
    values["withheld"] = {
        int(n): frozenset(map(MessagePart, parts)) for n, parts in withheld.items()
    }
    for name in ("pins", "notes", "notes_shown"):
        values[name] = tuple(values.get(name, ()))
    values["note_details"] = tuple(Note(**note) for note in values.get("note_details", ()))
    return ViewRecord(**values)


def checkpoint_to_row(checkpoint: Checkpoint) -> tuple[object, ...]:
    record = to_json(checkpoint.record)
    return checkpoint.name, checkpoint.at, checkpoint.last_id, record, checkpoint.cause


def checkpoint_from_row(row: Sequence[Any]) -> Checkpoint:
    name, at, last_id, record, cause = row
    return Checkpoint(name, at, last_id, record_from_json(record), cause)


def inbound_to_row(message: Inbound) -> tuple[object, ...]:
    who = message.key, message.session_id, message.sender, well_formed(message.speaker)
    what = well_formed(message.text), message.at, message.addressed, message.in_group
    return *who, *what, _details(message, _INBOX_DETAILS), message.crashes


def inbound_from_row(row: Sequence[Any]) -> Inbound:
    key, session_id, sender, speaker, text, at, addressed, in_group, stored, crashes = row
    details = json.loads(stored)
    details["images"] = tuple(Image(**image) for image in details.get("images", ()))
    details["attachments"] = tuple(
        Attachment(**item | {"kind": Media(item["kind"])})
        for item in details.get("attachments", ())
    )
    for name in ("places", "roles"):
        details[name] = tuple(details.get(name, ()))
    flags = bool(addressed), bool(in_group)
    return Inbound(key, session_id, sender, speaker, text, at, *flags, crashes=crashes, **details)


def outbound_to_row(message: Outbound) -> tuple[object, ...]:
    file = (message.file.name, message.file.data) if message.file else (None, None)
    details = to_json(
        {name: value for name in _OUTBOX_DETAILS if (value := getattr(message, name))}
    )
    return message.session_id, message.text, message.silent, *file, details


def outbound_from_row(row: Sequence[Any]) -> Outbound:
    session_id, text, silent, name, data, stored = row
    details = json.loads(stored)
    details["buttons"] = tuple(Button(**button) for button in details.get("buttons", ()))
    details["priority"] = Priority(details.get("priority", Priority.ANSWER))
    if "mention" in details:
        details["mention"] = Mention(**details["mention"])
    return Outbound(session_id, text, bool(silent), name and File(name, data), **details)


def state_from_json(stored: str) -> SessionState:
    values = json.loads(stored)
    notices = values.pop("notices")
    notices |= {name: Tally(**notices[name]) for name in ("trims", "failures")}
    values["last_answer"] = LastAnswer(**values.get("last_answer", {}))
    return SessionState(notices=NoticeState(**notices), **values)
