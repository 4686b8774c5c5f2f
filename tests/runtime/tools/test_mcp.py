import asyncio
import logging
import os
import re
import socket
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.messages import Image
from runtime.tools.base import ToolResult
from runtime.tools.box import Toolbox
from runtime.tools.mcp import CHECK_EVERY, McpServers, tool_name
from runtime.tools.settings import McpSettings
from tests.fakes.clock import FakeClock
from tests.fakes.site import FakeSite
from tests.fakes.waiting import until
from tests.runtime.tools.using import call
from tests.world import free_port

SERVER = [sys.executable, str(Path(__file__).parents[2] / "fakes" / "mcp_server.py")]
GIVEN = {"Place": "its own", "Authorization": "Bearer hunter22", "API_KEY": "swordfish"}
SILENT = [sys.executable, "-c", "import sys; sys.stdin.read()"]


class Rig:
    def __init__(self, stack):
        self.clock, self.port, self._stack = FakeClock(), free_port(), stack

    async def listen(self):
        process = await asyncio.create_subprocess_exec(*SERVER, str(self.port))
        self._stack.push_async_callback(process.wait)
        self._stack.callback(lambda: process.returncode is None and process.kill())

        def listening():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", self.port))

        await until(listening, 60)

    async def connect(self, transport=None, **keys):
        if transport == "http":
            await self.listen()
            keys |= {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": GIVEN}
        elif transport:
            keys |= {"command": SERVER, "env": GIVEN}
        self.servers = McpServers(McpSettings(servers={"s": keys}), self.clock)
        self._stack.push_async_callback(self.servers.close)
        self.servers.start()
        await self.servers.settled()

    async def use(self, tool, **arguments):
        return await call(Toolbox(self.servers.tools), tool_name("s", tool), **arguments)

    async def pause(self):
        """Wait for the next pause, end it, and return its length."""
        await until(lambda: any(not alarm.done() for alarm in self.clock.alarms))
        self.clock.advance(seconds := min(self.clock.alarms.values()) - self.clock.now())
        return seconds

    @property
    def problem(self):
        return self.servers.problems["s"]


@pytest.fixture
async def rig():
    async with AsyncExitStack() as stack:
        yield Rig(stack)


def gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


both = pytest.mark.parametrize("transport", ["stdio", "http"])


@both
async def test_every_page_of_tools_is_declared_and_results_are_text(rig, transport, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ours")
    await rig.connect(transport)
    assert rig.problem is None
    tools = {tool.name: tool for tool in rig.servers.tools}
    assert len(tools) == 10
    add = tools["mcp_s__add"]
    assert (add.description, add.spec().parameters["required"]) == ("Add two numbers.", ["a", "b"])
    assert [name for name, tool in tools.items() if not tool.tags(None).runs_alone] == [add.name]
    assert (await rig.use("add", a=2, b=3)).text == "5"
    assert [(await rig.use(n)).text for n in ("files.read", "files_read")] == ["dotted", "plain"]
    picture = await rig.use("picture")
    assert picture == ToolResult("A cat:\n[image 1]", images=(Image("image/png", "iVBORw=="),))
    bad = await rig.use("add", a="two", b=3)
    assert bad.is_error
    assert "integer" in bad.text
    seen = (await rig.use("secrets")).text
    assert "its own" in seen
    assert not any(secret in seen for secret in ("sk-ours", "hunter22", "swordfish"))
    assert "hunter22" not in (await rig.use("add", a="hunter22", b=3)).text  # errors quote too

    await rig.use("grow")
    assert await rig.pause() == CHECK_EVERY
    await until(lambda: len(rig.servers.tools) == 11)
    assert (await rig.use("extra")).text == "plain"


@both
async def test_in_an_outage_tools_stay_declared_and_fail_at_once_until_it_is_back(rig, transport):
    await rig.connect(transport)
    declared = rig.servers.tools
    assert "may have taken effect" in (await rig.use("die")).text
    await until(lambda: rig.problem)
    assert "is down" in (await rig.use("add", a=1, b=1)).text
    if transport == "http":
        await rig.listen()
    assert await rig.pause() == 1
    await until(lambda: not rig.problem, 60)
    assert (await rig.use("add", a=1, b=1)).text == "2"
    assert rig.servers.tools is declared


async def test_a_slow_call_times_out_and_a_frozen_server_is_ended(rig, caplog):
    caplog.set_level(logging.INFO, "runtime")
    await rig.connect("stdio", timeout="2s")
    assert "took too long" in (await rig.use("dawdle")).text
    pid = int((await rig.use("pid")).text)
    assert (await rig.use("freeze")).is_error
    assert await until(lambda: rig.problem) == "it does not answer"
    await until(lambda: gone(pid))
    assert "MCP server s: ready to serve" in caplog.text


async def test_closing_ends_a_server_that_never_answered(tmp_path):
    note = tmp_path / "pid"
    deaf = {"command": ["sh", "-c", "echo $$ > pid; exec sleep 100"], "cwd": tmp_path}
    servers = McpServers(McpSettings(servers={"s": deaf}), FakeClock())
    servers.start()
    pid = int(await until(lambda: note.exists() and note.read_text(), 60))
    await servers.close()
    await until(lambda: gone(pid))


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"command": "/no/such/program"}, "it cannot be started: No such file or directory"),
        ({"command": "echo", "args": ["not json"]}, "it closed the connection"),
        ({"command": SILENT, "connect_timeout": "0.05s"}, "it does not answer"),
    ],
)
async def test_a_server_that_never_works_is_retried_with_longer_pauses(rig, keys, why):
    await rig.connect(**keys)
    assert (rig.problem, rig.servers.tools) == (why, ())
    assert [await rig.pause() for _ in range(4)] == [1, 2, 4, 8]


async def test_a_refused_key_is_named_by_its_status_and_not_quoted(rig):
    async with FakeSite() as site:
        site.page("/mcp", "who are you?", status=401)
        await rig.connect(url=f"{site.url}/mcp?key=hush", headers={"Authorization": "Bearer hush"})
    assert "401" in rig.problem
    assert "hush" not in rig.problem


async def test_without_the_extra_the_problem_names_it(rig, monkeypatch):
    monkeypatch.delitem(sys.modules, "runtime.tools.mcp.connection", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    await rig.connect("stdio")
    assert "longthread[mcp]" in rig.problem


@given(st.sets(st.tuples(st.sampled_from(["a", "a_b"]), st.text("ab_. é", max_size=80))))
def test_names_are_valid_and_distinct(pairs):
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
