import re

import pytest

from bot import texts
from bot.config.files import ConfigError
from bot.config.load import settings_from
from runtime.providers.base import ToolSpec
from runtime.tokens import estimate_tokens
from tests.fakes.model import Answer
from tests.fakes.site import FakeSite
from tests.fakes.waiting import until
from tests.runtime.tools.test_mcp import SERVER, SILENT
from tests.runtime.tools.using import LINGERS, lingering, use_sandbox
from tests.world import ADMIN, GROUP, MEMBER, calling, said

EXEC = {"exec": {"enabled": True}}


@pytest.fixture
async def sandboxed(tmp_path, monkeypatch):
    await use_sandbox(True, tmp_path, monkeypatch)


def folder(world, chat=ADMIN):
    return world.data / "workspaces" / f"telegram%3A{chat}"


async def result(world, name, user=ADMIN, **arguments):
    world.model.respond = calling((name, arguments))
    assert (await world.say("go", user=user))[-1] == "done"
    return world.last.messages[-1].text


@pytest.mark.parametrize("chat", [ADMIN, GROUP])
async def test_the_prompt_and_the_default_tools_stay_under_1500_tokens(world, chat):
    await world.start(profile={"compact_context": False})  # the longer prompt
    await world.say("@longthread_bot hi", chat=chat)
    assert {"send_file", "web_fetch", "chart", "schedule", "remember"} <= set(world.last.tools)
    assert not {"exec", "web_search", "find_tools"} & set(world.last.tools)
    assert world.last.tokens < 1500  # the whole request, as the server counts it
    specs = [ToolSpec(**tool["function"]) for tool in world.last.body["tools"]]
    assert estimate_tokens(world.last.system) + sum(spec.tokens for spec in specs) < 1500


async def test_send_file_reaches_the_chat_unless_it_is_empty_or_too_large(world):
    for name, size in [("a.txt", 3), ("empty", 0), ("huge", 10_000_001)]:
        world.put_file(name, "x" * size)
    await world.start()
    assert await result(world, "send_file", path="a.txt", caption="Here") == "Sent a.txt."
    assert "is empty" in await result(world, "send_file", path="empty")
    assert "larger than" in await result(world, "send_file", path="huge")
    assert "no file" in await result(world, "send_file", MEMBER, path="a.txt")
    files = [(sent.chat, sent.text, sent.file) for sent in world.telegram.sent if sent.file]
    assert files == [(ADMIN, "Here", ("a.txt", b"xxx"))]


async def test_the_quota_is_each_chats_own(world):
    world.put_file("big", "x" * 1_000_000)
    await world.start(tools={"workspace_quota_mb": 1})
    assert "is full" in await result(world, "write_file", path="a", content="a")
    assert "Wrote" in await result(world, "write_file", MEMBER, path="a", content="a")


async def test_a_tool_that_takes_too_long_is_an_error_and_the_turn_goes_on(world):
    async with FakeSite() as site:
        site.page("/search", None)
        search = {"kind": "searxng", "url": site.url}
        await world.start(tools={"timeout": "0.05s", "web_search": search})
        assert "took too long" in await result(world, "web_search", query="a")


async def test_each_agent_has_its_own_allow_and_deny_lists(world):
    access = {"allow": ["*_file"], "deny": ["write_*", "edit_*", "delete_*"]}
    chats = {f"telegram:{MEMBER}": {"agent": "reader"}}
    await world.start(agents={"reader": {"tools": access}}, chats=chats)
    assert "no tool named" in await result(world, "write_file", MEMBER, path="a", content="a")
    assert world.last.tools == ["read_file", "send_file"]
    assert "Wrote" in await result(world, "write_file", path="a", content="a")


async def test_an_admins_tool_is_declared_to_all_and_runs_for_admins_alone(world):
    await world.start(agents={"default": {"tools": {"admin_only": ["write_*"]}}})
    assert "is for admins" in await result(world, "write_file", MEMBER, path="a", content="a")
    assert "write_file" in world.last.tools
    assert not (folder(world, MEMBER) / "a").exists()
    assert "Wrote" in await result(world, "write_file", path="a", content="a")


async def test_exec_runs_env(world, sandboxed, monkeypatch):
    for name in ("OPENAI_API_KEY", "TELEGRAM_BOT_TOKEN", "ANYTHING_ELSE"):
        monkeypatch.setenv(name, "do-not-show")
    await world.start(tools=EXEC)
    text = await result(world, "exec", command="env")
    assert "HOME=/workspace" in text
    for secret in ("do-not-show", world.model.api_key, world.telegram.settings["token"]):
        assert secret not in text


async def test_without_a_sandbox_env_waits_for_an_admins_button(world, tmp_path, monkeypatch):
    await use_sandbox(False, tmp_path, monkeypatch)
    monkeypatch.setenv("OPENAI_API_KEY", "do-not-show")
    world.model.respond = calling(("exec", {"command": "touch ran; env"}))
    await world.start(tools=EXEC)
    await world.post("go", user=MEMBER)
    question = await until(lambda: next((s for s in world.telegram.sent if s.buttons), None))
    assert question.chat == ADMIN
    assert not (folder(world, MEMBER) / "ran").exists()
    world.telegram.press(question.buttons[0][0])
    await until(lambda: "done" in world.telegram.texts(MEMBER))
    assert "PATH=" in world.last.messages[-1].text
    assert "do-not-show" not in world.last.messages[-1].text


async def test_stop_during_a_long_tool_call_ends_all_that_it_started(world, sandboxed):
    world.model.respond = calling(("exec", {"command": f"{LINGERS}; wait"}))
    await world.start(tools=EXEC)
    await world.post("go")
    await until((folder(world) / "started").exists)
    assert lingering(folder(world))
    assert await world.say("/stop") == [texts.STOPPED]
    await until(lambda: not lingering(folder(world)))
    assert await result(world, "exec", command="echo next") == "next"


async def test_two_people_in_two_chats_run_commands_at_the_same_moment(world, sandboxed):
    def respond(seen):
        if seen.messages[-1].role == "tool":
            return seen.messages[-1].text
        wait = "until [ -e go ]; do sleep .01; done"
        command = f"echo {said(seen)} | tee mine >> /tmp/f; {wait}; cat ../*/mine /tmp/f"
        return Answer(calls=[("exec", {"command": command})])

    world.model.respond = respond
    await world.start(tools=EXEC)
    await world.post("one")
    await world.post("two", user=MEMBER)
    folders = [folder(world, chat) for chat in (ADMIN, MEMBER)]
    await until(lambda: all((each / "mine").exists() for each in folders))
    for each in folders:
        (each / "go").touch()
    await world.daemon.settled()
    assert [world.telegram.texts(chat) for chat in (ADMIN, MEMBER)] == [["one\none"], ["two\ntwo"]]


async def test_a_hanging_mcp_server_holds_up_neither_the_start_a_chat_nor_another(world, caplog):
    caplog.set_level("INFO", "runtime")
    servers = {"hangs": {"command": SILENT, "connect_timeout": "1h"}, "sums": {"command": SERVER}}
    access = {"deny": ["mcp_sums__die"]}
    await world.start(mcp={"servers": servers}, agents={"default": {"tools": access}})
    assert await world.say("hi") == ["re: hi"]
    await until(lambda: "sums is up" in caplog.text, 60)
    assert await result(world, "mcp_sums__add", a=2, b=3) == "5"
    assert "mcp_sums__die" not in world.last.tools


def test_an_mcp_servers_secrets_may_come_from_files(tmp_path):
    (tmp_path / "env").write_text('# keys\nKEY="a=b"\n\nOTHER = c\n')
    (tmp_path / "headers").write_text("Authorization: Bearer d\n")
    servers = {
        "a": {"command": "run 'a b'", "env_file": "env"},
        "b": {"url": "https://b.test/mcp/", "headers_file": "headers"},
    }
    settings = settings_from({"mcp": {"servers": servers}}, tmp_path)
    assert settings.mcp.servers["a"].command == ("run", "a b")
    assert set(settings.secrets()) >= {"a=b", "c", "Bearer d"}


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ({"tools": {"web_fetch": {"allow_private": ["http://a.test"]}}}, "no scheme or port"),
        ({"tools": {"web_search": {"kind": "brave", "url": "https://a.test"}}}, "needs an api_key"),
        ({"mcp": {"servers": {"a": {}}}}, "mcp.servers.a: needs either command or url"),
        ({"mcp": {"servers": {"a__b": {"command": "a"}}}}, "single - or _"),
        ({"mcp": {"servers": {"a": {"url": "a.test"}}}}, "starts with http://"),
        ({"mcp": {"servers": {"a": {"command": "a", "headers": {"A": "b"}}}}}, "headers with url"),
        (
            {"mcp": {"servers": {"a": {"url": "http://a.test", "headers": {"A": "b\n"}}}}},
            "one line",
        ),
    ],
)
def test_a_bad_setting_is_explained(data, says):
    with pytest.raises(ConfigError, match=re.escape(says)):
        settings_from(data)


@pytest.mark.parametrize("how", ["delete_file", "/forget"])
async def test_folders_of_any_depth_can_be_erased(world, how):
    await world.start()
    assert "Wrote" in await result(world, "write_file", path="a/" * 1200 + "x", content="x")
    if how == "/forget":
        assert await world.say("/forget confirm") == [texts.FORGOTTEN]
    else:
        assert await result(world, "delete_file", path="a") == "Deleted a."
    assert not (folder(world) / "a").exists()
