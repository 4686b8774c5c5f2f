"""The command line, as real processes."""

import os
import pty
import signal

import pytest

from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.process import ended, longthread, spawned
from tests.runtime.chats.test_chat import LIST
from tests.world import ADMIN, Gate, said


async def test_run_serves_both_platforms_and_finishes_its_turn_on_sigterm(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    config = world.config_file(platforms=("telegram", "discord"))
    async with spawned("run", "--config", config) as daemon:
        assert await world.ask("hi") == "re: hi"
        chat = await world.discord.say("olá")
        await until(lambda: world.discord.texts(chat) == ["re: olá"])
        assert (await world.health())[0] == 200
        await world.post("slow")
        await gate.reached()
        daemon.send_signal(signal.SIGTERM)
        await until(lambda: not world.telegram.polling)
        gate.opened.set()
        result = await ended(daemon)
    assert world.telegram.texts(ADMIN) == ["re: hi", "re: slow"]
    assert (result.code, result.out) == (0, "")
    assert "turn_finished" in result.err
    for unwanted in ("Traceback", "ERROR", "WARNING", world.telegram.token, world.model.api_key):
        assert unwanted not in result.err


async def test_a_message_under_way_at_a_kill_is_answered_after_the_next_start(world):
    world.model.respond = gate = Gate(lambda seen: True)
    async with spawned("run", "--config", world.config_file()):
        await world.post("hi")
        await gate.reached()
    gate.opened.set()
    await until(lambda: not world.telegram.polling)
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: hi"]


async def test_with_no_platform_run_is_a_console_chat_that_ends_with_its_input(world):
    config = world.config_file(platforms=())
    result = await longthread("run", "--config", config, stdin="one\r\n\n/whoami\n\x1b[2Jtwo")
    assert result.code == 0
    assert result.out == "re: one\nYou: console:main\nThis chat: console:main\nre: [2Jtwo\n"


async def test_chat_keeps_its_history_and_works_beside_a_daemon(world):
    await world.start()
    config = world.config_file()
    await longthread("chat", "--config", config, stdin="one\n")
    assert (await longthread("chat", "--config", config, stdin="two\n")).out == "re: two\n"
    assert len(world.last.messages) == 3
    await longthread("chat", "--name", "other", "--config", config, stdin="three\n")
    assert len(world.last.messages) == 1
    assert world.telegram.sent == []


async def test_on_a_terminal_stop_works_during_a_turn(world):
    world.model.respond = gate = Gate(lambda seen: True)
    ours, theirs = pty.openpty()
    async with spawned(
        "chat", "--config", world.config_file(), stdin=theirs, stdout=theirs
    ) as chat:
        os.write(ours, b"think\n")
        await gate.reached()
        os.write(ours, b"/stop\n\x04")
        assert (await ended(chat)).code == 0
    assert "Stopped." in os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)


async def test_ask_is_on_the_raw_path_and_stores_nothing(world):
    world.model.respond = lambda seen: Answer(calls=[LIST]) if seen.tools_allowed else "final"
    config = world.config_file(profile={"max_history_messages": 4, "max_tool_iterations": 3})
    result = await longthread("ask", "-", "--config", config, stdin="go")
    assert (result.code, result.out) == (0, "final\n")
    assert "history cut to the message cap of 4: dropped 2 messages, kept 3" in result.err
    assert [len(seen.messages) for seen in world.model.requests] == [1, 3, 3, 4]
    assert world.kinds() == world.rows("SELECT * FROM events") == []


async def test_a_failure_exits_with_1_and_shows_neither_traceback_nor_key(world):
    world.model.fail(401, f"bad key {world.model.api_key}")
    result = await longthread("ask", "hi", "--config", world.config_file())
    assert (result.code, result.out) == (1, "")
    assert "refused my key" in result.err
    assert "Traceback" not in result.err
    assert world.model.api_key not in result.err


@pytest.mark.parametrize("command", [["run"], ["config", "check"]])
async def test_a_configuration_error_exits_with_2(world, command):
    result = await longthread(*command, "--config", world.config_file(timezon="UTC"))
    assert result.code == 2
    assert result.err.splitlines()[1:] == ['timezon: unknown key. Did you mean "timezone"?']


async def test_config_check_shows_the_limits_and_no_secret(world):
    config = world.config_file(profile={"max_tool_iterations": 50})
    result = await longthread("config", "check", "--config", config)
    assert result.code == 0
    assert "102 messages in chats and 50 in jobs" in result.out
    assert world.telegram.token not in result.out
