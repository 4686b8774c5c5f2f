"""Folders of the shapes that nanobot and OpenClaw write. `make real-bots` tries the real ones."""

import base64
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import zstandard

from tests.world import merged

THEN = 1_700_000_000
KEY, TOKEN = "sk-old-0123456789abcdef", "7000001:fake-telegram-token"
DISCORD_TOKEN = "discord-token-0123456789"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list):
        content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in content)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def local(at):
    return datetime.fromtimestamp(at, UTC).astimezone().replace(tzinfo=None).isoformat()


class Nanobot:
    name = "nanobot"

    def __init__(self, home):
        self.folder = home / ".nanobot"
        self.workspace = self.folder / "workspace"
        write(self.workspace / ".nanobot" / "workspace-id", "a" * 32 + "\n")
        self.configure()

    def configure(self, **overrides):
        agent = {"workspace": "~/.nanobot/workspace", "model": "fake-model", "provider": "custom"}
        base = {
            "agents": {"defaults": agent | {"timezone": "Europe/Lisbon"}},
            "providers": {"custom": {"apiKey": KEY, "apiBase": "http://127.0.0.1:9/v1"}},
            "channels": {
                "telegram": {"enabled": True, "token": TOKEN, "allowFrom": ["1001", "1002"]}
            },
        }
        self.config = write(self.folder / "config.json", merged(base, overrides))

    def session(self, key, *lines):
        """A text is a person's message, with an answer. A dict is a line as it is."""
        messages = []
        for line in lines:
            pair = {"role": "user", "content": line}, {"role": "assistant", "content": "Noted."}
            messages += pair if isinstance(line, str) else [line]
        dated = [{"timestamp": local(THEN + n)} | message for n, message in enumerate(messages)]
        name = base64.urlsafe_b64encode(key.encode()).decode().rstrip("=")
        path = self.folder / "sessions" / ("a" * 32) / f"{name}.jsonl"
        return write(path, [{"_type": "metadata", "key": key, "metadata": {}}, *dated])

    def jobs(self, *jobs):
        payload = {"kind": "agent_turn", "message": "Water the ferns", "deliver": False}
        payload |= {"originChannel": "telegram", "originChatId": "1001", "originMetadata": {}}
        usual = {"name": "Ferns", "enabled": True, "payload": payload, "createdAtMs": THEN * 1000}
        usual["schedule"] = {"kind": "cron", "expr": "0 9 * * 1", "tz": "Asia/Tokyo"}
        rows = [merged(usual | {"id": f"j{n}"}, job) for n, job in enumerate(jobs)]
        write(self.workspace / "cron" / "jobs.json", {"version": 1, "jobs": rows})


def user(text, sender=None, name="", chat=None):
    """A message as OpenClaw's database holds it. With no sender, as its files do."""
    transport = {"channel": "telegram", "conversationRef": f"conv_{chat or sender}"}
    known = {"senderId": str(sender), "senderName": name, "transport": transport}
    return {"role": "user", "content": text} | ({"__openclaw": known} if sender else {})


def answer(text="Noted."):
    return {"role": "assistant", "content": [{"type": "text", "text": text}]}


def events(*messages, start=THEN):
    """The text "reset" stands for a /new."""
    kinds = [
        {"type": m} if isinstance(m, str) else {"type": "message", "message": m} for m in messages
    ]
    return [{"timestamp": iso(start + n)} | e for n, e in enumerate([{"type": "session"}, *kinds])]


class OpenClaw:
    name = "openclaw"

    def __init__(self, home):
        self.folder = home / ".openclaw"
        self.workspace = self.folder / "workspace"
        self.sessions = self.folder / "agents" / "main" / "sessions"
        self.database = self.sessions.parent / "agent" / "openclaw-agent.sqlite"
        self.shared = self.folder / "state" / "openclaw.sqlite"
        self.workspace.mkdir(parents=True)
        self.configure()

    def configure(self, **overrides):
        local = {"baseUrl": "http://127.0.0.1:9/v1", "apiKey": KEY, "api": "openai-completions"}
        base = {
            "models": {"providers": {"local": local}},
            "agents": {"defaults": {"model": {"primary": "local/fake-model"}}},
            "channels": {"telegram": {"botToken": TOKEN, "allowFrom": [1001, "tg:1002"]}},
        }
        self.config = write(self.folder / "openclaw.json", merged(base, overrides))

    @staticmethod
    def insert(path, table, **row):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", [*row.values()])

    def stored(self, key, lines, **entry):
        """A session in the database, where a long event is compressed."""
        node = {"current_session_id": key, "entry_json": json.dumps(entry)}
        self.insert(self.database, "session_nodes", session_key=key, **node)
        self.insert(self.database, "session_windows", session_id=key, session_key=key, created_at=1)
        for seq, text in enumerate(map(json.dumps, lines)):
            packed = zstandard.compress(text.encode()) if len(text) > 1024 else None
            row = {"event_json": None if packed else text, "event_zstd": packed}
            self.insert(self.database, "transcript_events", session_id=key, seq=seq, **row)

    def in_files(self, key, id_, lines, **entry):
        index = self.sessions / "sessions.json"
        known = json.loads(index.read_text()) if index.exists() else {}
        write(index, known | {key: {"sessionId": id_} | entry})
        write(self.sessions / f"{id_}.jsonl", lines)

    def jobs(self, *jobs):
        usual = {"name": "Ferns", "enabled": True, "createdAtMs": THEN * 1000}
        usual["schedule"] = {"kind": "cron", "expr": "0 9 * * 1", "tz": "Asia/Tokyo"}
        usual["payload"] = {"kind": "agentTurn", "message": "Water the ferns"}
        usual["delivery"] = {"mode": "announce", "channel": "telegram", "to": "1001"}
        for n, job in enumerate(jobs):
            text = json.dumps(merged(usual | {"id": f"j{n}"}, job))
            self.insert(self.shared, "cron_jobs", job_json=text, sort_order=n)
