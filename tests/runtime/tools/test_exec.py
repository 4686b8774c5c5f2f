import asyncio
import os
import re
import signal

import pytest

from runtime.tools.base import ToolContext, ToolError
from runtime.tools.builtin import sandbox
from runtime.tools.workspace import Workspace
from tests.fakes.site import FakeSite
from tests.fakes.waiting import until
from tests.runtime.tools.using import LINGERS, box, call, lingering, use_sandbox


class Admin:
    def __init__(self):
        self.asked = []

    async def approve(self, caller, command):
        self.asked.append(command)
        if "forbidden" in command:
            raise ToolError("An admin refused.")


@pytest.fixture
def context(tmp_path):
    workspace = Workspace.of("telegram:1", tmp_path / "data" / "workspaces", 1_000_000)
    return ToolContext(workspace, host=Admin())


@pytest.fixture(params=[True, False], ids=["sandboxed", "approved"])
async def run(request, context, tmp_path, monkeypatch):
    await use_sandbox(request.param, tmp_path, monkeypatch)
    return lambda command, **keys: call(
        box(exec={"enabled": True, **keys}), "exec", context, command=command
    )


sandboxed = pytest.mark.parametrize("run", [True], indirect=True)
approved = pytest.mark.parametrize("run", [False], indirect=True)


async def test_output_errors_and_the_exit_code_come_back(run, context):
    assert (await run('echo "it\'s $((1+1))" > f; cat ~/f -')).text == "it's 2"
    assert (context.workspace.root / "f").exists()
    failed = await run(r"printf 'a\377'; echo b >&2; exit 3")
    assert (failed.text, failed.is_error) == ("a\ufffdb\n[exit code 3]", True)
    assert "NUL" in (await run("a\0")).text


async def test_output_is_limited(run):
    text = (await run("seq 10000", max_output_chars=30)).text
    assert re.fullmatch(r"1\n2\n.{16}\n\[[^]]* left out ...]\n9999\n10000", text, re.S)
    assert "stopped for printing more" in (await run("yes")).text


@pytest.mark.parametrize(("rest", "says"), [("", "(no output)"), ("; wait", "stopped after 1 s")])
async def test_nothing_outlives_a_command_or_its_timeout(run, context, rest, says):
    assert says in (await run(LINGERS + rest, timeout="1s" if rest else "1m")).text
    await until(lambda: not lingering(context.workspace.root))


@approved
async def test_a_process_that_left_the_group_cannot_hold_the_call(run):
    command = "setsid sh -c 'echo $$ > pid; exec sleep 100' & until [ -s pid ]; do :; done; cat pid"
    os.kill(int((await run(command)).text), signal.SIGKILL)  # it raises unless that is alive


async def test_the_quota_stops_a_command_and_a_full_workspace_can_be_emptied(run, context):
    assert "workspace is full" in (await run("head -c 5000000 /dev/zero > big")).text
    assert (context.workspace.root / "big").stat().st_size < 1_001_000
    assert (await run("echo more > other")).is_error
    assert not (await run("rm big other")).is_error
    assert "workspace is full" in (await run("touch $(seq 300); sleep 100")).text
    assert not (await run("rm ./*")).is_error
    assert context.workspace.used() == 0


async def test_a_command_cannot_lock_us_out_of_the_workspace(run, context):
    await run("mkdir -p a/b; touch a/b/f; chmod 0 a/b/f; chmod 555 a/b; chmod 0 a .")
    modes = [(context.workspace.root / p).stat().st_mode & 0o777 for p in ("", "a", "a/b", "a/b/f")]
    assert modes == [0o700, 0o700, 0o700, 0o600]


@sandboxed
async def test_the_sandbox_shows_one_workspace_and_asks_nobody(run, context, tmp_path, monkeypatch):
    other = Workspace.of("telegram:2", context.workspace.root.parent).locate("theirs")
    files = [other, tmp_path / "data" / "longthread.db", tmp_path / "config.toml"]
    for file in files:
        file.write_text("hidden")
    command = f"cat {' '.join(map(str, files))} ../*/theirs"
    assert (await run(command)).text.count("No such file") == 4
    assert not context.host.asked

    # Even if the data lies inside a system folder.
    (tmp_path / "program").write_text("shown")
    monkeypatch.setattr(sandbox, "SHOWN", (*sandbox.SHOWN, str(tmp_path)))
    result = await run(f"cat {tmp_path}/program {other}; touch {tmp_path}/program")
    assert all(part in result.text for part in ("shown", "No such file", "Read-only"))


@sandboxed
async def test_the_sandbox_has_a_network_only_if_allowed(run):
    async with FakeSite() as site:
        command = f": > /dev/tcp/127.0.0.1/{site.port}"
        assert (await run(command)).is_error
        assert not (await run(command, network=True)).is_error


@approved
async def test_without_a_sandbox_each_command_needs_approval(run, context, tmp_path):
    tools = box(exec={"enabled": True})
    commands = ["touch a", "touch forbidden"]
    results = await asyncio.gather(*(call(tools, "exec", context, command=c) for c in commands))
    assert [result.text for result in results] == ["(no output)", "An admin refused."]
    assert context.host.asked == commands
    alone = await call(tools, "exec", ToolContext(context.workspace), command="touch b")
    assert "no admin to ask" in alone.text
    assert os.listdir(context.workspace.root) == ["a"]  # noqa: PTH208
    assert (tmp_path / "bin" / "bwrap.runs").read_text() == "\n"
    assert await sandbox.problem() == "bubblewrap fails here: no namespaces"


async def test_a_missing_bubblewrap_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert await sandbox.problem() == "bubblewrap (bwrap) is not installed"
