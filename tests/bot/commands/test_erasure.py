"""When /forget says that it is done, the words are on no disk."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from bot import texts
from bot.commands import erasures
from bot.texts.erasures import DELAYED, FINISHED
from runtime.store.engines import sqlite as database
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER

WORD = "xylophone"
pytestmark = pytest.mark.sqlite_only


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(erasures, "POLL", 0.01)


def holders(world):
    """By another process: closing the database's file would drop this one's locks on it."""
    found = subprocess.run(["grep", "-rl", WORD, world.data], capture_output=True, text=True)
    return found.stdout.split()


@contextmanager
def reading(world):
    with closing(sqlite3.connect(world.data / "longthread.db")) as db:
        db.execute("BEGIN")
        db.execute("SELECT count(*) FROM transcript").fetchall()
        yield


async def told(world, text):
    await until(lambda: text in world.telegram.texts(ADMIN))


@pytest.mark.parametrize("largest", [database.LARGEST_REWRITE, 0], ids=["small", "large"])
async def test_no_copy_is_left_at_the_moment_that_it_is_said(world, monkeypatch, largest):
    monkeypatch.setattr(database, "LARGEST_REWRITE", largest)
    await world.start()
    for number in range(12):
        await world.say(f"{WORD} " * 20 * (number + 1))
        await world.say("mine " * 50, user=MEMBER)
    await world.say("/export")
    assert holders(world)
    world.telegram.say("/forget confirm")
    await told(world, texts.FORGOTTEN)
    assert holders(world) == []


@pytest.mark.parametrize("restart", [False, True])
async def test_a_reader_delays_it_and_the_chat_goes_on(world, restart):
    await world.start()
    await world.say(WORD)
    with reading(world):
        assert await world.say("/forget confirm") == [DELAYED]
        if restart:
            await world.restart()
        assert await world.say("hello") == ["re: hello"]
        assert len(world.last.messages) == 1
        assert holders(world)
    await told(world, FINISHED)
    assert holders(world) == []
    await world.daemon.settled()
    await world.restart()
    await world.say("again")
    assert len(world.last.messages) == 3  # what was said after /forget is still there
    assert world.telegram.texts(ADMIN).count(FINISHED) == 1


async def test_a_second_forget_takes_over_from_one_that_waits(world):
    await world.start()
    with reading(world):
        for _ in range(2):
            await world.say(WORD)
            assert await world.say("/forget confirm") == [DELAYED]
    await told(world, texts.FORGOTTEN)
    assert holders(world) == []


async def test_a_reply_that_is_still_on_its_way_delays_it(world):
    await world.start()
    world.telegram.fail(503, times=10**9)
    await world.post(WORD)
    await world.post("/forget confirm")
    await until(lambda: world.rows("SELECT 1 FROM outbox WHERE text = ?", DELAYED))
    world.telegram.fail(503, times=0)
    await told(world, texts.FORGOTTEN)
    assert holders(world) == []
