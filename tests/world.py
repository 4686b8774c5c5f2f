"""The real daemon between the emulators of both platforms and of a model."""

import asyncio
import copy
import itertools
import json
import os
import random
import socket
import sqlite3
from contextlib import AsyncExitStack, closing, suppress

import aiohttp

from bot.app.daemon import Daemon
from bot.config.load import settings_from
from tests import postgres
from tests.fakes.clock import FakeClock
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.model import Answer
from tests.fakes.telegram_api import FakeTelegram
from tests.fakes.waiting import until

ADMIN, MEMBER, STRANGER, GROUP = 1001, 1002, 6666, -100500
SUMMARY = "They talked."


def _ports():
    """Below the range that outgoing connections use, and apart from other test workers' ports."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    ports = range(20_000 + worker, 32_000, workers)
    return itertools.cycle(random.SystemRandom().sample(ports, len(ports)))


_PORTS = _ports()


def free_port():
    for port in itertools.islice(_PORTS, 50):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no free port")


def merged(base, overrides):
    result = copy.deepcopy(base)
    for key, value in overrides.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if nested else copy.deepcopy(value)
    return result


def to_toml(value, top=True):
    if isinstance(value, dict):
        pairs = [f"{json.dumps(key)} = {to_toml(item, False)}" for key, item in value.items()]
        return "\n".join(pairs) if top else "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(to_toml(item, False) for item in value) + "]"
    return json.dumps(value, ensure_ascii=False)


def is_alarm(text):
    """The admins' news of a provider. Most tests talk in the admin's chat, and are not about it."""
    return text.startswith(("⚠️ The provider ", "✅ The provider "))


def wants_summary(seen):
    return seen.messages[-1].text.startswith("Write a summary")


def said(seen):
    """The newest thing a person said, without what the daemon put before it."""
    text = next(m.text for m in reversed(seen.messages) if m.role == "user")
    return text.rpartition(" wrote:\n")[2]


def everything(seen):
    return "\n".join(message.text for message in seen.messages)


def chatty(seen):
    return SUMMARY if wants_summary(seen) else f"re: {said(seen)[:40]}"


def rounds_made(seen):
    roles = [message.role for message in seen.messages]
    return roles[len(roles) - roles[::-1].index("user") :].count("assistant")


def saying(*answers):
    """A model that gives these answers, one per round, in every turn."""
    return lambda seen: answers[rounds_made(seen)]


def calling(*calls, then="done"):
    """A model that makes these calls, one per round, in every turn."""

    def respond(seen):
        if wants_summary(seen):
            return SUMMARY
        rounds = rounds_made(seen)
        more = seen.tools_allowed and rounds < len(calls)
        return Answer(calls=[calls[rounds]]) if more else then

    return respond


class Gate:
    """A model that holds back some answers until the test lets them through."""

    def __init__(self, holds, respond=chatty):
        self.held = 0
        self.opened = asyncio.Event()
        self._holds, self._respond = holds, respond

    async def __call__(self, seen):
        if self._holds(seen):
            self.held += 1
            await self.opened.wait()
        return self._respond(seen)

    async def reached(self, count=1):
        await until(lambda: self.held >= count)


class World:
    def __init__(self, folder, model, store_url=None):
        self.store_url = store_url  # of a PostgreSQL database
        self.folder = folder
        self.data = folder / "data"
        self.model = model
        self.model.respond = chatty
        self.telegram = FakeTelegram()
        self.discord = FakeDiscord()
        self.clock = FakeClock()
        self.port = free_port()
        self.task = None

    async def __aenter__(self):
        self._stack = AsyncExitStack()
        for fake in (self.model, self.telegram, self.discord):
            await self._stack.enter_async_context(fake)
        if self.store_url:
            self._server = self._stack.enter_context(postgres.connected(self.store_url))
        self._stack.push_async_callback(self.stop)
        return self

    async def __aexit__(self, *exception):
        await self._stack.aclose()

    def config(self, platforms=("telegram",), profile=None, provider=None, **overrides):
        model = self.model
        channels = {
            "telegram": self.telegram.settings | {"allow_from": [MEMBER], "rate_limit": False},
            "discord": self.discord.settings | {"allow_from": [2001, 2002], "rate_limit": False},
        }
        main = {"kind": model.kind, "model": model.model, "base_url": model.base_url}
        base = {
            "data_dir": str(self.data),
            "admins": [f"telegram:{ADMIN}"],
            "providers": {"main": main | {"api_key": model.api_key} | (provider or {})},
            "runtime_profiles": {"default": profile or {}},
            "channels": {name: channels[name] for name in platforms},
            "limits": {"messages_per_minute": 0},
            "gateway": {"port": self.port},
        }
        if self.store_url:
            base["store"] = {"url": self.store_url}
        return merged(base, overrides)

    def config_file(self, **options):
        path = self.folder / "config.toml"
        path.write_text(to_toml(self.config(**options)))
        return path

    async def start(self, **options):
        self._options = options
        self.daemon = Daemon(settings_from(self.config(**options)), self.clock, grace=0)
        self.task = asyncio.create_task(self.daemon.run())
        platforms = options.get("platforms", ["telegram"])
        await until(lambda: self.task.done() or all(map(self._connected, platforms)))
        if self.task.done():
            task, self.task = self.task, None
            task.result()

    def _connected(self, platform):
        return self.telegram.polling if platform == "telegram" else self.discord.connected

    async def stop(self):
        """With no grace period, so whatever is under way is cut off."""
        if task := self.task:
            self.task = None
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled(), task.exception()
            await until(lambda: not self.telegram.polling and not self.discord.connected)

    async def restart(self):
        await self.stop()
        await self.start(**self._options)

    async def post(self, text, **where):
        """Say something on Telegram, and return once the daemon has stored it."""
        self.telegram.say(text, **where)
        await until(lambda: not self.telegram.unconfirmed)

    async def say(self, text, **where):
        """Say something on Telegram, and return all that the bot then posts, but `is_alarm`s."""
        before = len(self.telegram.sent)
        await self.post(text, **where)
        await self.daemon.settled()
        return [sent.text for sent in self.telegram.sent[before:] if not is_alarm(sent.text)]

    async def ask(self, text, **where):
        """Say something and return the next reply, without waiting for background work."""
        sent, before = self.telegram.sent, len(self.telegram.sent)
        chat = self.telegram.say(text, **where)

        def reply():
            aloud = (s.text for s in sent[before:] if s.chat == chat and not s.silent)
            return next(itertools.filterfalse(is_alarm, aloud), None)

        return await until(reply)

    async def talk(self, turns, text="turn {}"):
        return [line for n in range(turns) for line in await self.say(text.format(n))]

    async def health(self):
        url = f"http://127.0.0.1:{self.port}/healthz"
        async with aiohttp.ClientSession() as http, http.get(url) as response:
            return response.status, await response.json()

    @property
    def last(self):
        """The model's newest request."""
        return self.model.requests[-1]

    @property
    def notices(self):
        return [sent.text for sent in self.telegram.sent if sent.silent]

    def rows(self, query, *values):
        if self.store_url:
            return self._server.execute(query, values).fetchall()
        with closing(sqlite3.connect(self.data / "longthread.db")) as db:
            return db.execute(query, values).fetchall()

    def tables_with(self, text):
        """On PostgreSQL, whose files a test cannot search as it does SQLite's."""
        tables = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return [
            table
            for (table,) in tables
            if any(text.lower() in str(v).lower() for r in self.rows(f"TABLE {table}") for v in r)
        ]

    def change(self, statement):
        if self.store_url:
            self.rows(statement)
            return
        with closing(sqlite3.connect(self.data / "longthread.db")) as db, db:
            db.execute(statement)

    def events(self, kind):
        return [json.loads(d) for (d,) in self.rows("SELECT data FROM events WHERE type = ?", kind)]

    def kinds(self):
        query = "SELECT kind FROM transcript ORDER BY session_id, id"
        return [kind for (kind,) in self.rows(query)]

    def put_file(self, name, text, chat=ADMIN):
        folder = self.data / "workspaces" / f"telegram%3A{chat}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
