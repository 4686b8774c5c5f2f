"""Finding an OpenClaw agent's transcripts: in its database, its archives, or JSON Lines files."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import zstandard

from bot.migration.old_bot import OldBot
from bot.migration.openclaw.state import Database
from bot.migration.source import Keys, NotCarried, json_lines, read_state

_FILE = re.compile(r"(?P<id>[^.]+?)(-topic-\d+)?\.jsonl(?P<end>\.(reset|deleted)\..*)?")
_DELETED = "it was deleted in OpenClaw"


@dataclass(frozen=True, slots=True)
class Transcript:
    """One stretch of a session. A /new may start another."""

    key: str  # such as agent:main:telegram:group:-100500
    events: list[dict[str, Any]]
    entry: Keys  # what OpenClaw knows of the session
    is_current: bool
    # What some versions sent to the model, and when. It names senders that the events do not.
    prompts: list[dict[str, Any]] = field(default_factory=list)


def transcripts(old: OldBot, folder: Path, db: Database) -> Iterator[Transcript]:
    """`folder` is the agent's. Files that its database has taken over are passed by."""
    nodes = {row["session_key"]: row for row in db.rows("session_nodes")}
    entries = {key: Keys(json.loads(row["entry_json"])) for key, row in nodes.items()}
    seen = set[str]()
    for window in db.rows("session_windows", "ORDER BY created_at"):
        key, id_ = window["session_key"], window["session_id"]
        seen.add(id_)
        with old.carrying(f"a part of the chat {key}"):
            is_current = key in nodes and nodes[key]["current_session_id"] == id_
            events = _stored(old, folder, db, id_)
            yield Transcript(key, events, entries.get(key, Keys({})), is_current)
    for row in db.rows("session_transcript_archives", "ORDER BY created_at"):
        key = row["session_key"]
        with old.carrying(f"an archive of the chat {key}"):
            if row["reason"] == "deleted":
                seen.add(row["session_id"])
                raise NotCarried(_DELETED)
            if row["session_id"] not in seen:
                seen.add(row["session_id"])
                events = _events(old, key, row["archive_blob"])
                yield Transcript(key, events, entries.get(key, Keys({})), False)
    yield from _in_files(old, folder / "sessions", seen)


def _stored(old: OldBot, folder: Path, db: Database, id_: str) -> list[dict[str, Any]]:
    events = []
    for cold in db.rows("session_transcript_cold_archives", "WHERE session_id = ?", id_):
        file = folder / "sessions" / "cold" / Path(cold["archive_name"]).name
        events += _cold_events(_events(old, file, cold["archive_blob"] or file.read_bytes()))
    rows = db.rows("transcript_events", "WHERE session_id = ? ORDER BY seq", id_)
    lines = (_unpacked(row.get("event_zstd") or row["event_json"].encode()) for row in rows)
    return events + _events(old, f"the transcript {id_}", b"\n".join(lines))


def _cold_events(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rows = (record["row"] for record in records if record.get("kind") == "event")
    return [json.loads(row["event_json"]) for row in rows]


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(zstandard.FRAME_HEADER):
        return data
    try:
        return (
            zstandard.ZstdDecompressor()
            .stream_reader(BytesIO(data), read_across_frames=True)
            .read()
        )
    except zstandard.ZstdError:
        raise NotCarried("it is damaged") from None


def _events(old: OldBot, where: object, data: bytes) -> list[dict[str, Any]]:
    broken: list[int] = []
    events = [*json_lines(_unpacked(data), broken)]
    old.leave_lines(where, broken)
    return events


def _in_files(old: OldBot, folder: Path, seen: set[str]) -> Iterator[Transcript]:
    entries = Keys(read_state(folder / "sessions.json")).tables()
    current = {entry.text("sessionId"): key for key, entry in entries.items()}
    keys = {id_: key for key, e in entries.items() for id_ in e.texts("usageFamilySessionIds")}
    keys |= current
    for path in sorted(folder.glob("*.jsonl*")):
        if not (name := _FILE.fullmatch(path.name)) or (id_ := name["id"]) in seen:
            continue
        with old.carrying(str(path)):
            if "deleted" in (name["end"] or ""):
                raise NotCarried(_DELETED)
            prompts = _prompts(path.with_name(f"{path.name.partition('.')[0]}.trajectory.jsonl"))
            key = keys.get(id_) or next((str(p.get("sessionKey")) for p in prompts), id_)
            events, is_current = _events(old, path, path.read_bytes()), id_ in current
            entry = entries.get(key, Keys({}))
            yield Transcript(key, events, entry, is_current and not name["end"], prompts)


def _prompts(trajectory: Path) -> list[dict[str, Any]]:
    if not trajectory.exists():
        return []
    with trajectory.open("rb") as file:
        wanted = b"".join(line for line in file if b'"prompt.submitted"' in line)
    return [line for line in json_lines(wanted, []) if line.get("type") == "prompt.submitted"]
