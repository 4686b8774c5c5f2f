"""Exports in the shapes that Telegram Desktop, DiscordChatExporter, ChatGPT and Claude write."""

import io
import json
import zipfile
from datetime import UTC, datetime

MARCH_2021 = 1_614_600_000  # Monday 1 March, 12:00 UTC
ROOT = "00000000-0000-4000-8000-000000000000"


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def saved(value, **options):
    return json.dumps(value, **{"ensure_ascii": False, "indent": 1} | options).encode()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, bytes) else saved(value))
    return data.getvalue()


def telegram_message(number, text, user=1002, name="Ann", at=None, **fields):
    at = MARCH_2021 + 60 * number if at is None else int(at)
    times = {"date": iso(at + 3600)[:19], "date_unixtime": str(at)}
    sender = {"from": name, "from_id": f"user{user}"}
    return {"id": number, "type": "message", **times, **sender, "text": text, **fields}


def telegram_service(number, action, **fields):
    times = {"date": iso(MARCH_2021)[:19], "date_unixtime": str(MARCH_2021)}
    return {"id": number, "type": "service", **times, "action": action, "text": "", **fields}


def telegram_chat(messages, name="Allotment", kind="private_supergroup", number=1234567890):
    return {"name": name, "type": kind, "id": number, "messages": messages}


def telegram_account(*chats, left=()):
    return {
        "about": "Here is the data you requested.",
        "personal_information": {"user_id": 1002, "first_name": "Ann"},
        "contacts": {"about": "", "list": [{"first_name": "Bob", "date": "2020-01-01T00:00:00"}]},
        "chats": {"about": "", "list": chats},
        "left_chats": {"about": "", "list": left},
    }


def discord_user(number, name, nickname=None, bot=False):
    return {"id": str(number), "name": name, "nickname": nickname, "isBot": bot, "roles": []}


def discord_message(number, content, author=None, **fields):
    return {
        "id": str(800_000_000_000_000_000 + number),
        "type": "Default",
        "timestamp": f"2021-03-01T14:{number:02}:00.25+02:00",
        "timestampEdited": None,
        "content": content,
        "author": author or discord_user(3002, "ann", "Ann"),
        **{name: [] for name in ("attachments", "embeds", "stickers", "reactions", "mentions")},
        **fields,
    }


def discord_channel(messages):
    return {
        "guild": {"id": "9", "name": "Gardeners"},
        "channel": {"id": "2002", "type": "GuildTextChat", "name": "general", "topic": None},
        "dateRange": {"after": None, "before": None},
        "messages": messages,
        "messageCount": len(messages),
    }


def chatgpt_node(parent, role, *parts, at=None, kind="text", **fields):
    content = {"content_type": kind, "parts": parts}
    message = {"author": {"role": role, "name": None}, "create_time": at, "content": content}
    return {"parent": parent, "message": message | {"recipient": "all", "metadata": {}} | fields}


def chatgpt_conversation(title, at, current, **nodes):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    return {"title": title, "create_time": at, "mapping": mapping, "current_node": current}


def chatgpt_exchange(title, at, question, answer):
    asked = chatgpt_node("root", "user", question, at=at + 0.5)
    answered = chatgpt_node("q", "assistant", answer, at=at + 5)
    return chatgpt_conversation(title, at, "a", q=asked, a=answered)


def claude_message(number, sender, text, **fields):
    return {
        "uuid": f"m{number}",
        "text": text,
        "content": [{"type": "text", "text": text, "citations": []}],
        "sender": sender,
        "created_at": f"2021-03-01T12:{number:02}:00.000000Z",
        "attachments": [],
        "files": [],
        **fields,
    }


def claude_conversation(name, *messages):
    return {"uuid": f"c-{name}", "name": name, "account": {"uuid": "a"}, "chat_messages": messages}
