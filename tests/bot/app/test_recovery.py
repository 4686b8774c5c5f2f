"""Restarts, outages and health."""

import math
import sqlite3
from contextlib import closing

import pytest

from runtime.context.repair import OUTCOME_UNKNOWN
from runtime.errors import StartError
from runtime.messages import Entry, Inbound, Kind, ToolCall
from runtime.store.base import Change
from runtime.store.sql.store import SqliteStore
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.runtime.chats.test_compaction import hold_a_summary
from tests.world import ADMIN, MEMBER, Gate, World, calling, chatty

WRITE = ("write_file", {"path": "f", "content": "x"})


async def test_a_restart_resumes_the_turn_runs_no_tool_again_and_answers_the_queue(any_world):
    world = any_world
    world.model.respond = gate = Gate(lambda seen: len(seen.messages) == 3, calling(WRITE))
    await world.start()
    await world.post("first")
    await world.post("second")
    await gate.reached()
    await world.stop()
    assert world.telegram.sent == []
    world.model.respond = chatty
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: first", "re: second"]
    assert world.kinds() == ["user", "assistant", "tool_result", "assistant", "user", "assistant"]


async def test_a_call_cut_off_by_a_crash_is_reported_as_unknown_and_not_run(any_world):
    world, session = any_world, f"telegram:{ADMIN}"
    message = Inbound("key", session, session, "", "go", 0)
    call = ToolCall("c1", "write_file", '{"path": "f", "content": "x"}')
    begun = [
        Entry(Kind.USER, "go", 1, trace_id=message.trace_id),
        Entry(Kind.ASSISTANT, "", 2, tool_calls=(call,)),
    ]
    world.data.mkdir()
    store = await SqliteStore.open(world.data / "longthread.db", world.clock)
    await store.accept([message])
    await store.commit(Change(session, begun))
    await store.close()
    await world.start()
    await world.daemon.settled()
    assert world.last.messages[-1].text == OUTCOME_UNKNOWN
    assert world.telegram.texts(ADMIN) == ["re: go"]
    assert not list(world.data.glob("workspaces/*/f"))


async def test_a_reply_outlasts_an_outage_and_a_restart(world):
    await world.start()
    world.telegram.fail(502, math.inf)
    await world.post("one")
    await world.post("two")
    await until(lambda: len(world.rows("SELECT id FROM outbox")) == 2)
    await world.stop()
    world.telegram.heal()
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: one", "re: two"]
    assert (len(world.model.requests), world.rows("SELECT id FROM outbox")) == (2, [])


async def test_a_429_is_waited_out(world):
    await world.start()
    world.telegram.fail(429, retry_after=17)
    assert await world.say("hi") == ["re: hi"]
    assert world.clock.sleeps == [17]


async def test_a_refused_reply_is_kept_and_holds_up_nothing(world):
    await world.start()
    world.telegram.fail("blocked")
    assert await world.say("one") == []
    assert await world.say("two") == ["re: two"]
    assert world.rows("SELECT text FROM outbox WHERE refused LIKE '%blocked%'") == [("re: one",)]


async def test_a_discord_send_whose_answer_was_lost_is_not_doubled(world):
    await world.start(platforms=["discord"])
    world.discord.fail("lost")
    chat = await world.discord.say("hi")
    await until(lambda: world.discord.sent)
    await world.daemon.settled()
    assert world.discord.texts(chat) == ["re: hi"]


async def test_a_redelivered_update_is_answered_once(world):
    await world.start()
    world.telegram.say("hi", user=MEMBER)
    (update,) = world.telegram.unconfirmed
    await world.say("other")
    await world.stop()
    world.telegram.unconfirmed.append(update)
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(MEMBER) == ["re: hi"]


async def test_healthz_follows_the_channels(world):
    await world.start(platforms=("telegram", "discord"))
    await world.discord.say("hi")
    await until(lambda: world.discord.sent)
    checks = {"telegram": "ok", "discord": "ok", "store": "ok"}
    assert await world.health() == (200, {"ok": True, "checks": checks})
    world.telegram.fail(409, math.inf, on="poll")
    await until(lambda: world.clock.sleeps)
    status, body = await world.health()
    assert status == 503
    assert "second poller" in body["checks"]["telegram"]


async def test_a_rejected_token_stops_its_channel_and_leaves_the_other_up(world, caplog):
    await world.start(channels={"discord": world.discord.settings | {"token": "wrong-token"}})
    await until(lambda: "Discord rejected" in caplog.text)
    assert await world.say("hi") == ["re: hi"]
    assert (await world.health())[0] == 503


async def test_the_last_channel_to_fail_ends_the_daemon(world):
    with pytest.raises(StartError, match="Telegram rejected"):
        await world.start(channels={"telegram": {"token": "1:wrong"}})


async def test_a_second_daemon_is_kept_off_the_data_and_off_the_port(world, tmp_path):
    await world.start()
    async with World(tmp_path, type(world.model)()) as second:
        with pytest.raises(StartError, match="already using"):
            await second.start()
        with pytest.raises(StartError, match=r"gateway\.port"):
            await second.start(data_dir=str(tmp_path / "other"), gateway={"port": world.port})


async def test_a_stop_in_the_backlog_spares_the_message_after_it(world):
    for text in ("/status", "/stop", "/stop", "hello"):
        world.telegram.say(text)
    await world.start()
    await world.daemon.settled()
    assert "re: hello" in world.telegram.texts(ADMIN)


async def test_a_resumed_turn_has_the_view_that_it_had(claude_world):
    world, read = claude_world, ("read_file", {"path": "f"})

    def respond(seen):
        calls = {2: [read, read], 5: [("list_files", {})]}.get(len(seen.messages), [])
        return Answer("" if calls else "done", calls, reasoning="hm")

    world.model.respond = gate = Gate(lambda seen: len(seen.messages) == 7, respond)
    await world.start(hooks=[{"event": "session_start", "command": "echo context"}])
    world.put_file("f", "x" * 48_000)
    await world.post("go")
    await gate.reached()
    before = world.last
    await world.stop()
    gate.opened.set()
    await world.start()
    await world.daemon.settled()
    assert (world.last.messages, world.model.refused) == (before.messages, [])


async def test_a_stop_while_the_store_refuses_loses_no_entry(world):
    failing = "SELECT json('not json')"  # an OperationalError, as a full disk gives
    world.model.respond = calling(WRITE)
    await world.start()
    world.change(f"CREATE TRIGGER broken AFTER INSERT ON transcript BEGIN {failing}; END")
    await world.post("go")
    await until(lambda: world.clock.sleeps)
    assert await world.ask("/stop") == "Stopped."
    world.change("DROP TRIGGER broken")
    await world.daemon.settled()
    assert world.kinds() == ["user", "assistant", "tool_result"]


async def test_a_shutdown_ends_even_if_the_store_refuses_during_a_compaction(world):
    await hold_a_summary(world)
    world.change("CREATE TRIGGER broken AFTER INSERT ON events BEGIN SELECT json('x'); END")
    await world.stop()
    assert world.clock.sleeps == []


async def test_forget_does_not_wait_for_a_backup_and_empties_the_log_after_it(world):
    await world.start()
    await world.say("xylophone")
    with closing(sqlite3.connect(world.data / "longthread.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM transcript").fetchall()
        await world.say("/forget confirm")
        assert await world.say("hi", user=MEMBER) == ["re: hi"]
        reader.rollback()
        await world.say("again", user=MEMBER)
        assert b"xylophone" not in (world.data / "longthread.db-wal").read_bytes()
