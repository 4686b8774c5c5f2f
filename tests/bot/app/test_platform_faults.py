"""Downtime and misbehaving platforms, through the whole daemon."""

import math
import sqlite3
from contextlib import closing

import pytest

from channels.telegram.poller import RIVAL_GONE_AFTER
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER

BOTH = ("telegram", "discord")


@pytest.fixture(autouse=True)
def one_clock(world):
    world.discord.now = world.clock.now


async def replies(world, count):
    await until(lambda: len(world.telegram.sent) + len(world.discord.sent) >= count)
    await world.daemon.settled()


async def test_messages_sent_while_it_is_down_are_answered_after_the_start(world):
    tg, dc = world.telegram, world.discord
    options = {"platforms": BOTH, "channels": {"discord": {"allow_roles": [31]}}}
    await dc.say(f"{dc.mention} before the first start", channel=dc.channel, wait=False)
    world.clock.advance(1)
    await world.start(**options)
    await world.stop()
    world.clock.advance(3600)
    for text in ("one", "two"):
        tg.say(text)
        await dc.say(text, user=2002, wait=False)
        for place in (dc.channel, dc.thread):
            await dc.say(f"{dc.mention} {text}", 2100, place, roles=[31], wait=False)
    await world.start(**options)
    await dc.say(f"{dc.mention} three", channel=dc.thread)
    await replies(world, 9)
    both = ["re: one", "re: two"]
    assert tg.texts(ADMIN) == dc.texts(dc.dm(2002)) == dc.texts(dc.channel) == both
    assert dc.texts(dc.thread) == [*both, "re: three"]


async def test_what_a_lagging_cursor_reads_again_is_answered_once(world):
    dc = world.discord
    await world.start(platforms=["discord"])
    world.clock.advance(1)
    chat = await dc.say("one")
    await replies(world, 1)
    unsaved = world.rows("SELECT name, value FROM marks")  # what a kill would leave
    await world.stop()
    with closing(sqlite3.connect(world.data / "longthread.db")) as db, db:
        db.execute("DELETE FROM marks")
        db.executemany("INSERT INTO marks VALUES (?, ?)", unsaved)
    await world.start(platforms=["discord"])
    await dc.say("two")
    await replies(world, 2)
    assert dc.texts(chat) == ["re: one", "re: two"]


async def test_an_unparsable_update_is_logged_and_the_rest_of_its_batch_answered(world, caplog):
    world.telegram.say("before")
    world.telegram.push(message={"chat": "nonsense"})
    world.telegram.say("after")
    await world.start()
    await replies(world, 2)
    assert world.telegram.texts(ADMIN) == ["re: before", "re: after"]
    assert caplog.text.count("skipped update") == 1
    assert world.telegram.unconfirmed == []


async def test_minutes_of_409_fail_healthz_spare_discord_and_pass_alone(world, caplog):
    await world.start(platforms=BOTH)
    world.telegram.fail(409, math.inf, on="poll")
    world.telegram.say("meanwhile")
    await until(lambda: sum(world.clock.sleeps) > 600)
    chat = await world.discord.say("hi")
    await until(lambda: world.discord.texts(chat) == ["re: hi"])
    status, body = await world.health()
    assert (status, body["checks"]["discord"]) == (503, "ok")
    assert "second poller" in body["checks"]["telegram"]
    assert "second poller" in caplog.text
    world.telegram.heal()
    await until(lambda: world.telegram.polling)
    # The pauses make the clock race, so the reply may have had a preview.
    await until(lambda: [sent.text for sent in world.telegram.visible(ADMIN)] == ["re: meanwhile"])
    assert (await world.health())[0] == 503  # the other poller may only be pausing
    world.clock.advance(RIVAL_GONE_AFTER)
    assert (await world.health())[0] == 200


@pytest.mark.parametrize("platform", BOTH)
async def test_a_long_reply_is_paced(world, platform):
    world.model.respond = lambda seen: "word " * 6000
    await world.start(platforms=[platform], channels={platform: {"rate_limit": True}})
    if platform == "telegram":
        world.telegram.say("go")
    else:
        await world.discord.say("go")
    await replies(world, 1)
    sent, burst = (world.telegram.sent, 3) if platform == "telegram" else (world.discord.sent, 5)
    assert " ".join(piece.text for piece in sent).split() == ["word"] * 6000
    assert sum(world.clock.sleeps) == pytest.approx(len(sent) - burst)


@pytest.mark.parametrize(("fault", "sleeps"), [(429, [60, 60, 60]), (503, [1, 2, 4])])
async def test_discord_sends_wait_out_a_fault_in_order(world, fault, sleeps):
    await world.start(platforms=["discord"])
    world.discord.fail(fault, 3)
    chat = await world.discord.say("one")
    await world.discord.say("two")
    await replies(world, 2)
    assert (world.discord.texts(chat), world.clock.sleeps) == (["re: one", "re: two"], sleeps)


async def test_a_bot_blocked_on_discord_keeps_the_reply_and_goes_on(world):
    await world.start(platforms=["discord"])
    world.discord.fail("blocked")
    chat = await world.discord.say("one")
    await world.discord.say("two")
    await replies(world, 1)
    assert world.discord.texts(chat) == ["re: two"]
    assert world.rows("SELECT text FROM outbox WHERE refused IS NOT NULL") == [("re: one",)]


async def test_5xx_on_one_platform_holds_up_nothing_on_the_other(world):
    await world.start(platforms=BOTH)
    world.discord.fail(503, math.inf)
    chat = await world.discord.say("one")
    await until(lambda: world.clock.sleeps)
    assert await world.ask("two", user=MEMBER) == "re: two"
    world.discord.heal()
    await replies(world, 2)
    assert world.discord.texts(chat) == ["re: one"]
