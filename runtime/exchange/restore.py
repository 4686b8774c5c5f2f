"""Reading and checking an export, which a person may have edited, so the daemon can load it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import date
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from runtime.context.view import Checkpoint, ViewRecord
from runtime.exchange.doubles import SAID
from runtime.exchange.export import FORMAT, VERSION, End, Header
from runtime.exchange.images import image_fault
from runtime.exchange.source import BadFile, Item
from runtime.messages import Entry, Kind
from runtime.search.past import PAST_AFTER, is_past
from runtime.store.archive import PastEvent, WholeSession
from runtime.store.state import SessionState
from runtime.tokens import well_formed

_LARGEST = 2**53
_LAST_ID = 2**31  # the index packs an id into four bytes, and the chat must be able to go on
_LATEST = 253_370_764_800  # the start of 9999, the last year that a date can show
_ONLY_IN_REQUESTS = (Kind.SYSTEM, Kind.PINS, Kind.BREADCRUMB, Kind.INSTRUCTION)
_NAMES_OF_IDS = ("_id", "_at", "_through", "_after")
_PARTS: Mapping[str, type] = {
    "entry": Entry,
    "view": ViewRecord,
    "state": SessionState,
    "checkpoint": Checkpoint,
    "event": PastEvent,
    "end": End,
}


def is_header(item: Item) -> bool:
    return isinstance(item.value, dict) and item.value.get("format") == FORMAT


def is_export_line(item: Item) -> bool:
    value = item.value
    return isinstance(value, dict) and len(value) == 1 and value.keys() <= _PARTS.keys()


def read_export(first: Item, rest: Iterable[Item]) -> tuple[str, WholeSession]:
    """The id that the session had, and the session."""
    version = first.value.get("version")
    if isinstance(version, int) and version != VERSION:
        raise first.fault(
            f"the format is version {version}, and this Longthread reads {VERSION}; upgrade it"
        )
    header = _typed(first, "header", _adapter(Header))
    parts = _parts(rest)
    if not parts["end"]:
        raise BadFile('the export is cut short: its "end" line is missing; copy it again')
    last, end = parts["end"][0]
    for name in ("view", "state"):
        if len(parts[name]) != 1:
            raise BadFile(f'an export has one "{name}" line, and this has {len(parts[name])}')
    values = {name: [value for _, value in found] for name, found in parts.items()}
    for name, part in (("entries", "entry"), ("checkpoints", "checkpoint"), ("events", "event")):
        if (found := len(values[part])) != (stated := getattr(end, name)):
            raise last.fault(
                f"it counts {stated} {name}, but the file has {found}; "
                "if that is on purpose, correct the count"
            )
    _check(parts)
    return header.session_id, WholeSession(
        [entry for entry in values["entry"] if not is_past(entry.id)],
        values["view"][0],
        values["state"][0],
        values["checkpoint"],
        values["event"],
        [entry for entry in values["entry"] if is_past(entry.id)],
    )


def _parts(items: Iterable[Item]) -> dict[str, list[tuple[Item, Any]]]:
    parts: dict[str, list[tuple[Item, Any]]] = {name: [] for name in _PARTS}
    for item in items:
        if parts["end"]:
            raise item.fault("it follows the export's end; a file holds one session")
        if not is_export_line(item):
            raise item.fault(f"it should be an object with one of the keys {', '.join(_PARTS)}")
        [(name, value)] = item.value.items()
        typed = _typed(Item(item.place, value), name, _adapter(_PARTS[name]))
        parts[name].append((Item(item.place, None), typed))  # the raw value would double the memory
    return parts


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _typed(item: Item, name: str, adapter: TypeAdapter[Any]) -> Any:
    text = json.dumps(item.value, ensure_ascii=False)
    if not all(abs(number) < _LARGEST for number in _numbers(item.value)):
        raise item.fault(f"{name} holds a number that is too large, or NaN")
    mended = well_formed(text)
    try:
        value = adapter.validate_json(mended, strict=True, extra="forbid")
        # Strict parsing refuses half a surrogate pair, which a model's tool call can hold.
        return value if mended == text else adapter.validate_python(item.value)
    except ValidationError as error:
        raise item.invalid(error, name) from None


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _numbers(inner)


def _check(parts: Mapping[str, list[tuple[Item, Any]]]) -> None:
    """Check what types cannot: ranges, order, and that each id names an entry."""
    kinds: dict[int, Kind] = {}
    last_id = previous = 0
    for item, entry in parts["entry"]:
        _refuse(item, "entry", _entry_faults(entry, previous))
        if not is_past(previous := entry.id):
            kinds[entry.id], last_id = entry.kind, entry.id
    for item, record in parts["view"]:
        if not kinds:  # retention has deleted every entry, and their ids stay used
            last_id = min(record.expired_through, PAST_AFTER)
        _refuse(item, "view", _record_faults(record, kinds, last_id))
    for item, state in parts["state"]:
        _refuse(item, "state", _state_faults(state, last_id))
    for item, checkpoint in parts["checkpoint"]:
        _refuse(item, "checkpoint", _column_faults(checkpoint, "name", "cause"))
        _refuse(item, "checkpoint", _id_faults("last_id", [checkpoint.last_id], last_id))
        _refuse(item, "checkpoint.record", _record_faults(checkpoint.record, kinds, last_id))
    for item, event in parts["event"]:
        _refuse(item, "event", _column_faults(event, "trace_id", "type"))


def _refuse(item: Item, name: str, faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise item.fault(f"{name}.{fault}")


def _column_faults(value: Entry | Checkpoint | PastEvent, *texts: str) -> Iterator[str]:
    if not 0 <= value.at < _LATEST:
        yield "at should be a time in seconds since 1970"
    for name in texts:
        if well_formed(getattr(value, name)) != getattr(value, name):
            yield f"{name} is not valid Unicode"


def _id_faults(name: str, ids: Iterable[int], last_id: int) -> Iterator[str]:
    for number in ids:
        if not 0 <= number <= last_id:
            yield f"{name} names entry {number}, but the transcript ends at {last_id}"


def _entry_faults(entry: Entry, previous: int) -> Iterator[str]:
    if entry.id <= previous:
        yield f"id should be above {previous}: ids start at 1 and rise"
    if entry.id > _LAST_ID:
        yield f"id should be at most {_LAST_ID}"
    if entry.kind in _ONLY_IN_REQUESTS:
        yield f'kind cannot be "{entry.kind}" in a transcript'
    if is_past(entry.id) and (entry.images or entry.kind not in SAID):
        yield f"id should be at most {PAST_AFTER}, unless it is a line of text in the imported past"
    if entry.shown is not None:
        yield "shown belongs in the view"
    if entry.kind is not Kind.ASSISTANT and (entry.tool_calls or entry.reasoning):
        yield "kind should be assistant, as it has tool calls or reasoning"
    if not all(0 < number < entry.id or is_past(number) for number in entry.recalled_ids):
        yield "recalled_ids should name earlier entries"
    yield from (f"images: {fault}" for image in entry.images if (fault := image_fault(image)))
    yield from _column_faults(entry, "source", "trace_id")


def _record_faults(record: ViewRecord, kinds: Mapping[int, Kind], last_id: int) -> Iterator[str]:
    for field in fields(record):
        if field.type is int and field.name.endswith(_NAMES_OF_IDS):
            yield from _id_faults(field.name, [getattr(record, field.name)], last_id)
    for name, kind in (("summary_id", Kind.SUMMARY), ("hook_id", Kind.HOOK)):
        if (number := getattr(record, name)) and kinds.get(number) is not kind:
            yield f"{name} names entry {number}, which is not a {kind}"
    for note in record.note_details:
        if note.chat:
            yield "note_details should hold only this chat's notes"
        if note.day and not _is_date(note.day):
            yield "note_details: day should be a date such as 2027-03-31"
    yield from _id_faults("shown", record.shown, last_id)
    yield from _id_faults("left_out", record.left_out, last_id)
    yield from _id_faults("withheld", record.withheld, last_id)
    for name, spans in (("rewound", record.rewound), ("refused", record.refused)):
        # A provider may have refused a passage of the imported past.
        ends = (end for span in spans for end in span if name == "rewound" or not is_past(end))
        yield from _id_faults(name, ends, last_id)
        if [*spans] != sorted(spans) or any(a > b for a, b in spans):
            yield f"{name} should hold [first, last] pairs in rising order"


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _state_faults(state: SessionState, last_id: int) -> Iterator[str]:
    if not 1 <= state.scale <= 4:
        yield "scale should be from 1 to 4"
    yield from _id_faults("last_compaction", [state.last_compaction], last_id)
