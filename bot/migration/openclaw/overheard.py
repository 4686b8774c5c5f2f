"""The talk in Telegram groups that OpenClaw heard and did not answer."""

import json

from bot.migration.history import moment
from bot.migration.old_bot import OldBot
from bot.migration.openclaw.state import Database
from bot.migration.source import Keys
from runtime.messages import Entry, Kind

_KEPT = (
    "WHERE plugin_id = 'telegram' AND namespace LIKE '%telegram.message-cache' ORDER BY entry_key"
)


def add_overheard(old: OldBot, db: Database) -> None:
    """Call it after the transcripts are read. OpenClaw keeps their messages here too."""
    answered = {
        (session_id, entry.text)
        for (session_id, _), chat in old.chats.items()
        for entry in (*chat.current, *chat.past)
    }
    for row in db.rows("plugin_state_entries", _KEPT):
        message = Keys(json.loads(row["value_json"])).table("sourceMessage")
        group, sender = message.table("chat"), message.table("from")
        session_id = f"telegram:{group.text('id')}"
        if message.flag("is_topic_message", False):
            session_id += f":{message.text('message_thread_id')}"
        text = message.text("text") or message.text("caption")
        is_talk = text and not text.startswith("/") and not sender.flag("is_bot", False)
        if not (is_talk and group.text("id").startswith("-")) or (session_id, text) in answered:
            continue
        if chat := old.chat(f"{session_id}/overheard", session_id, ""):
            name = f"{sender.text('first_name')} {sender.text('last_name')}".strip()
            at = moment((message.number("date") or 0) * 1000, 0)
            source = f"telegram:{sender.text('id')}"
            chat.past.append(Entry(Kind.CONTEXT, text, at=at, source=source, speaker=name))
