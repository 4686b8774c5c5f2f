"""nanobot's sessions, the summaries that it has archived, and its schedules."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tzlocal import get_localzone_name

from bot.migration.channels import OTHER_PLATFORM
from bot.migration.history import moment, person_of, text_in
from bot.migration.old_bot import OldBot, OldChat
from bot.migration.schedules import OldJob, add_job, five_fields
from bot.migration.source import Keys, NotCarried, json_lines, read_state
from bot.migration.workspace import passages, text_of
from runtime.address import Address
from runtime.messages import Entry, Kind, ToolCall
from runtime.store.jobs import JobTiming

_KINDS = {"user": Kind.USER, "assistant": Kind.ASSISTANT, "tool": Kind.TOOL_RESULT}
_OWN_RUNS = re.compile(r"(cron|dream|heartbeat|system|subagent)\b")
_THREADS = (
    "nanobot takes a thread of replies for a topic. If a group above has no topics, "
    "--chat telegram:GROUP:topic:N=telegram:GROUP adds the thread to its past."
)
_RUNTIME_CONTEXT = re.compile(r"(?s)\s*\[Runtime Context.*?(\[/Runtime Context\]|\n\n|$)")


def _session_id(key: str) -> str | None:
    if found := re.fullmatch(r"(telegram:-?\d+)(?::topic(:\d+))?", key):
        return found[1] + (found[2] or "")
    if found := re.fullmatch(r"discord:(?:\d+:thread:)?(\d+)", key):
        return f"discord:{found[1]}"
    return "console:main" if key == "cli:direct" else None


def _chat(old: OldBot, key: str) -> OldChat | None:
    if _OWN_RUNS.match(key):
        old.leave("the transcripts of jobs and housekeeping", "nobody wrote in them")
        return None
    if re.match("telegram:-.*:topic:", key) and _THREADS not in old.advice:
        old.advice.append(_THREADS)
    why = "it mixes all of nanobot's chats" if key.startswith("unified:") else OTHER_PLATFORM
    return old.chat(key, _session_id(key), why)


def add_chats(old: OldBot, folder: Path, workspace: Path) -> None:
    # Sessions lay first in the folder, then in the workspace, and now in a folder named by its id.
    spaces = sorted(folder.glob("sessions/*/"))
    own = text_of(workspace / ".nanobot" / "workspace-id").strip()
    for space in spaces:
        if own and space.name != own:
            old.leave(str(space), "these chats are another workspace's")
    places = [space for space in spaces if own in ("", space.name)]
    seen = set[str]()
    for place in (*places, workspace / "sessions", folder / "sessions"):
        for path in sorted(place.glob("*.jsonl")):
            with old.carrying(str(path)):
                _add_session(old, path, seen)
    if (archive := workspace / "memory" / "history.jsonl").exists():
        with old.carrying(str(archive)):
            _add_archive(old, archive)


def _add_session(old: OldBot, path: Path, seen: set[str]) -> None:
    broken: list[int] = []
    lines = [*json_lines(path.read_bytes(), broken)]
    head = Keys(next((line for line in lines if line.get("_type") == "metadata"), {}))
    key = head.text("key", path.stem.replace("_", ":"))
    old.leave_lines(path, broken)
    if key in seen:
        raise NotCarried("a newer file holds this chat")
    seen.add(key)
    person = person_of(old.choices.chats.get(key) or _session_id(key) or ":")
    entries = [*_entries(lines, person, moment(head.raw("created_at"), path.stat().st_mtime))]
    if entries and (chat := _chat(old, key)):
        chat.current += entries
        if any(line.get("media") for line in lines):
            old.leave(f"the attachments in {key}", "only their names are in the history")


def _entries(lines: list[dict[str, Any]], person: str, at: float) -> Iterator[Entry]:
    for line in lines:
        kind = _KINDS.get(str(line.get("role")))
        # A command's words can hold a pairing code, and a hidden line is nanobot's own prompt.
        if kind is None or line.get("_command") or line.get("_hidden_history"):
            continue
        at, text = moment(line.get("timestamp"), at), text_in(line.get("content"))
        if kind is Kind.USER:
            is_job = line.get("_automation_turn") or line.get("_cron_turn")
            source, speaker = ("", "a schedule") if is_job else (person, "")
            yield Entry(kind, _as_typed(text, line), at=at, source=source, speaker=speaker)
        elif kind is Kind.ASSISTANT:
            yield Entry(kind, text, at=at, tool_calls=tuple(_calls(line.get("tool_calls"))))
        else:
            call, name = str(line.get("tool_call_id") or ""), str(line.get("name") or "")
            yield Entry(kind, text, at=at, call_id=call, tool_name=name)


def _as_typed(text: str, line: dict[str, Any]) -> str:
    added = line.get("_runtime_context")
    if isinstance(added, dict) and isinstance(suffix := added.get("suffix"), str):
        return text.removesuffix(suffix).strip()
    return _RUNTIME_CONTEXT.sub("", text).strip()


def _calls(calls: object) -> Iterator[ToolCall]:
    for call in calls if isinstance(calls, list) else ():
        if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
            given = function.get("arguments") or "{}"
            arguments = given if isinstance(given, str) else json.dumps(given)
            yield ToolCall(str(call.get("id") or ""), str(function.get("name")), arguments)


def _add_archive(old: OldBot, path: Path) -> None:
    """A summary that names its chat goes there. It is all that is left of talk before a /new."""
    broken: list[int] = []
    for line in json_lines(path.read_bytes(), broken):
        at = moment(line.get("timestamp"), path.stat().st_mtime)
        entries = passages("nanobot's summary", text_in(line.get("content")), at)
        if not (key := str(line.get("session_key") or "")):
            old.shared += entries
        elif chat := _chat(old, key):
            chat.past += entries
    old.leave_lines(path, broken)


def add_jobs(old: OldBot, folder: Path, workspace: Path, now: float) -> None:
    paths = (place / "cron" / "jobs.json" for place in (workspace, folder))
    path = next(filter(Path.exists, paths), None)
    for job in Keys(read_state(path)).rows("jobs") if path else ():
        with old.carrying(f"the schedule {job.text('name')!r}"):
            if job.table("payload").text("kind") == "system_event":
                raise NotCarried("it is nanobot's own housekeeping")
            add_job(old, _job(job, now), now)


def _job(job: Keys, now: float) -> OldJob:
    schedule, payload = job.table("schedule"), job.table("payload")
    origin = payload.table("originMetadata") or payload.table("channelMeta")
    platform = payload.text("originChannel") or payload.text("channel")
    to = f"{platform}:{payload.text('originChatId') or payload.text('to')}"
    if topic := origin.text("message_thread_id"):
        to += f":topic:{topic}"
    chat = _session_id(payload.text("sessionKey")) or _session_id(to)
    if chat and chat.startswith("telegram:-") and not origin.flag("is_forum", True):
        chat = Address.parse(chat).whole_chat
    if not (payload.has("originChatId") or payload.flag("deliver", True)):
        chat = None
    maker = person_of(chat or ":")
    if platform == "telegram" and (user := origin.text("user_id")).isdigit():
        maker = f"telegram:{user}"
    kind, zone = schedule.text("kind"), schedule.text("tz") or get_localzone_name()
    every = (schedule.number("everyMs") or 0) / 1000 if kind == "every" else None
    at = moment(schedule.number("atMs"), 1) if kind == "at" else None
    cron = None if every or at else five_fields(schedule.text("expr"), seconds_at=5)
    return OldJob(
        job.text("id") or job.text("name"),
        job.text("name"),
        payload.text("message"),
        chat,
        JobTiming(zone, cron, every, at),
        moment(job.table("state").number("lastRunAtMs") or job.number("createdAtMs"), now),
        job.flag("enabled", True),
        maker,
        origin.text("first_name"),
    )
