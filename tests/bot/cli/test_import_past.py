"""An imported past beside a running daemon."""

import asyncio
import json
import os
import pty
import re
import shlex
import sqlite3
from contextlib import closing, suppress

import pytest

from runtime.search.indexer import SWEEP
from runtime.search.past import PAST_AFTER
from tests.bot.app.test_retention import WEEK, wait
from tests.bot.cli.test_sessions_cli import sessions
from tests.bot.commands.test_forget_me import ANN, BOB, WORD, Group
from tests.fakes.embeddings_api import FakeEmbeddings
from tests.fakes.waiting import until
from tests.process import ROOT, ended, spawned
from tests.runtime.exchange import exports as x
from tests.runtime.exchange.exports import telegram_message
from tests.world import ADMIN, GROUP, calling, chatty, everything, wants_summary

CHAT = f"telegram:{GROUP}"
QUESTION = "what is the code of the gate padlock?"
PAST = [
    x.telegram_service(1, "create_group"),
    telegram_message(2, "The gate padlock code is 7391", BOB, "Bob"),
    telegram_message(3, f"I keep my {WORD} in the shed", ANN, "Ann"),
    telegram_message(4, f"Noted, a {WORD}.", 7000001, "Bot"),
    telegram_message(5, f"my {WORD}", BOB, "Bob", forwarded_from_id=f"user{ANN}"),
    telegram_message(6, "The shed needs paint", BOB, "Bob"),
]


@pytest.fixture
def group(world):
    return Group(world)


def export(world, messages):
    path = world.folder / "result.json"
    path.write_bytes(x.saved(x.telegram_chat(messages, kind="private_group", number=-GROUP)))
    return path


async def append(world, messages=PAST):
    result = await sessions(world, "import", export(world, messages), "--append")
    assert (result.code, result.err) == (0, "")
    return result.out


def newest(group):
    return next(r for r in reversed(group.model.requests) if not wants_summary(r)).messages[-1].text


async def recalled(group, question=QUESTION):
    await group.ask(BOB, question)
    return newest(group)


async def tool(group, name, **arguments):
    group.model.respond = calling((name, arguments))
    await group.ask(BOB, "ok")
    group.model.respond = chatty
    return newest(group)


async def test_a_past_is_recalled_but_not_shown_quoted_or_summarised(group, world):
    await group.start(profile={"compaction": {"threshold_messages": 8, "recent_keep": 2}})
    await group.ask(BOB, "hello")
    assert "--append" in (await sessions(world, "import", export(world, PAST))).err
    report = await append(world)
    assert f"Imported 5 messages (2021-03-01 to 2021-03-01) into the past of {CHAT}." in report
    assert len(group.model.requests) == 1
    await group.say(ANN, "overheard")
    await group.fill(6)
    assert any(map(wants_summary, group.model.requests))
    assert not any(word in repr(group.model.requests) for word in ("7391", "shed"))
    assert "Mon 01 Mar 2021:\n> Bob: The gate padlock code is 7391" in await recalled(group)
    assert "7391" in (await group.say(BOB, "/why"))[0]
    assert "imported past" in (await group.say(BOB, "/context needs paint"))[0]


async def test_going_back_and_restarting_keep_the_past(group, world):
    await group.start()
    await group.ask(BOB, "hello")
    await group.say(ADMIN, "/checkpoint")
    await group.ask(BOB, "again")
    await append(world)
    for command in ("/undo", "/rewind", "/new"):
        await group.say(ADMIN, command)
        await group.ask(BOB, "ok")
        assert "7391" not in everything(world.last)
        assert "7391" in await recalled(group)
        await group.say(ADMIN, "/undo")
        await world.restart()


async def test_the_history_tools_go_by_its_real_dates(group, world):
    await group.start()
    await append(world, PAST[3:])
    await append(world, PAST[:3])
    listed = await tool(group, "search_history", since="2021-03-01", until="2021-03-01")
    assert [line[12:28] for line in listed.splitlines() if line[0] == "#"] == [
        f"2021-03-01 12:0{minute}" for minute in range(2, 7)
    ]
    assert "7391" in await tool(group, "search_history", query="padlock", speaker="bob")
    read = await tool(group, "read_history", start=PAST_AFTER + 3, end=PAST_AFTER + 4)
    assert ("needs paint" in read, "7391" in read, WORD in read) == (True, True, False)


async def test_what_the_bot_heard_or_said_is_not_doubled(group, world):
    await group.start()
    now, mention = int(world.clock.now()), world.telegram.mention
    group.model.respond = lambda _: "Sow **kale** in [May](https://example.org/may)."
    await group.say(ANN, "ok", date=now)
    await group.ask(BOB, "what now?", date=now)
    link = {"type": "text_link", "text": "May", "href": "https://example.org/may"}
    heard = [
        telegram_message(7, "ok", ANN, at=now),
        telegram_message(8, f"{mention} what now?", BOB, at=now),
        telegram_message(9, ["Sow kale in ", link, "."], 7000001, at=now + 20),
    ]
    new = [
        telegram_message(10, "ok", BOB, at=now),
        telegram_message(11, "ok", ANN, at=now + 60),
        telegram_message(12, "ok", ANN, at=now + 60),
        telegram_message(13, "what else now?", BOB, at=now),
    ]
    assert "skipped 3 messages that the chat had" in await append(world, heard + new[:2])
    assert "Imported 2 messages" in await append(world, heard + new)
    assert "Imported 0 messages" in await append(world, heard + new)


async def test_forget_me_and_forget_reach_it(group, world):
    await group.start()
    await append(world)
    group.model.respond = lambda _: f"The {WORD} is there."
    assert WORD in await recalled(group, "what does Ann keep in the shed?")
    await group.forget()
    assert "7391" in await recalled(group)
    assert "needs paint" in (await group.say(BOB, "/search shed"))[0]
    await group.say(ADMIN, "/forget confirm")
    assert group.holders("7391") == []
    assert world.rows("SELECT * FROM pasts") == world.rows("SELECT * FROM postings") == []


async def test_retention_counts_from_the_import(group, world):
    await group.start(limits=WEEK)
    await group.ask(BOB, "hello", date=int(world.clock.now()))
    many = [telegram_message(n, f"tuba {n}") for n in range(10, 700)]
    await append(world, many)
    await append(world)
    for days, where in ((0, "="), (4, ">")):  # the command has the real clock
        at = world.clock.now() + days * 86_400
        world.change(f"UPDATE pasts SET at = {at} WHERE first_id {where} {PAST_AFTER + 1}")
    await wait(world, 3)
    assert "tuba" in (await group.say(BOB, "/search tuba"))[0]
    assert world.rows("SELECT text FROM transcript WHERE id = 1") == [("hello",)]
    await wait(world, 5)
    assert group.holders("tuba") == []
    assert "7391" in (await group.say(BOB, "/search padlock"))[0]
    await wait(world, 4)
    assert group.holders("7391") == world.rows("SELECT * FROM pasts") == []
    await append(world)
    assert "7391" in await recalled(group)


async def test_it_is_found_by_meaning(group, world):
    async with FakeEmbeddings() as embeddings:
        await group.start(embeddings=embeddings.settings)
        await append(world)
        world.clock.advance(SWEEP)
        await until(lambda: world.rows("SELECT count(*) FROM vectors") == [(5,)])
        assert not group.model.requests


async def test_it_is_listed_shown_and_survives_an_export(group, world):
    await group.start()
    await append(world)
    assert "7391" in await recalled(group)
    [listed] = json.loads((await sessions(world, "list", "--json")).out)
    assert (listed["session_id"], listed["entries"]) == (CHAT, 7)
    shown = (await sessions(world, "show", CHAT, "--last", 3)).out
    assert ("[imported] context Bob" in shown, WORD in shown) == (True, False)
    first = (await sessions(world, "export", CHAT)).out
    assert (await sessions(world, "import", "-", "--session", "console:a", stdin=first)).code == 0
    assert (await sessions(world, "export", "console:a")).out == first.replace(CHAT, "console:a")
    again = await sessions(world, "import", "-", "--append", stdin=first)
    assert "Imported 0 messages" in again.out


async def test_the_documented_commands(world):
    page = (ROOT / "docs" / "sessions.md").read_text()
    lines = re.findall(r"(?m)^longthread sessions import (.*)", page)
    telegram, discord, chatgpt = commands = [shlex.split(line) for line in lines]
    (folder := world.folder / telegram[0]).mkdir()
    export(world, PAST).rename(folder / "result.json")
    channel = x.discord_channel([x.discord_message(1, "hi")])
    (world.folder / discord[0]).write_bytes(x.saved(channel))
    talk = [x.chatgpt_exchange("t", x.MARCH_2021, "q", "a")]
    (world.folder / chatgpt[0]).write_bytes(x.zipped({"conversations.json": talk}))
    chats = CHAT, "discord:2002", "telegram:1001"
    for (file, *options), chat in zip(commands, chats, strict=True):
        result = await sessions(world, "import", world.folder / file, *options)
        assert f"(2021-03-01 to 2021-03-01) into the past of {chat}." in result.out


async def test_a_bad_file_imports_nothing(world):
    path = export(world, [*PAST, telegram_message(7, {})])
    result = await sessions(world, "import", path, "--append")
    assert (result.code, "result.json: message 7: text" in result.err) == (1, True)
    assert not world.data.exists()


async def test_a_terminal_gets_progress_bars(world):
    path = world.folder / "claude.zip"
    talk = x.claude_conversation("a", x.claude_message(1, "human", "hi"))
    path.write_bytes(x.zipped({"conversations.json": [talk], "users.json": []}))
    ours, theirs = pty.openpty()
    arguments = "import", path, "--session", "console:a", "--config", world.config_file()
    async with spawned("sessions", *arguments, stderr=theirs) as process:
        assert "Imported 1 message" in (await ended(process)).out
    drawn = os.read(ours, 65_536).decode()
    os.close(ours), os.close(theirs)
    assert all(part in drawn for part in ("Reading Claude's export", "Storing", "100%"))


@pytest.mark.parametrize("as_past", [True, False])
@pytest.mark.sqlite_only
async def test_a_killed_import_shows_nothing_and_can_be_run_again(group, world, as_past):
    await group.start()
    path = export(world, [telegram_message(n, f"tuba {n}") for n in range(6000)])
    if not as_past:
        path.write_text(json.dumps([{"role": "user", "content": f"tuba {n}"} for n in range(6000)]))
    arguments = "import", path, "--session", CHAT
    async with spawned("sessions", *arguments, "--config", world.config_file()) as process:
        with closing(sqlite3.connect(world.data / "longthread.db", timeout=30)) as db:
            while process.returncode is None:  # holding the lock, so that it cannot finish first
                db.execute("BEGIN IMMEDIATE")
                if db.execute("SELECT 1 FROM transcript").fetchone():
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.wait()
                db.rollback()
                await asyncio.sleep(0.005)
    assert world.rows("SELECT 1 FROM imports")
    assert json.loads((await sessions(world, "list", "--json")).out) == []
    assert "nothing" in (await group.say(BOB, "/search tuba"))[0]
    assert (await sessions(world, *arguments)).code == 0
    assert "of 6000," in await tool(group, "search_history", query="tuba")
