"""Plug-ins, installed as packages and used through the `longthread` command."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from importlib import import_module

import pytest

from tests.fakes.waiting import until
from tests.process import ROOT, ended, logged, longthread, spawned
from tests.world import ADMIN, calling, free_port

PASSWORD = "open-sesame-4711"

ROOMS = """
from dataclasses import replace

from longthread_demo.channel import LineChannel

class Rooms(LineChannel):
    def incoming(self, message_id, chat, user, text):
        return super().incoming(message_id, f"room-of-{user}", user, text, topic="t", in_group=True)

    async def deliver(self, to, text, key):
        await super().deliver(replace(to, chat=to.chat.removeprefix("room-of-")), text, key)
"""
FAULTY = """
import asyncio

from bot.plugins import *
from longthread_demo.command import ROLL
from longthread_demo.tool import COUNT_WORDS

async def nothing(call): ...
async def fail(call): raise RuntimeError("no dice")
async def hang(call): await asyncio.Event().wait()

QUIET, FAIL, HANG = (PluginCommand("Misbehave", run) for run in (nothing, fail, hang))
WORDY = PluginCommand("x" * 101, nothing)

class Unfinished(PluginProvider): ...

class Unplugged(PluginProvider):
    async def start(self): raise OSError("no cable")
    async def complete(self, request): ...

class Keys(BaseChannelSettings):
    token: Secret

class Crashing(PluginChannel):
    settings_class = Keys
    async def run(self, receive): raise KeyError(self.settings.token.get_secret_value())
    async def deliver(self, to, text, key): ...

class Unmade(Crashing):
    def __init__(self, *given): raise ValueError("no parts")
"""
# Each entry point of the faulty package that cannot be loaded, with the reason that is given.
REFUSED = {
    ("tool", "missing", "no_such_module:TOOL"): "ModuleNotFoundError",
    ("tool", "exits", "faulty_exit:TOOL"): "SystemExit: 3",
    ("tool", "read_file", "faulty:COUNT_WORDS"): "Longthread itself uses that name",
    ("tool", "count_words", "faulty:COUNT_WORDS"): "longthread-demo 1.0 has that name",
    ("tool", "misnamed", "faulty:COUNT_WORDS"): "must have its entry point's name",
    ("command", "stop", "faulty:ROLL"): "Longthread itself uses that name",
    ("command", "Roll-Twice", "faulty:ROLL"): "its name must be",
    ("command", "bare", "faulty:nothing"): "not a PluginCommand",
    ("command", "wordy", "faulty:WORDY"): "its description must be",
    ("provider", "openai", "faulty:Unplugged"): "Longthread itself uses that name",
    ("provider", "unfinished", "faulty:Unfinished"): "does not define complete",
    ("channel", "telegram", "faulty:Crashing"): "Longthread itself uses that name",
    ("channel", "gone", "faulty:Gone"): "AttributeError",
}
LOADED = [
    *(("command", name, f"faulty:{name.upper()}") for name in ("quiet", "fail", "hang")),
    *(("channel", name, f"faulty:{name.title()}") for name in ("crashing", "unmade")),
    ("provider", "unplugged", "faulty:Unplugged"),
]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    offline = "--no-index", "--no-build-isolation", "--disable-pip-version-check"
    install = sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", target
    subprocess.run([*install, ROOT / "examples" / "longthread-demo"], check=True)
    return target


@pytest.fixture
def demo(demo_folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(demo_folder), prepend=os.pathsep)


def lay_out_package(folder, monkeypatch, points, **modules):
    """What pip would leave of a package named shaky."""
    (info := folder / "site" / "shaky-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: shaky\nVersion: 0.1\n")
    lines = (f"[longthread.{kind}s]\n{name} = {to}\n" for kind, name, to in points)
    (info / "entry_points.txt").write_text("".join(lines))
    for name, source in modules.items():
        (info.parent / f"{name}.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)


@pytest.fixture
def faulty(demo, tmp_path, monkeypatch):
    modules = {"faulty": FAULTY, "faulty_exit": "raise SystemExit(3)"}
    lay_out_package(tmp_path, monkeypatch, [*REFUSED, *LOADED], **modules)


class LineClient:
    """A person on the example's channel."""

    def __init__(self, reader, writer):
        self._reader, self._writer = reader, writer

    async def hears(self, pattern):
        """The first match in the lines to come."""
        async with asyncio.timeout(20):
            while not (found := re.search(pattern, line := await self._line())):
                assert line, "the connection ended"
        return found

    async def ask(self, text, pattern=".+"):
        self._writer.write(f"{text}\n".encode())
        return await self.hears(pattern)

    async def _line(self):
        return (await self._reader.readline()).decode()


@asynccontextmanager
async def connected(port, name):
    async with asyncio.timeout(60):
        while True:
            try:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
                break
            except OSError:
                await asyncio.sleep(0.05)
    with closing(writer):
        writer.write(f"{name} {PASSWORD}\n".encode())
        yield LineClient(reader, writer)


async def test_the_examples_four_plugins_work_in_the_daemon(world, demo, monkeypatch):
    (world.folder / "password").write_text(PASSWORD)
    monkeypatch.setenv("LONGTHREAD_CHANNELS__LINES__PORT", str(port := free_port()))

    def configure(*allowed):
        lines = {"password_file": "password", "allow_from": list(allowed), "agent": "bird"}
        return world.config_file(
            platforms=["telegram", "discord"],
            admins=["lines:Ana"],
            providers={"polly": {"kind": "Parrot"}},
            agents={
                "bird": {"provider": "polly"},
                "innumerate": {"provider": "polly", "tools": {"deny": ["count_*"]}},
            },
            channels={"lines": lines},
            chats={"lines:007": {"agent": "innumerate"}},
            jobs=[
                {"name": "tea", "every": "1d", "prompt": "tea", "agent": "bird"}
                | {"deliver_to": "lines:Ana"}
            ],
        )

    file = configure("007")
    async with (
        spawned("run", "--config", file) as daemon,
        connected(port, "Ana") as admin,
        connected(port, "007") as member,
        connected(port, "Cy") as stranger,
    ):
        assert (await admin.ask("count one two three"))[0] == "Squawk: 3 words"
        assert (await member.ask("count one two"))[0] == "Squawk: count one two"
        assert (await admin.ask("/roll 1"))[0] == "You rolled a 1."
        await admin.ask("/help", "/roll – Roll a die")
        assert ("roll", "Roll a die") in await until(lambda: world.telegram.commands)
        assert "roll" in await until(lambda: world.discord.commands)

        code = (await stranger.ask("hello", r"/approve (\w+)"))[1]
        await admin.ask(f"/approve {code}", "may now talk to me")
        await stranger.ask("hello", "Squawk: hello")
        assert "lines:Cy" in (await admin.ask("/deny Lines:Cy"))[0]

        assert (await longthread("jobs", "run", "tea", "--config", file)).code == 0
        await admin.hears("Squawk: tea")

        configure()
        daemon.send_signal(signal.SIGHUP)
        await logged(daemon, "Reloaded")
        await member.ask("hello", r"add 007 to allow_from under \[channels.lines\]")

        daemon.terminate()
        assert (await ended(daemon)).code == 0


async def test_allow_chats_admits_a_plugins_group_and_its_jobs(world, demo, monkeypatch):
    lay_out_package(world.folder, monkeypatch, [("channel", "rooms", "rooms:Rooms")], rooms=ROOMS)
    rooms = {"password": PASSWORD, "port": (port := free_port()), "allow_chats": ["room-of-Bo"]}
    file = world.config_file(platforms=[], channels={"rooms": rooms})
    async with (
        spawned("run", "--config", file),
        connected(port, "Bo") as member,
        connected(port, "Cy") as stranger,
    ):
        await stranger.ask("hello", "room-of-Cy to allow_chats")
        await member.ask("/whoami", "This chat: rooms:room-of-Bo:t")
        order = {"action": "add", "prompt": "stretch", "cron": "0 0 1 1 *"}
        world.model.respond = calling(("schedule", order))
        await member.ask("remind me", "done")
        world.model.respond = lambda seen: "Stretch now."
        assert (await longthread("jobs", "run", "1", "--config", file)).code == 0
        await member.hears("Stretch now")


@pytest.mark.parametrize(
    ("keys", "faults"),
    [
        (
            {"channels": {"lines": {"pasword": PASSWORD}}},
            ['channels.lines.pasword: unknown key. Did you mean "password"?'],
        ),
        (
            {
                "admins": ["lines:"],
                "providers": {"main": {"kind": "parot"}},
                "channels": {"lines": {"port": "many", "allow_from": ["two words"]}},
            },
            [
                'admins[1]: must be "lines:" and an id',
                'Did you mean "parrot"?',
                "channels.lines.password: is required",
                "channels.lines.port: must be a whole number",
                "channels.lines.allow_from: must hold ids with no spaces",
            ],
        ),
    ],
)
async def test_a_plugins_settings_are_checked_like_the_others(world, demo, keys, faults):
    code, _, err = await longthread("config", "check", "--config", world.config_file(**keys))
    assert (code, [fault for fault in faults if fault not in err]) == (2, [])
    assert PASSWORD not in err


def unnamed(text):
    return [
        name
        for (kind, name, _), reason in REFUSED.items()
        if not re.search(f"{kind} plug-in {name} of shaky 0.1 cannot be used: .*{reason}", text)
    ]


async def test_broken_plugins_are_named_and_the_rest_goes_on(world, faulty, monkeypatch):
    monkeypatch.setenv("CRASHING_BOT_TOKEN", token := "token-of-the-crashing-one")
    port = free_port()
    file = world.config_file(
        admins=["lines:Ana", "gone:Ana", f"telegram:{ADMIN}"],
        providers={"spare": {"kind": "unplugged"}},
        channels={
            "lines": {"password": PASSWORD, "port": port},
            "gone": {"allow_from": ["Bo"], "key_of_its_own": 1},
            "unmade": {"token": "t-o-k-e-n"},
        },
        jobs=[{"name": "tea", "every": "1d", "prompt": "tea", "deliver_to": "gone:Ana"}],
        tools={"timeout": "1s"},
    )
    async with spawned("run", "--config", file) as daemon, connected(port, "Ana") as admin:
        assert (await admin.ask("/quiet"))[0] == "Done."
        for command in "/fail", "/hang":
            assert "Something went wrong" in (await admin.ask(command))[0]
        await admin.ask("/model spare")
        assert (await admin.ask("hello"))[0] == "re: hello"
        assert {"count_words", "read_file"} <= set(world.last.tools)
        assert await world.ask("hello") == "re: hello"
        status, health = await world.health()
        daemon.terminate()
        code, _, log = await ended(daemon)
    assert (code, status, unnamed(log)) == (0, 503, [])
    assert all(name in str(health) for name in ("gone", "unmade", "crashing"))
    assert "unmade of shaky 0.1 cannot start: ValueError: no parts" in log
    assert "unplugged of shaky 0.1 cannot start: OSError: no cable" in log
    assert "KeyError" in log
    assert token not in log


async def test_doctor_names_each_plugin(world, faulty):
    file = world.config_file(platforms=[], providers={"polly": {"kind": "parrot"}})
    code, out, _ = await longthread("doctor", "--json", "--config", file)
    checks = json.loads(out)["checks"]
    failed = [c["text"] for c in checks if (c["check"], c["status"]) == ("plug-ins", "failed")]
    assert (code, unnamed("\n".join(failed)), len(failed)) == (1, [], len(REFUSED))
    assert "The channel plug-in lines of longthread-demo 1.0 is loaded." in out
    assert "parrot answers" in out


def test_the_example_and_the_manual_import_only_the_public_names():
    sources = [ROOT / "docs" / "plugins.md", *(ROOT / "examples").rglob("*.py")]
    text = "\n".join(source.read_text() for source in sources)
    imports = re.findall(r"^from ((?:bot|channels|runtime)\S*) import (\([^)]*|.*)", text, re.M)
    assert {module for module, _ in imports} == {"bot.plugins"}
    names = {name for _, listed in imports for name in re.findall(r"\w+", listed)}
    assert names <= set(import_module("bot.plugins").__all__)
