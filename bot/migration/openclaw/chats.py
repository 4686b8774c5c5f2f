"""From OpenClaw's transcripts to chats.

Unless told otherwise, OpenClaw keeps everybody's direct messages in one session. Each turn of such
a session goes to its sender's chat alone, and one whose sender is not known goes to nobody's.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bot.config.paths import value_at
from bot.migration.channels import OTHER_PLATFORM, PLATFORMS
from bot.migration.history import moment, person_of, text_in
from bot.migration.old_bot import OldBot, OldChat
from bot.migration.openclaw.state import database
from bot.migration.openclaw.transcripts import Transcript, transcripts
from bot.migration.source import Keys, json_lines
from runtime.messages import Entry, Kind, ToolCall

_KEY = re.compile(
    r"agent:[^:]+:(?P<platform>telegram|discord):(?:[^:]+:)?(?P<kind>direct|dm|group|channel):"
    r"(?P<chat>-?\d+)(?::(?:topic|thread):(?:-?\d+:)?(?P<topic>\d+))?"
)
_MAIN = re.compile(r"agent:[^:]+:([^:]+|(direct|dm):.+)(:thread:.+)?|global")
_OWN_RUNS = re.compile(r"(agent:[^:]+:)?(cron|subagent|hook|acp|\w+:heartbeat|\w+:slash)\b")
# What OpenClaw puts before a person's words for the model.
_BLOCK = re.compile(r"(?s)\s*([^\n]*\(untrusted[^\n]*:)\n(?:```json\n(.*?)\n```|.*?\n\n)")
_ENVELOPE = re.compile(
    r"\s*\[(Telegram|Discord) ([^\]\n]*?)(?: \(@\w+\))? (?:user )?id:(-?\d+)[^\]]*\] "
)
_STAMP = re.compile(r"\s*\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\] ")
_INTERNAL = re.compile(
    r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_\w+>>>|\n\[message_id: \d+\]"
)
_DIRECTIVE = re.compile(r"\[\[\s*(reply_to\w*|audio_as_voice)[^\]]*\]\]")
_SILENCE = ("HEARTBEAT_OK", "NO_REPLY")


@dataclass(slots=True)
class _Turn:
    entries: list[Entry] = field(default_factory=list)
    person: str = ""
    chat: str | None = None  # where its message says that it was written
    is_past: bool = False


@dataclass(slots=True)
class Unclaimed:
    """The turns of a shared session that name no sender, and who is known to have written in it."""

    chat: OldChat = field(default_factory=OldChat)
    people: set[str] = field(default_factory=set)


def session_of_key(key: str) -> str | None:
    if not (found := _KEY.fullmatch(key)):
        return None
    if found["platform"] == "telegram":
        return ":".join(filter(None, ["telegram", found["chat"], found["topic"]]))
    is_direct = found["kind"] in ("direct", "dm")
    return (
        f"discord:@{found['chat']}" if is_direct else f"discord:{found['topic'] or found['chat']}"
    )


def add_chats(old: OldBot, folder: Path) -> dict[str, Unclaimed]:
    """`folder` is an agent's. The result is for `place_unclaimed`."""
    unclaimed: dict[str, Unclaimed] = {}
    with database(folder / "agent" / "openclaw-agent.sqlite") as db:
        rows = db.rows("conversations")
        places = {row["conversation_id"]: _place(row) for row in rows}
        # Discord's direct chats have ids of their own, which OpenClaw's keys do not hold.
        direct = {_place(row): row.get("native_channel_id") for row in rows}
        for transcript in transcripts(old, folder, db):
            key = transcript.key
            if _OWN_RUNS.match(key):
                old.leave("the transcripts of jobs and subagents", "nobody wrote in them")
                continue
            for turn in _turns(transcript, places):
                if chat := _chat_of(old, transcript, turn, direct, unclaimed):
                    chat.title = transcript.entry.text("subject") or chat.title
                    (chat.past if turn.is_past else chat.current).extend(turn.entries)
    return unclaimed


def _place(conversation: dict[str, Any]) -> str | None:
    parts = (conversation[column] for column in ("channel", "kind", "peer_id"))
    return session_of_key(":".join(["agent", "any", *parts]))


def _chat_of(
    old: OldBot,
    transcript: Transcript,
    turn: _Turn,
    direct: dict[str | None, str | None],
    unclaimed: dict[str, Unclaimed],
) -> OldChat | None:
    name, session_id = transcript.key, session_of_key(transcript.key)
    if not session_id and (":" not in name or _MAIN.fullmatch(name)):
        rest = unclaimed.setdefault(name, Unclaimed())
        origin = transcript.entry.table("origin") or transcript.entry.table("delivery", "origin")
        rest.people |= {turn.person, origin.text("from")} - {""}
        if not (session_id := turn.chat):
            return rest.chat
        name = f"{name}/{session_id}"
    if not (session_id and session_id.startswith("discord:@")):
        chat = old.chat(name, session_id, OTHER_PLATFORM)
        if chat and session_id and session_id.startswith("discord:"):
            chat.in_group = True
        return chat
    known = f"discord:{direct[session_id]}" if direct.get(session_id) else None
    return old.chat(name, known, "OpenClaw kept no id of this direct chat, which /whoami shows")


def place_unclaimed(old: OldBot, unclaimed: dict[str, Unclaimed]) -> None:
    """They are one person's if nobody else could write to the bot, or is known to have."""
    allowed = {
        f"{platform}:{person}"
        for platform in PLATFORMS
        if (channel := old.settings.get(("channels", platform)))
        for person in channel.value.get("allow_from", ())
    }
    for name, rest in unclaimed.items():
        person = person_of(min(allowed)) if len(allowed) == 1 and rest.people == allowed else ""
        why = "these turns do not say who wrote them, and several people may have"
        # Under that name they join the turns that do say so.
        known_as = f"{name}/{person}" if person else name
        if (rest.chat.current or rest.chat.past) and (chat := old.chat(known_as, person, why)):
            chat.current += _signed(rest.chat.current, person)
            chat.current.sort(key=lambda entry: entry.at)
            chat.past += _signed(rest.chat.past, person)


def _signed(entries: list[Entry], person: str) -> list[Entry]:
    return [replace(e, source=e.source or person) if e.kind is Kind.USER else e for e in entries]


def _turns(transcript: Transcript, places: dict[str, str | None]) -> list[_Turn]:
    turns: list[_Turn] = []
    at = 0.0
    for event in transcript.events:
        at = max(at, moment(event.get("timestamp"), at))
        if event.get("type") == "reset":
            for turn in turns:
                turn.is_past = True
        if event.get("type") != "message" or not isinstance(event.get("message"), dict):
            continue
        message = event["message"]
        if message.get("role") == "user":
            turns.append(_opened(message, at, transcript, places))
        elif entry := _answer(message, at):
            last = turns[-1].entries[-1] if turns else None
            is_over = not last or (last.kind is Kind.ASSISTANT and not last.tool_calls)
            if is_over and last and last.text == entry.text:
                continue  # the record of its delivery
            if is_over:  # such as a job's message, which may have been for someone else
                turns.append(_Turn())
            turns[-1].entries.append(entry)
    for turn in turns:
        turn.is_past |= not transcript.is_current
    return [turn for turn in turns if turn.person or turn.entries[-1].text not in _SILENCE]


def _opened(
    message: dict[str, Any], at: float, transcript: Transcript, places: dict[str, str | None]
) -> _Turn:
    text, told = _unwrapped(text_in(message.get("content")))
    own = Keys(message).table("__openclaw")
    if not (told or own.has("senderId")):
        told = _unwrapped(_prompt_for(text, at, transcript.prompts))[1]
    user = own.text("senderId") or str(message.get("senderId") or told.get("sender_id") or "")
    name = own.text("senderName") or str(message.get("senderName") or told.get("sender") or "")
    chat = places.get(own.table("transport").text("conversationRef"))
    written_in = session_of_key(transcript.key) or str(told.get("chat_id") or "")
    platform = own.table("transport").text("channel") or message.get("sourceChannel")
    platform = str(platform or written_in.partition(":")[0].replace("user", "discord"))
    # Early versions name no platform, but Discord's ids are far longer than Telegram's.
    if not platform and user.isdigit() and transcript.entry.text("lastChannel") in PLATFORMS:
        platform = "discord" if len(user) > 15 else "telegram"
    person = f"{platform}:{user}" if platform in PLATFORMS and user.isdigit() else ""
    chat = chat or _written_in(told, person)
    source = person or person_of(session_of_key(transcript.key) or ":")
    return _Turn([Entry(Kind.USER, text, at=at, source=source, speaker=name)], person, chat)


def _written_in(told: dict[str, Any], person: str) -> str | None:
    """The chat of a message, for a transcript whose own session is not known or is shared."""
    where = f"{told.get('chat_id')} {told.get('conversation_label')}"
    if group := re.search(r"(?:^telegram:|\bid:)(-\d+)(?:\W+topic:(\d+))?", where):
        topic = told.get("topic_id") or group[2]
        return f"telegram:{group[1]}:{topic}" if topic else f"telegram:{group[1]}"
    if told.get("is_group_chat") or told.get("group_subject") or not person:
        return None
    return person.replace("discord:", "discord:@")


def _prompt_for(text: str, at: float, prompts: list[dict[str, Any]]) -> str:
    """The last prompt that was sent before the message was stored, if it holds those words."""
    earlier = (p for p in reversed(prompts) if moment(p.get("ts"), at + 1) <= at)
    prompt = text_in(value_at(next(earlier, {}), ("data", "prompt")))
    return prompt if text and prompt.endswith(text) else ""


def _unwrapped(text: str) -> tuple[str, dict[str, Any]]:
    """A person's own words, and what the blocks before them say of the message."""
    told: dict[str, Any] = {}
    text = _INTERNAL.sub("", text)
    while found := _BLOCK.match(text) or _STAMP.match(text):
        if found.re is _BLOCK and found[1].startswith("Conversation info") and not told:
            told = next(json_lines(" ".join((found[2] or "").split("\n")).encode(), []), {})
        text = text[found.end() :]
    if not told and (found := _ENVELOPE.match(text)):
        text = text[found.end() :]
        if not found[3].startswith("-"):
            told = {"chat_id": found[1].lower(), "sender": found[2], "sender_id": found[3]}
    return text.strip(), told


def _answer(message: dict[str, Any], at: float) -> Entry | None:
    text = text_in(content := message.get("content"))
    if message.get("role") == "toolResult":
        call, name = str(message.get("toolCallId") or ""), str(message.get("toolName") or "")
        failed = message.get("isError") is True
        return Entry(Kind.TOOL_RESULT, text, at=at, call_id=call, tool_name=name, is_error=failed)
    text, calls = _DIRECTIVE.sub("", text).strip(), tuple(_calls(content))
    is_said = message.get("role") == "assistant" and (text or calls)
    return Entry(Kind.ASSISTANT, text, at=at, tool_calls=calls) if is_said else None


def _calls(content: object) -> Iterator[ToolCall]:
    for part in content if isinstance(content, list) else ():
        if isinstance(part, dict) and part.get("type") == "toolCall":
            arguments = json.dumps(part.get("arguments") or {}, ensure_ascii=False)
            yield ToolCall(str(part.get("id") or ""), str(part.get("name")), arguments)
