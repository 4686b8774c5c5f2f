"""`mcp.files`, with the files that READMEs give and editors save."""

import asyncio
import json
import logging
import os
import re
import shlex
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config.files import ConfigError
from bot.config.load import load_settings
from bot.config.mcp_files import server_name
from bot.config.report import report
from runtime.system.masking import mask
from runtime.tools.settings import is_server_name
from tests.fakes.waiting import until
from tests.process import ROOT
from tests.runtime.tools.test_mcp import SERVER
from tests.world import calling, free_port

NOTES = {"command": "npx", "args": ["-y", "notes", 8080], "env": {"DEBUG": True, "NONE": None}}
PLAIN = json.dumps({"mcpServers": {"notes": NOTES}}, indent=2)


@pytest.fixture
def loaded(tmp_path):
    def load(content, toml="", name="mcp.json"):
        if isinstance(content, dict):
            content = json.dumps({"mcpServers": content})
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        (config := tmp_path / "config.toml").write_text(f'[mcp]\nfiles = "{name}"\n{toml}')
        return load_settings(config)

    return load


def revealed(table):
    return {name: value.get_secret_value() for name, value in table.items()}


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        "// mine\n" + PLAIN.replace("8080", "8080, /* the port */"),
        PLAIN[1:-1],
        json.dumps({"notes": NOTES})[1:-1] + ",",
        json.dumps({"inputs": [], "servers": {"notes": NOTES | {"type": "STDIO"}}}),
        json.dumps({"editor.fontSize": 12, "mcp": {"servers": {"notes": NOTES}}}),
        {"notes": NOTES | {"disabled": False, "autoApprove": [], "url": "", "headers": {}}},
        {"notes": NOTES | {"command": "npx -y", "args": ["notes", "8080"]}},
        {"notes": NOTES, "off": {"disabled": True, "url": "${UNSET}"}, "no": {"enabled": False}},
        "// .cursor/mcp.json\n" + PLAIN[1:-1],
        {"//": "mine", "notes": NOTES | {"type": "local"}, "no": NOTES | {"isActive": False}},
        {"notes": NOTES | {"command": "cmd", "args": ["/c", "npx", *NOTES["args"]]}},
    ],
    ids=range(14),
)
def test_every_spelling_of_a_file_gives_the_same_server(loaded, content):
    [(name, server)] = loaded(content).mcp.servers.items()
    assert (name, *server.command, *server.args) == ("notes", "npx", "-y", "notes", "8080")
    assert revealed(server.env) == {"DEBUG": "true"}


def test_remote_servers(loaded):
    servers = loaded(
        {
            "a": {"type": "streamable-http", "url": "https://a.test/sse", "timeout": 30_000},
            "b": {"serverUrl": "https://b.test/sse", "env": {"X": "1"}, "timeout": 30},
            "c": {"type": "sse", "url": "https://c.test/mcp/", "headers": {"X-Id": " 7 "}},
            "d": {"transportType": "sse", "baseUrl": "https://d.test/events", "timeout": "1800"},
        }
    ).mcp.servers
    assert [(s.transport, s.url, s.timeout) for s in servers.values()] == [
        ("http", "https://a.test/sse", 30),
        ("sse", "https://b.test/sse", 30),
        ("sse", "https://c.test/mcp/", 60),
        ("sse", "https://d.test/events", 1800),
    ]
    assert revealed(servers["c"].headers) == {"X-Id": "7"}


def test_variables_and_paths(loaded, monkeypatch, tmp_path):
    monkeypatch.setenv("CITY", "Porto")
    monkeypatch.setenv("NOTES_ID", "n-123456")
    (tmp_path / ".env").write_text("A=file\nB=file\n")
    args = ["${CITY}/${env:CITY}", "$CITY", "${UNSET:-none}", "$5", "${input:notes-id}"]
    entry = {"command": "/opt/My Notes/run", "args": args, "cwd": "${workspaceFolder}${/}src"}
    entry |= {"envFile": "../.env", "env": {"B": "entry"}}
    server = loaded({"notes": entry}, name=".vscode/mcp.json").mcp.servers["notes"]
    assert server.args == ("Porto/Porto", "Porto", "none", "$5", "n-123456")
    assert (server.command, server.cwd) == (("/opt/My Notes/run",), tmp_path / "src")
    assert revealed(server.env) == {"A": "file", "B": "entry"}
    assert server.masked("Porto n-123456") == "Porto [secret]"


def test_args_may_use_the_entrys_own_env_and_a_shells_own_braces(loaded):
    args = ["--header", "Authorization:${AUTH_HEADER}", "echo ${file%.md} ${#all[@]}"]
    entry = {"command": "npx", "args": args, "env": {"AUTH_HEADER": "Bearer n-123456"}}
    server = loaded({"notes": entry}).mcp.servers["notes"]
    assert server.args == ("--header", "Authorization:Bearer n-123456", args[2])
    assert "123456" not in server.masked("got n-123456")


@pytest.mark.parametrize(
    ("tools", "offered"), [(["*"], "rw"), (["r"], "r"), ([], ""), ([{"name": "r"}], "rw")]
)
def test_a_list_of_tools_is_all_that_the_agents_get(loaded, tools, offered):
    server = loaded({"notes": NOTES | {"tools": tools}}).mcp.servers["notes"]
    assert "".join(filter(server.offers, "rw")) == offered


def test_names_are_made_fit_and_a_table_wins(loaded):
    path = "github.com/example/servers/tree/main/src/time"
    names = ["Brave Search", "a.b", "a-b", path, "天気", "notes"]
    settings = loaded(dict.fromkeys(names, NOTES), '[mcp.servers.notes]\ncommand = "mine"')
    shown = [re.sub("[0-9a-f]{6}$", "#", name) for name in settings.mcp.servers]
    assert shown == ["notes", "Brave-Search", "a-b-#", "a-b", "main-src-time-#", "server-#"]
    assert settings.mcp.servers["notes"].command == ("mine",)
    assert 'mcp server Brave-Search: stdio, from "Brave Search" in ' in "\n".join(report(settings))


@given(st.text())
def test_any_name_becomes_one_that_a_table_would_take(name):
    assert is_server_name(server_name(name, set()))


def test_credentials_are_masked_wherever_the_file_has_them(loaded):
    args = [
        "--api-key",
        "SECRET1x",
        "--token=SECRET2x",
        "--header",
        "Authorization: Bearer SECRET3x",
    ]
    args += [
        "postgresql://me:SECRET4x@db.test/shop",
        '{"apiKey":"SECRET5x"}',
        "--keyspace",
        "public",
    ]
    url = "https://a.test/s/SECRET6xxxxxxxxxxxxxxxxxxxxx/mcp?apiKey=SECRET7x&profile=public"
    remote = {"url": url, "headers": {"Authorization": "Bearer SECRET8x"}}
    settings = loaded({"a": {"command": "run", "args": args}, "b": remote})
    masked = mask(f"{args} {url} SECRET8x", settings.secrets())
    assert "SECRET" not in masked + "".join(report(settings))
    assert masked.count("public") == 2


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ('{\n"mcpServers": {\n"a": {"env": {"K": "hunter22" "b"}}}}', ", line 3, column 31"),
        ("{\n“mcpServers”: {}}", "is not valid JSON. The line has curly"),
        (f"```json\n{PLAIN}\n```", "belongs to the README"),
        ("", "is empty"),
        ("[" * 5000, "nested too deeply"),
        ('{"theme": "dark"}', "lists no servers"),
        ({"a": "hunter22"}, "mcpServers.a: must be an object"),
        ({"a": {"args": []}}, "mcpServers.a: needs either command or url"),
        ({"a": {"type": "http", "command": "x"}}, "mcpServers.a.url: is required"),
        ({"a": {"type": "ws", "url": "ws://a.test"}}, 'a.type: must be "stdio", "http" or "sse"'),
        ({"a b": {"command": "x", "args": "hunter22"}}, 'mcpServers."a b".args: must be a list'),
        ({"a": {"command": "x", "args": ["", {}]}}, "a.args[2]: must be text"),
        ({"a": {"command": "x", "env": {"K": "${UNSET}"}}}, "a.env.K: needs the variable UNSET"),
        ({"a": {"command": "x", "envFile": "gone"}}, "a.envFile: the file cannot be read"),
        ({"a": {"url": "hunter22"}}, "a.url: must be an address"),
        ({"a": {"url": "http://a.test", "headers": {"K": "hunter22\né"}}}, "a: the header K"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_error_names_the_file_and_the_place_and_no_value(loaded, tmp_path, content, says):
    with pytest.raises(ConfigError, match=re.escape(says)) as error:
        loaded(content)
    assert str(tmp_path / "mcp.json") in str(error.value)
    assert "hunter22" not in str(error.value)


async def results(world, *tools):
    await world.daemon.app.agents.servers.settled()
    world.model.respond = calling(*((tool, {}) for tool in tools))
    await world.say("go")
    return [message.text for message in world.last.messages if message.role == "tool"]


async def test_the_documented_file_gives_a_chat_the_servers_tools(world, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    page = (ROOT / "docs" / "tools.md").read_text().partition("### `mcpServers` JSON")[2]
    file = world.folder / "mcp.json"
    file.write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    (program := world.folder / "notes-server").write_text(f"#!/bin/sh\nexec {shlex.join(SERVER)}")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{world.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("NOTES_KEY", "swordfish")
    await world.start(mcp={"files": [str(file)]})
    [environment] = await results(world, "mcp_My-Notes__secrets")
    assert "'NOTES_KEY': '[secret]'" in environment
    assert "swordfish" not in caplog.text


async def test_an_sse_server_without_its_disabled_tools(world):
    port, file = free_port(), world.folder / "mcp.json"
    entry = {"url": f"http://127.0.0.1:{port}/sse", "headers": {"X-Place": "here"}}
    file.write_text(json.dumps({"mcpServers": {"old": entry | {"disabledTools": ["die"]}}}))

    def listening():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    process = await asyncio.create_subprocess_exec(*SERVER, str(port), "sse")
    try:
        await until(listening)
        await world.start(mcp={"files": [str(file)]})
        assert "'x-place': 'here'" in (await results(world, "mcp_old__secrets"))[0]
        assert "mcp_old__die" not in world.last.tools
        assert "mcp_old__pid" in world.last.tools
    finally:
        process.kill()
        await process.wait()
