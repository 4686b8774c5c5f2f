"""Moving in from OpenClaw."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from bot.auth.access import people_in
from bot.config.load import load_settings
from tests.bot.migration.folders import (
    DISCORD_TOKEN,
    KEY,
    THEN,
    TOKEN,
    answer,
    events,
    iso,
    user,
    write,
)
from tests.world import ADMIN, GROUP, MEMBER, calling, everything

MAIN = "agent:main:main"


def told(text, sender):
    """A message behind the block that some versions put before it."""
    facts = json.dumps(
        {"chat_id": f"telegram:{sender}", "sender_id": str(sender), "sender": "Ana"}, indent=2
    )
    return f"Conversation info (untrusted metadata):\n```json\n{facts}\n```\n\n{text}"


async def test_each_person_gets_their_own_turns_of_the_shared_session(openclaw, new, world):
    call = {"type": "toolCall", "id": "c1", "name": "read", "arguments": {"path": "a"}}
    lines = events(
        *(user("My bicycle was green", ADMIN, "Ana"), answer(), "reset"),
        *(
            user("My cat is Biscuit. " + "Purr. " * 200, ADMIN, "Ana"),
            answer("[[reply_to_current]] Sweet."),
        ),
        *(user("My hint is Quokka", MEMBER, "Ben"), {"role": "assistant", "content": [call]}),
        *({"role": "toolResult", "toolCallId": "c1", "content": "Wombat"}, answer()),
        answer("Ana's test results are in"),
        *(user("Typed in the dashboard"), answer()),
        *(user("Any tasks?"), answer("HEARTBEAT_OK")),
    )
    openclaw.stored(MAIN, lines)
    assert f"--chat '{MAIN}=CHAT'" in await new.move_in(openclaw, world)
    await world.say("Hello", user=MEMBER)
    assert [m.role for m in world.last.messages] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert "Ben wrote:\nMy hint is Quokka" in everything(world.last)
    world.model.respond = calling(("search_history", {"query": "bicycle"}))
    await world.say("Look")
    first, second, *_, found = world.last.messages
    assert ("Biscuit" in first.text, second.text, "green" in found.text) == (True, "Sweet.", True)
    assert not any(word in everything(world.last) for word in ("Quokka", "Wombat"))
    assert not any(word in str(new.dump()[0]) for word in ("test results", "dashboard"))
    await new.move_in(openclaw, world, "--chat", f"{MAIN}=console:main")
    assert new.said("console:main")[-1] == "Typed in the dashboard"


def test_older_files_name_senders_in_three_ways(openclaw, new):
    lines = events(
        *(user(told("In a block", ADMIN)), answer()),
        *(
            user(
                "[Telegram Ben (@ben) id:1002 2026-01-30 10:00 UTC] In an envelope\n[message_id: 5]"
            ),
            answer(),
        ),
        *(user("In the trajectory"), answer()),
        *(user("Nowhere"), answer()),
    )
    openclaw.in_files(MAIN, "s1", lines, origin={"from": "telegram:1001"})
    sent = {"type": "prompt.submitted", "ts": iso(THEN + 4.5), "sessionKey": MAIN}
    write(
        openclaw.sessions / "s1.trajectory.jsonl",
        [sent | {"data": {"prompt": told("In the trajectory", MEMBER)}}],
    )
    write(
        openclaw.sessions / "s0.jsonl.reset.2026",
        events(user(told("Before", ADMIN)), start=THEN - 99),
    )
    write(openclaw.sessions / "s9.jsonl.deleted.2026", events(user(told("Deleted", ADMIN))))
    openclaw.in_files(f"agent:main:telegram:group:{GROUP}:topic:7", "s2", events(user("Topic")))
    assert "it was deleted" in new.run(openclaw)
    assert new.said("telegram:1001") == ["Before", "In a block"]
    assert new.said("telegram:1002") == ["In an envelope", "In the trajectory"]
    assert new.said(f"telegram:{GROUP}:7") == ["Topic"]


def test_a_groups_earlier_file_goes_to_the_group_and_not_to_its_speaker(openclaw, new):
    said = told("In the group", ADMIN).replace("telegram:1001", f"telegram:{GROUP}")
    write(openclaw.sessions / "forgotten.jsonl", events(user(said), answer()))
    new.run(openclaw)
    assert new.said("") == new.said(f"telegram:{GROUP}") == ["In the group"]


def test_turns_without_a_sender_are_the_only_persons(openclaw, new):
    openclaw.configure(channels={"telegram": {"allowFrom": [ADMIN]}})
    lines = events(user("Bare"), answer(), user(told("Signed", ADMIN)), answer())
    openclaw.in_files(MAIN, "s1", lines, origin={"from": "telegram:1001"})
    new.run(openclaw)
    query = (
        "SELECT text, source FROM transcript WHERE session_id = 'telegram:1001' AND kind = 'user'"
    )
    assert new.rows(query) == [("Bare", "telegram:1001"), ("Signed", "telegram:1001")]


def test_archives_and_an_open_log_are_read(openclaw, new):
    key = "agent:main:telegram:direct:1001"
    openclaw.stored(key, [])
    cold = [{"kind": "event", "row": {"event_json": json.dumps(e)}} for e in events(user("Cold"))]
    path = write(openclaw.sessions / "cold" / "a.jsonl.zst", cold)
    path.write_bytes(zstandard.compress(path.read_bytes()))
    row = {"session_id": key, "archive_name": path.name, "archive_blob": None}
    openclaw.insert(openclaw.database, "session_transcript_cold_archives", **row)
    blob = json.dumps(events(user("Reset"), start=THEN - 9)[1]).encode()
    row = {"session_id": "s0", "session_key": key, "reason": "reset", "archive_blob": blob}
    openclaw.insert(openclaw.database, "session_transcript_archives", **row, created_at=1)
    with closing(sqlite3.connect(openclaw.database)) as running:
        running.execute("CREATE TABLE transcript_events (session_id, seq, event_json)")
        line = json.dumps(events(user("Warm"), start=THEN + 9)[1])
        running.execute("INSERT INTO transcript_events VALUES (?, 5, ?)", (key, line))
        running.commit()
        new.run(openclaw)
    assert new.said("telegram:1001") == ["Reset", "Cold", "Warm"]


async def test_group_talk_that_was_only_overheard_can_be_searched(openclaw, new, world):
    openclaw.configure(channels={"telegram": {"groups": {str(GROUP): {}}}})
    asked = "Which ferry is it?"
    openclaw.stored(f"agent:main:telegram:group:{GROUP}", events(user(asked, ADMIN), answer()))
    heard = [(GROUP, "The ferry leaves at nine"), (GROUP, asked), (MEMBER, "A private ferry")]
    for key, (chat, text) in enumerate(heard):
        sender = {"id": MEMBER, "is_bot": False, "first_name": "Ben"}
        message = {"date": THEN - 60, "chat": {"id": chat}, "from": sender, "text": text}
        row = {"plugin_id": "telegram", "namespace": "@retained.telegram.message-cache"}
        row |= {"entry_key": key, "value_json": json.dumps({"sourceMessage": message})}
        openclaw.insert(openclaw.shared, "plugin_state_entries", **row)
    await new.move_in(openclaw, world)
    world.model.respond = calling(("search_history", {"query": "ferry"}))
    await world.say(f"{world.telegram.mention} Look", chat=GROUP)
    found = world.last.messages[-1].text
    assert ("at nine" in found, "Ben" in found, "private" in found) == (True, True, False)
    assert new.rows("SELECT count(*) FROM transcript WHERE text = ?", asked) == [(1,)]


def test_a_discord_direct_chat_waits_for_its_id(openclaw, new):
    key = "agent:main:discord:direct:2001"
    openclaw.stored(key, events(user("Private")))
    openclaw.stored("agent:main:discord:channel:55", events(user("Public")))
    assert "kept no id of this direct chat" in new.run(openclaw)
    assert new.said("") == new.said("discord:55") == ["Public"]
    new.run(openclaw, "--chat", f"{key}=discord:77")
    assert new.said("discord:77") == ["Private"]


async def test_direct_chats_and_groups_stay_apart(openclaw, new, world):
    groups = {str(GROUP): {"requireMention": False}}
    openclaw.configure(channels={"telegram": {"groups": groups, "groupAllowFrom": [MEMBER, 1004]}})
    row = {"channel_key": "telegram", "account_id": "default", "entry": "1003"}
    openclaw.insert(openclaw.shared, "channel_pairing_allow_entries", **row)
    await new.move_in(openclaw, world)
    answered = set()
    for person in (ADMIN, MEMBER, 1003, 1004):
        for chat in (person, GROUP, -7):
            text = f"{world.telegram.mention} hi" if chat == -7 else "hi"
            if any(r.startswith("re:") for r in await world.say(text, user=person, chat=chat)):
                answered.add((person, chat))
    assert answered == {
        (ADMIN, ADMIN),
        (MEMBER, MEMBER),
        (1003, 1003),
        (MEMBER, GROUP),
        (1004, GROUP),
    }


BOTH, ALL = {"1001", "1002"}, {"*"}


@pytest.mark.parametrize(
    ("keys", "direct", "listed", "other"),
    [
        ({}, BOTH | {"9"}, set(), set()),
        ({"dmPolicy": "allowlist", "groups": {"*": {}}}, BOTH, BOTH, BOTH),
        ({"dmPolicy": "disabled", "groupPolicy": "open"}, set(), ALL, ALL),
        (
            {
                "dmPolicy": "open",
                "allowFrom": ["*"],
                "groupPolicy": "disabled",
                "groups": {"*": {}},
            },
            ALL,
            set(),
            set(),
        ),
        ({"dmPolicy": "unheard-of", "groups": {"-5": {"groupPolicy": "open"}}}, set(), ALL, set()),
        (
            {"allowFrom": ["@ana"], "groups": {"*": {"allowFrom": [3]}, "-5": {"enabled": False}}},
            {"9"},
            set(),
            {"3"},
        ),
        (
            {
                "direct": {"9": {"enabled": False}},
                "groups": {"-5": {"topics": {"7": {"allowFrom": [1002, 3]}}}},
            },
            BOTH,
            {"1002"},
            set(),
        ),
        ({"dmPolicy": "open", "accounts": {"default": {"allowFrom": ["*"]}}}, BOTH, set(), set()),
        (
            {"dmPolicy": "allowlist", "allowFrom": ["accessGroup:ours", "accessGroup:gone"]},
            {"4"},
            set(),
            set(),
        ),
    ],
)
def test_telegram_admits_nobody_new(openclaw, new, keys, direct, listed, other):
    ours = {"type": "message.senders", "members": {"telegram": ["4"], "discord": ["5"]}}
    openclaw.configure(channels={"telegram": keys}, accessGroups={"ours": ours})
    write(openclaw.folder / "credentials" / "telegram-allowFrom.json", {"allowFrom": ["9"]})
    new.run(openclaw)
    settings = load_settings(new.config)
    channel = settings.channels.telegram
    assert [people_in(places, channel) for places in ([], ["-5"], ["-6"])] == [
        direct,
        listed,
        other,
    ]
    assert channel.pairing == ("dmPolicy" not in keys)
    assert not (settings.admins or channel.allow_chats)


def test_discord_admits_nobody_new(openclaw, new):
    guilds = {
        "1": {"users": ["<@2001>"], "roles": ["11"]},
        "2": {
            "roles": ["22"],
            "users": ["2002"],
            "channels": {"20": {}, "21": {"allow": False}, "help": {}},
        },
        "3": {"requireMention": False},
        "friends": {},
    }
    discord = {"token": DISCORD_TOKEN, "dm": {"allowFrom": ["user:2003"]}, "guilds": guilds}
    openclaw.configure(channels={"discord": discord})
    report = new.run(openclaw)
    assert all(what in report for what in ("guilds.friends", "channels.help", "guilds.2.roles"))
    settings = load_settings(new.config)
    channel = settings.channels.discord
    places = [], ["10", "1"], ["200", "20", "2"], ["21", "2"], ["22", "2"], ["30", "3"], ["40", "4"]
    admitted = [{"2003"}, {"2001"}, {"2002"}, set(), set(), ALL, set()]
    assert [people_in(each, channel) for each in places] == admitted
    assert channel.allow_roles == {"11"}
    assert not settings.chat("discord:3").require_mention


@pytest.mark.parametrize("source", ["variable", "env", "file", "store", "profile", "database"])
def test_a_key_is_found_where_openclaw_keeps_it(openclaw, new, source):
    references = {"env": "OLD_KEY", "file": "/a~1b/key", "store": "STORED"}
    given = {"source": source, "id": references[source]} if source in references else None
    logins = {"profiles": {"x": {"type": "api_key", "provider": "anthropic", "key": KEY}}}
    write(openclaw.folder / "secrets.json", {"a/b": {"key": KEY}})
    row = {"name": "STORED", "value": KEY, "scope_kind": "team", "deleted_at_ms": None}
    openclaw.insert(openclaw.shared, "secret_store_entries", **row)
    if source == "profile":
        write(openclaw.database.with_name("auth-profiles.json"), logins)
    if source == "database":
        openclaw.insert(openclaw.database, "auth_profile_store", store_json=json.dumps(logins))
    key = json.dumps("${OLD_KEY}" if source == "variable" else given)
    write(
        openclaw.folder / "models.json5", f"{{providers: {{anthropic: {{apiKey: {key}}}}}}} // ours"
    )
    openclaw.config.write_text(
        f"""\ufeff{{env: {{vars: {{OLD_KEY: '{KEY}'}}}}, models: {{$include: './models.json5'}},
        agents: {{defaults: {{model: 'Big',
                              models: {{'anthropic/claude-x': {{alias: 'big'}}}}}}}},}}"""
    )
    new.run(openclaw)
    table = {"kind": "anthropic", "model": "claude-x", "api_key": KEY}
    assert new.tables["providers"] == {"anthropic": table}


def test_a_program_is_never_run_for_a_secret(openclaw, new):
    openclaw.configure(channels={"telegram": {"botToken": {"source": "exec", "id": "vault"}}})
    assert "botToken comes from a program" in new.run(openclaw)
    assert "channels" not in new.tables


def test_includes_in_a_circle_are_refused(openclaw, new):
    openclaw.config.write_text('{"$include": "openclaw.json"}')
    assert "in a circle" in new.run(openclaw, code=1)


@pytest.mark.parametrize(
    ("policy", "admitted"),
    [
        ({}, "read_file write_file web_fetch schedule mcp_db__read"),
        ({"profile": "minimal", "alsoAllow": ["cron"]}, "schedule"),
        ({"deny": ["group:web", "WRITE", "db__r*"]}, "read_file schedule"),
        ({"allow": ["read", "web_*"]}, "read_file web_fetch"),
    ],
)
def test_tools_stay_as_limited_as_they_were(openclaw, new, policy, admitted):
    server = {"command": "db", "toolFilter": {"include": ["r*", "drop"], "exclude": ["drop"]}}
    openclaw.configure(tools=policy, mcp={"servers": {"db": server}})
    new.run(openclaw)
    tools = load_settings(new.config).agents["default"].tools
    names = "read_file write_file web_fetch schedule mcp_db__read mcp_db__drop mcp_db__other"
    assert [*filter(tools.admits, names.split())] == admitted.split()


def test_a_policy_for_one_chat_leaves_the_tools_to_admins(openclaw, new):
    openclaw.configure(channels={"telegram": {"groups": {"-5": {"tools": {"deny": ["write"]}}}}})
    assert "tool policies for single chats" in new.run(openclaw)
    assert load_settings(new.config).agents["default"].tools.is_for_admins("write_file")


def test_further_agents_keep_their_chats(openclaw, new):
    peers = [{"kind": "group", "id": "-5"}, {"kind": "direct", "id": "2001"}]
    bindings = [
        {"agentId": "kids", "match": {"channel": channel, "peer": peer}}
        for channel, peer in zip(("telegram", "discord"), peers, strict=True)
    ]
    openclaw.configure(
        agents={
            "list": [
                {"id": "kids", "tools": {"deny": ["group:web"]}},
                {"id": "main", "default": True},
            ]
        },
        channels={"discord": {"token": DISCORD_TOKEN, "allowFrom": ["2001", "2002"]}},
        bindings=bindings,
    )
    write(openclaw.workspace / "SOUL.md", "Grown up.")
    write(openclaw.folder / "workspace-kids" / "SOUL.md", "Gentle.")
    assert "bindings[1]" in new.run(openclaw)
    settings = load_settings(new.config)
    agents = [settings.agents[settings.agent_of(chat)] for chat in ("telegram:-5", "telegram:1001")]
    assert [(a.persona_dir / "SOUL.md").read_text() for a in agents] == ["Gentle.", "Grown up."]
    assert [a.tools.admits("web_fetch") for a in agents] == [False, True]
    assert settings.channels.discord.allow_from == {"2002"}


def test_schedules_post_where_they_did(openclaw, new):
    openclaw.configure(channels={"discord": {"token": DISCORD_TOKEN}})
    openclaw.jobs(
        {"schedule": {"expr": "30 0 9 * * 1"}},
        {
            "delivery": {"to": f"{GROUP}:topic:7"},
            "schedule": {"kind": "at", "at": "2100-01-01T00:00:00"},
        },
        {"delivery": {"channel": "discord", "to": "user:2001"}},
        {"name": "quiet", "delivery": {"mode": "none"}},
        {"name": "last", "delivery": {"channel": "last", "to": None}},
        {"name": "script", "payload": {"kind": "command"}},
        {"name": "review", "declarationKey": "review:main"},
    )
    report = new.run(openclaw)
    assert "a schedule in telegram:1001: cron 0 9 * * 1 (Asia/Tokyo)" in report
    assert all(
        f"the schedule {name!r}: it" in report for name in ("quiet", "last", "script", "review")
    )
    once, weekly = load_settings(new.config).jobs
    assert (once.deliver_to, once.at.timestamp()) == (f"telegram:{GROUP}:7", 4102444800)
    assert (weekly.deliver_to, weekly.timezone.key) == ("discord:@2001", "Asia/Tokyo")
    assert new.tables["channels"]["telegram"]["token"] == TOKEN
    assert "Nothing was added." in new.run(openclaw)
