"""Writing an export: a header, one object a line, and a last line that shows it is complete."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, fields

from runtime.messages import Entry
from runtime.store import codec
from runtime.store.archive import Archive

FORMAT = "longthread-session"
VERSION = 1

# Valid in JSON, but not in UTF-8, or taken for a line break or a command by what shows it.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Header:
    """An export's first line. It holds no time, so the same session always gives the same bytes."""

    format: str
    version: int
    session_id: str


@dataclass(frozen=True, slots=True)
class End:
    """An export's last line. An import checks these counts to detect a truncated file."""

    entries: int
    checkpoints: int
    events: int


async def export_lines(archive: Archive, session_id: str) -> AsyncIterator[bytes]:
    """A snapshot of the session, which later turns do not change. Each line ends in a newline.

    Raises `ArchiveError` if the session is erased meanwhile.
    """
    snapshot = await archive.snapshot(session_id)
    yield json_line(Header(FORMAT, VERSION, session_id))
    async for entry in archive.entries(snapshot):
        yield json_line({"entry": entry_fields(entry)})
    async for entry in archive.past(snapshot):  # their ids are higher
        yield json_line({"entry": entry_fields(entry)})
    yield json_line({"view": snapshot.record})
    yield json_line({"state": snapshot.state})
    for checkpoint in snapshot.checkpoints:
        yield json_line({"checkpoint": checkpoint})
    async for event in archive.events(snapshot):
        yield json_line({"event": event})
    entries = snapshot.entries.count + snapshot.past.count
    end = End(entries, len(snapshot.checkpoints), snapshot.events.count)
    yield json_line({"end": end})


def entry_fields(entry: Entry) -> dict[str, object]:
    """The entry's id, and those of its fields that differ from their defaults."""
    values = ((field, getattr(entry, field.name)) for field in fields(entry) if field.init)
    return {"id": entry.id} | {f.name: value for f, value in values if value != f.default}


def json_line(value: object) -> bytes:
    """In the store's own encoding, but with text in any script left readable."""
    text = json.dumps(json.loads(codec.to_json(value)), ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"
