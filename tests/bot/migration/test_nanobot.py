"""Moving in from nanobot."""

import os

import pytest

from bot.config.load import load_settings
from tests.bot.migration.folders import DISCORD_TOKEN, KEY, THEN, TOKEN, write
from tests.fakes.waiting import until
from tests.world import GROUP, MEMBER, STRANGER, calling, everything, said


async def test_the_daemon_goes_on_where_nanobot_stopped(nanobot, new, world):
    call = {"id": "c1", "function": {"name": "read_file", "arguments": '{"path": "config.json"}'}}
    nanobot.session(
        "telegram:1001",
        "My cat is called Biscuit 🐈",
        {"role": "user", "content": "Show your settings"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": f"apiKey is {KEY}"},
        {"role": "assistant", "content": "Done."},
        {"role": "user", "content": "/pairing approve ABCD-EFGH", "_command": True},
    )
    nanobot.session(f"telegram:{GROUP}:topic:7", "We meet at the lighthouse")
    nanobot.jobs({})
    write(nanobot.folder / "pairing.json", {"approved": {"telegram": ["1003|cy"]}})
    write(nanobot.workspace / "SOUL.md", "Speak like a sailor.")
    write(nanobot.workspace / "skills" / "knots" / "SKILL.md", "Tie a bowline.")
    await new.move_in(nanobot, world)
    await world.say("What is my cat called?")
    seen = everything(world.last)
    assert "wrote:\nMy cat is called Biscuit 🐈" in seen
    assert "14 Nov 2023 at 22:13 WET" in seen
    assert "apiKey is [secret]" in seen
    assert "ABCD" not in seen
    assert "sailor" in world.last.system
    assert "knots: Tie a bowline." in world.last.system
    assert "Water the ferns" in (await world.say("/jobs"))[0]
    await world.say(f"{world.telegram.mention} Where?", user=MEMBER, chat=GROUP, topic=7)
    assert "lighthouse" in everything(world.last)
    assert "Biscuit" not in everything(world.last)
    assert await world.say("Hello", user=1003) == ["re: Hello"]
    assert await world.say("Hello", user=STRANGER) != ["re: Hello"]


async def test_a_long_history_is_searched_beyond_the_view(nanobot, new, world):
    nanobot.session(
        "telegram:1001", "The safe opens with tangerine", *map("line {}".format, range(200))
    )
    await new.move_in(nanobot, world)
    world.model.respond = calling(("search_history", {"query": "safe"}))
    await world.say("Look")
    [searched] = [seen for seen in world.model.requests if seen.messages[-1].role == "tool"]
    assert len(searched.messages) <= 50
    assert "tangerine" in searched.messages[-1].text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edited_file_reads_like_a_clean_one(nanobot, new, monkeypatch, encoding):
    new.run(nanobot)
    text = """{ // mine
      agents: {defaults: {model: 'custom/fake-model', timezone: 'Europe/Lisbon'}},
      providers: {custom: {api_key: "${OLD_KEY}", api_base: "http://127.0.0.1:9/v1/"}, groq: {}},
      /* the bot */ channels: {telegram: {enabled: "true", token: "${OLD_TOKEN}",
                                          allow_from: [1002, " 1001 ",]}},
    }"""
    nanobot.config.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (nanobot.folder / ".env").write_bytes(f'export OLD_KEY="{KEY}"\r\n'.encode(encoding))
    assert "needs OLD_TOKEN; set it" in new.run(nanobot)
    monkeypatch.setenv("OLD_TOKEN", TOKEN)
    report = new.run(nanobot)
    assert "Nothing was added." in report
    assert "--overwrite" not in report
    assert "OLD_" not in report


@pytest.mark.parametrize(
    ("model", "servers", "table"),
    [
        (
            "anthropic/claude-x",
            ["openrouter", "anthropic"],
            {"kind": "anthropic", "model": "claude-x"},
        ),
        (
            "anthropic/claude-x",
            ["groq", "openrouter"],
            {"preset": "openrouter", "model": "anthropic/claude-x"},
        ),
        ("openrouter/a/b", ["openrouter"], {"preset": "openrouter", "model": "a/b"}),
        ("openrouter/auto", ["openrouter"], {"preset": "openrouter", "model": "openrouter/auto"}),
        ("gpt-x", ["deepseek", "openai"], {"kind": "openai-responses", "model": "gpt-x"}),
        (
            "kimi-k",
            ["openai", "moonshot"],
            {"kind": "openai", "base_url": "https://api.moonshot.ai/v1", "model": "kimi-k"},
        ),
    ],
)
def test_a_model_goes_to_the_server_that_nanobot_picks(nanobot, new, model, servers, table):
    providers = {name: {"apiKey": f"key-of-{name}"} for name in servers}
    write(nanobot.config, {"agents": {"defaults": {"model": model}}, "providers": providers})
    report = new.run(nanobot)
    assert new.tables["providers"] == {servers[-1]: table | {"api_key": f"key-of-{servers[-1]}"}}
    assert all(f"the provider {name}: no model" in report for name in servers[:-1])


def test_presets_become_fallbacks_and_choices(nanobot, new):
    presets = {name: {"model": name, "provider": "custom"} for name in ("fast", "slow", "odd")}
    presets["sub"] = {"model": "openai-codex/gpt"}
    agent = {"modelPreset": "fast", "fallbackModels": ["sub", "slow"]}
    nanobot.configure(modelPresets=presets, agents={"defaults": agent})
    assert "openai-codex/gpt: it signs in" in new.run(nanobot)
    settings = load_settings(new.config)
    default = settings.agents["default"]
    models = [settings.providers[name].model for name in (default.provider, *default.fallback)]
    assert (models, len(settings.providers)) == (["fast", "slow"], 3)


def test_the_report_names_all_that_stays(nanobot, new):
    nanobot.configure(
        agents={"defaults": {"temperature": 0.3, "disabledSkills": ["off"]}},
        channels={
            "telegram": {"allowFrom": ["1001", "ben_the_name", TOKEN]},
            "slack": {"enabled": True, "botToken": "xoxb"},
            "discord": {"enabled": False, "token": DISCORD_TOKEN},
            "email": {"enabled": False, "imapPort": 993},
        },
        tools={"mcpServers": {"signed": {"url": "http://127.0.0.1:9/mcp", "auth": "oauth"}}},
        futureKey={"x": 1},
    )
    nanobot.session("slack:C42", "Hello Slack")
    with nanobot.session("telegram:1001", "Whole").open("ab") as file:
        file.write('{"role": "user", "content": "cut é'.encode()[:-1])
    write(nanobot.workspace / "skills" / "off" / "SKILL.md", "Off.")
    write(nanobot.workspace / "report.csv", "a,b")
    (nanobot.workspace / "SOUL.md").write_bytes("Olá".encode("cp1252"))
    left = new.run(nanobot).partition("Not carried over:")[2]
    named = "temperature", "ben_the_name", "channel slack", "discord: it is turned off", "OAuth"
    for what in (
        *named,
        "futureKey",
        "slack:C42",
        "line 4",
        "skill off",
        "report.csv",
        "not UTF-8",
    ):
        assert what in left
    assert "email" not in left
    assert new.tables["channels"] == {"telegram": {"token": TOKEN, "allow_from": ["1001"]}}
    assert new.said("telegram:1001") == ["Whole"]
    new.run(nanobot, "--chat", "slack:C42=console:slack")
    assert new.said("console:slack") == ["Hello Slack"]


def test_older_versions_kept_sessions_elsewhere(nanobot, new):
    write(nanobot.folder / "sessions" / "telegram_1002.jsonl", [{"role": "user", "content": "Old"}])
    nanobot.session("discord:5:thread:6", "Thread").rename(nanobot.folder / "moved")
    write(nanobot.workspace / "sessions" / "x.jsonl", (nanobot.folder / "moved").read_text())
    nanobot.session("unified:default", "Everybody's")
    assert "it mixes all" in new.run(nanobot)
    assert (new.said(""), new.said("discord:6")) == (["Thread", "Old"], ["Thread"])


async def test_discord_is_limited_to_its_channels(nanobot, new, world):
    first, second = world.discord.channel, world.discord.other_channel
    discord = {"enabled": True, "token": DISCORD_TOKEN, "allowFrom": ["2001"]}
    nanobot.configure(channels={"discord": discord | {"allowChannels": [str(first)]}})
    await new.move_in(nanobot, world)
    for text, user, channel in [
        ("no", 2001, second),
        ("no", 2001, None),
        ("no", 2002, first),
        ("yes", 2001, first),
    ]:
        await world.discord.say(f"{world.discord.mention} {text}", user, channel)
    await until(lambda: world.model.requests)
    await world.daemon.settled()
    assert [said(seen).split()[-1] for seen in world.model.requests] == ["yes"]


def test_tools_stay_as_limited_as_they_were(nanobot, new):
    servers = {
        "my db": {"command": "db", "args": ["-r"], "env": {"PORT": 5}, "enabledTools": ["read"]},
        "web": {"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": f"Bearer {KEY}"}},
    }
    nanobot.configure(tools={"mcpServers": servers, "web": {"enable": False}})
    new.run(nanobot)
    settings = load_settings(new.config)
    names = "mcp_my-db__read", "mcp_my-db__drop", "mcp_web__any", "web_fetch", "remember"
    assert [*map(settings.agents["default"].tools.admits, names)] == [
        True,
        False,
        True,
        False,
        True,
    ]
    assert settings.mcp.servers["my-db"].args == ("-r",)
    assert not settings.tools.exec.enabled


def test_mcp_servers_come_over_whatever_their_transport_and_name(nanobot, new):
    servers = {
        "天気": {"url": "https://a.test/sse?key=1"},
        "地図": {"type": "sse", "url": "https://b.test/events"},
        "my_notes": {"type": "streamableHttp", "url": "https://c.test/sse"},
    }
    nanobot.configure(tools={"mcpServers": servers})
    new.run(nanobot)
    carried = new.tables["mcp"]["servers"]
    assert [server.get("transport") for server in carried.values()] == ["sse", "sse", None]
    assert "my_notes" in carried


def test_a_skill_keeps_its_scripts_and_not_its_links(nanobot, new, tmp_path):
    skill = nanobot.workspace / "skills" / "knots"
    write(skill / "SKILL.md", "Tie.")
    write(skill / "bin" / "tie.sh", "echo").chmod(0o755)
    write(skill / ".env", "A=b")
    (skill / "outside").symlink_to(write(tmp_path / "private", "no"))
    assert "knots/outside" in new.run(nanobot)
    copy = new.folder / "nanobot-persona" / "skills" / "knots"
    assert sorted(path.name for path in copy.rglob("*")) == ["SKILL.md", "bin", "tie.sh"]
    assert os.access(copy / "bin" / "tie.sh", os.X_OK)


def test_schedules_keep_their_makers_times_and_pauses(nanobot, new):
    group = {"originChatId": str(GROUP)}
    maker = {"user_id": MEMBER, "first_name": "Ben", "message_thread_id": 7}
    nanobot.jobs(
        {"enabled": False, "schedule": {"expr": "0 9 * * 1 30"}},
        {
            "payload": group | {"originMetadata": maker},
            "schedule": {"kind": "every", "everyMs": 3600_000},
        },
        {"payload": group, "schedule": {"kind": "at", "atMs": 4102444800_000}},
        {"name": "past", "schedule": {"kind": "at", "atMs": THEN * 1000}},
        {"name": "dream", "payload": {"kind": "system_event"}},
        {"name": "mars", "schedule": {"tz": "Mars/Olympus"}},
        {"name": "slack", "payload": {"originChannel": "slack"}},
    )
    report = new.run(nanobot)
    assert "telegram:1001: cron 0 9 * * 1 (Asia/Tokyo), paused" in report
    assert all(
        f"the schedule {name!r}: it" in report for name in ("past", "dream", "mars", "slack")
    )
    [_, (chat, person, next_at)] = new.rows(
        "SELECT session_id, maker, next_at FROM jobs ORDER BY id"
    )
    assert (chat, person, (next_at - THEN) % 3600) == (
        f"telegram:{GROUP}:7",
        f"telegram:{MEMBER}",
        0,
    )
    [job] = load_settings(new.config).jobs
    assert (job.at.timestamp(), job.deliver_to) == (4102444800, f"telegram:{GROUP}")


def test_a_heartbeat_needs_tasks_and_a_chat(nanobot, new):
    write(nanobot.workspace / "HEARTBEAT.md", "# Tasks\n<!-- add\nsome -->\n## Active Tasks\n")
    assert "heartbeat" not in new.run(nanobot).replace(str(new.folder.parent), "")
    write(nanobot.workspace / "HEARTBEAT.md", "## Active Tasks\n- Check the tide\n")
    assert "--heartbeat-to CHAT" in new.run(nanobot)
    new.run(nanobot, "--heartbeat-to", "telegram:1001")
    beat = load_settings(new.config).heartbeat
    assert (beat.prompt, beat.every, beat.deliver_to) == ("- Check the tide", 1800, "telegram:1001")
