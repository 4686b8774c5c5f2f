"""A message that keeps killing the daemon, and input past the limits."""

import asyncio
import sys

from bot import texts
from bot.inbox.reception import MOST_CHARS, MOST_WAITING
from runtime.context.repair import OUTCOME_UNKNOWN
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.process import ROOT
from tests.world import ADMIN, MEMBER, Gate, chatty, everything, said

# The daemon, with one more tool and a clock that does not wait.
LETHAL = """
import asyncio, os, sys
from pathlib import Path
import runtime.tools
from bot.config.load import load_settings
from bot.app.daemon import Daemon
from runtime.tools.base import Arguments, Tool
from tests.fakes.clock import FakeClock

class Die(Arguments):
    tag: str

async def die(arguments, context):
    print(arguments.tag, flush=True)
    os.kill(os.getpid(), 9)

runtime.tools.FILE_TOOLS += (Tool("die", "Kills the daemon.", Die, die),)
asyncio.run(Daemon(load_settings(Path(sys.argv[1])), FakeClock()).run())
"""


async def test_a_tool_that_kills_the_daemon_is_not_run_again_and_its_message_is_set_aside(world):
    world.model.respond = lambda seen: Answer(calls=[("die", {"tag": f"call{len(seen.messages)}"})])
    world.telegram.say("poison")
    world.telegram.say("next")
    ran = []
    for _ in range(3):
        command = sys.executable, "-c", LETHAL, world.config_file()
        daemon = await asyncio.create_subprocess_exec(*command, stdout=-1, stderr=-3, cwd=ROOT)
        ran += (await daemon.communicate())[0].decode().split()
    assert ran == ["call1", "call3", "call5"]
    assert everything(world.last).count(OUTCOME_UNKNOWN) == 2
    await until(lambda: not world.telegram.polling)
    world.model.respond = chatty
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == [texts.set_aside("poison"), "re: next"]
    assert len(world.last.messages) == 1
    assert world.rows("SELECT text FROM inbox WHERE done = 2") == [("poison",)]


async def test_a_shutdown_is_no_crash(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start()
    await world.post("slow")
    for starts in range(1, 5):
        await gate.reached(starts)
        await world.restart()
    gate.opened.set()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: slow"]


async def test_an_oversized_message_is_refused_before_it_is_stored(world):
    await world.start()
    assert await world.say("x" * (MOST_CHARS + 1)) == [texts.too_long(MOST_CHARS)]
    assert world.rows("SELECT * FROM inbox") == []


async def test_a_full_queue_refuses_more_but_not_stop_or_other_chats(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) != "other")
    await world.start()
    await world.post("first")
    await gate.reached()
    for number in range(MOST_WAITING - 1):
        world.telegram.say(str(number))
    await world.post("the last that fits")
    assert await world.ask("one too many") == texts.too_many_waiting(MOST_WAITING)
    assert await world.ask("other", user=MEMBER) == "re: other"
    assert await world.ask("/stop") == texts.STOPPED
