"""One chat through the daemon and the Telegram emulator, and one job."""

import asyncio
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.real_servers.servers import Keys
from bot.app.daemon import Daemon
from bot.auth import client
from bot.config.load import settings_from
from bot.config.settings import Settings
from runtime.system.clock import SystemClock
from tests.fakes.telegram_api import FakeTelegram
from tests.world import ADMIN, free_port

PATIENCE = 1800  # seconds for one step
DOOR_CODE = "4711"
JOB = {
    "name": "bread",
    "cron": "0 0 1 1 *",
    "prompt": "Tell Ann to take the bread out.",
    "deliver_to": f"telegram:{ADMIN}",
}


@dataclass
class Chat:
    telegram: FakeTelegram
    daemon: Daemon
    running: asyncio.Task
    data: Path
    faults: list[str] = field(default_factory=list)
    _seen: int = 0

    def values(self, query: str) -> list:
        with closing(sqlite3.connect(self.data / "longthread.db")) as db:
            return [value for (value,) in db.execute(query)]

    async def until(self, condition) -> None:
        async with asyncio.timeout(PATIENCE):
            while not condition():
                if self.running.done():
                    raise SystemExit(f"The daemon ended: {self.running.exception()}")
                await asyncio.sleep(0.2)

    async def say(self, text: str) -> tuple[str, list[str]]:
        """All that the bot posts in return, and the tools that it calls."""
        calls = "SELECT source FROM transcript WHERE kind = 'tool_result' ORDER BY id"
        before, began = len(self.values(calls)), time.monotonic()
        print(f"> {text}", flush=True)
        self.telegram.say(text, name="Ann")
        await self.until(lambda: not self.telegram.unconfirmed)
        posted = await self.posted()
        tools = [source.removeprefix("tool:") for source in self.values(calls)[before:]]
        print(f"  ({time.monotonic() - began:.0f} s; tools: {', '.join(tools) or 'none'})")
        if not posted:
            self.require("a reply", False)
        return posted, tools

    async def posted(self) -> str:
        await asyncio.wait_for(self.daemon.settled(), PATIENCE)
        await asyncio.sleep(3)  # a preview is withdrawn only after its reply
        new = [sent.text for sent in self.telegram.visible(ADMIN)[self._seen :]]
        self._seen += len(new)
        for text in new:
            print("< " + text.replace("\n", "\n  "), flush=True)
        return "\n".join(new)

    def require(self, what: str, held: bool) -> None:
        """What Longthread must get right with any model."""
        print(f"  {'ok' if held else 'FAILED'}: {what}", flush=True)
        self.faults += [] if held else [what]

    def observe(self, what: str, held: bool) -> None:
        """What is up to the model."""
        print(f"  {'ok' if held else 'the model missed'}: {what}", flush=True)


async def hold_chat(provider: Keys, folder: Path) -> list[str]:
    """Prints the chat, and returns the requirements that it failed."""
    async with FakeTelegram() as telegram:
        config = {
            "data_dir": str(folder / "data"),
            "admins": [f"telegram:{ADMIN}"],
            "providers": {"main": provider},
            # The model makes up addresses, and this run must stay on loopback.
            "agents": {"default": {"tools": {"deny": ["web_fetch"]}}},
            "runtime_profiles": {
                "default": {"compaction": {"threshold_messages": 14, "recent_keep": 2}}
            },
            "channels": {"telegram": telegram.settings},
            "jobs": [JOB],
            "gateway": {"port": free_port()},
        }
        settings = settings_from(config)
        daemon = Daemon(settings, SystemClock(), grace=0)
        chat = Chat(telegram, daemon, asyncio.create_task(daemon.run()), folder / "data")
        try:
            await chat.until(lambda: telegram.polling)
            await _talk(chat)
            await _job(chat, settings)
        except TimeoutError:
            chat.require(f"a step within {PATIENCE} s", False)
        finally:
            chat.running.cancel()
            await asyncio.wait([chat.running])
    failed = "SELECT data FROM events WHERE json_extract(data, '$.outcome') = 'failed'"
    chat.require("no turn ended in an error", not chat.values(failed))
    return chat.faults


async def _talk(chat: Chat) -> None:
    workspace = chat.data / "workspaces" / f"telegram%3A{ADMIN}"
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / "door.txt").write_text(f"The door code is {DOOR_CODE}.")

    _, tools = await chat.say("hello")
    chat.require("a greeting needs no tool", not tools)
    await chat.say("My dog is called Biscuit.")
    await chat.say("Remind me in 3 hours to water the plants")
    hours = chat.values("SELECT (next_at - strftime('%s')) / 3600.0 FROM jobs WHERE maker != ''")
    chat.observe("one reminder, due in 3 hours", [round(h) for h in hours] == [3])
    reply, tools = await chat.say("What does door.txt say?")
    chat.observe("it reads the file and reports it", "read_file" in tools and DOOR_CODE in reply)

    fillers = [f"What is the capital of {land}?" for land in ("Italy", "Peru", "Egypt", "Japan")]
    while fillers and not chat.values("SELECT id FROM transcript WHERE kind = 'summary'"):
        await chat.say(fillers.pop(0))
    notices = [sent.text for sent in chat.telegram.sent if sent.silent]
    chat.require("a compaction, with its notice", any("Summarised" in text for text in notices))
    summary, _ = await chat.say("/summary")
    chat.observe("the summary keeps the dog's name", "Biscuit" in summary)
    reply, _ = await chat.say("What is my dog called?")
    chat.observe("it answers from the summarised part", "Biscuit" in reply)


async def _job(chat: Chat, settings: Settings) -> None:
    await chat.say("Remind me in 1 minute to take the bread out")
    soon = "SELECT id FROM jobs WHERE maker != '' AND IFNULL(next_at, 0) < strftime('%s') + 120"
    made = bool(chat.values(soon))
    chat.observe("a job, due in a minute", made)
    if not made:
        print("  (running the configured job in its place)")
        await asyncio.wait_for(client.call(settings, "jobs/run", name=JOB["name"]), PATIENCE)
    ended = "SELECT state FROM job_runs WHERE state != 'running'"
    await chat.until(lambda: chat.values(ended))
    await chat.posted()
    chat.require("the job runs and posts", chat.values(ended) == ["ok"])
    chat.observe("it gives the reminder", "bread" in chat.telegram.visible(ADMIN)[-1].text.lower())
