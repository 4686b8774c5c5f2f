"""What Discord did not deliver: downtime, lost sessions, and the login limit."""

import asyncio
import math
from datetime import UTC, datetime

import pytest

from channels.base import UNSTORED
from channels.discord.backfill import CAPACITY
from channels.discord.cursors import SAVE_AFTER
from channels.discord.logins import UNPACED, USUAL, LoginLimiter
from runtime.store.base import StoreError
from tests.fakes.waiting import until

DAY = 86_400


@pytest.fixture
async def down(dc, start, clock):
    """The bot has run once and is down. Says something meanwhile."""
    first = start()
    async with first.running():
        await first.heard()
    await until(lambda: not dc.connected)
    clock.advance(600)
    dc.reads.clear()
    return lambda text, **where: dc.say(text, wait=False, **where)


async def hears(bot, count):
    async with bot.running():
        await until(lambda: len(bot.got) >= count)
        return await bot.heard()


async def test_the_first_start_answers_no_old_history_and_nor_does_the_second(dc, start, clock):
    for channel in (None, dc.channel, dc.thread):
        await dc.say("old", channel=channel, wait=False)
    clock.advance(1)
    for _ in range(2):
        assert await hears(start(allow_from=[2001]), 0) == []
        await until(lambda: not dc.connected)
    assert set(dc.reads) == {dc.dm(2001)}


async def test_a_missed_message_is_what_it_would_have_been_live(dc, down, start):
    dc.threads[77] = dc.other_channel  # made while the bot was down
    await down(f"<@&{dc.bot_role}> hi <@2002>", channel=77, roles=[31])
    [missed] = await hears(start(), 1)
    assert missed.places == ("77", str(dc.other_channel), str(dc.guild))
    assert (missed.roles, missed.message.text) == (("31",), "hi @User2002")
    assert (missed.message.addressed, missed.message.in_group) == (True, True)
    assert set(dc.reads) == {77, dc.dm(2001)}  # quiet channels cost nothing


async def test_direct_chats_known_allowed_or_an_admins_are_read(dc, down, start, caplog):
    for user in (2001, 2002, 2003):
        await down(f"from {user}", user=user)
    got = await hears(start(allow_from=[5, 2002, "*"], admins=["discord:2003", "telegram:9"]), 3)
    assert {i.message.text for i in got} == {"from 2001", "from 2002", "from 2003"}
    assert not any(i.message.in_group for i in got)
    assert caplog.text.count("cannot open a direct chat") == 1


async def test_an_unknown_direct_chat_is_read_when_it_shows_itself(dc, down, start):
    await down("missed", user=2009)
    bot = start()
    async with bot.running():
        await dc.say("live", user=2009)
        await until(lambda: "live" in bot.texts)
    assert bot.texts == ["missed", "live"]


@pytest.mark.parametrize("on", ["history", "member"])
async def test_live_messages_wait_behind_missed_ones_in_their_channel_only(dc, down, start, on):
    missed = [str(n) for n in range(250)]
    for text in missed:
        await down(text, channel=dc.channel)
    dc.fail(503, math.inf, on=on)
    bot = start()
    async with bot.running():
        await dc.say("live", channel=dc.channel)
        await dc.say("elsewhere", channel=dc.other_channel)
        await until(lambda: bot.got and "cannot catch up" in (bot.channel.problem or ""))
        dc.heal()
        await until(lambda: "live" in bot.texts and bot.channel.problem is None)
    assert bot.texts == ["elsewhere", *missed, "live"]


async def test_a_session_that_cannot_be_resumed_loses_nothing(dc, start):
    bot = start()
    async with bot.running():
        await dc.say("before", channel=dc.thread)
        await until(lambda: bot.got)
        dc.disconnect(resumable=False)
        await dc.say("meanwhile", channel=dc.thread, wait=False)
        await dc.say("after", channel=dc.thread)
        await until(lambda: "after" in bot.texts)
    assert (bot.texts, dc.identifies) == (["before", "meanwhile", "after"], 2)


async def test_a_stop_in_the_middle_of_the_backfill_loses_nothing(dc, down, start, clock):
    missed = [str(n) for n in range(250)]
    for text in missed:
        await down(text, channel=dc.channel)
    clock.advance(600)
    first = start()

    async def one_page(batch):
        if len(first.got) >= 100:
            raise StoreError("disk full")
        await first.receive(batch)

    async with first.running(one_page):
        await until(lambda: first.channel.problem == UNSTORED)
    second = start()
    await hears(second, 150)
    assert first.texts + second.texts[:-1] == missed


async def test_talk_elsewhere_moves_no_cursor_past_an_unread_channel(dc, down, start, clock):
    await down("missed", channel=dc.channel)
    clock.advance(600)
    dc.fail(503, math.inf, on="history")
    first = start()
    async with first.running():
        await dc.say("elsewhere", channel=dc.other_channel)
        await until(lambda: first.got)
    dc.heal()
    assert [i.message.text for i in await hears(start(), 1)] == ["missed"]


@pytest.mark.parametrize("closed", ["hidden", "no_history"])
async def test_a_closed_channel_is_logged_once_and_holds_up_nothing(
    dc, down, start, caplog, closed
):
    getattr(dc, closed).add(dc.channel)
    await down("unseen", channel=dc.channel)
    await down("seen", channel=dc.other_channel)
    bot = start()
    async with bot.running():
        await until(lambda: bot.got and "cannot read the history" in caplog.text)
        dc.disconnect(resumable=False)
        await dc.say("live", channel=dc.channel)
        await until(lambda: "live" in bot.texts)
        assert (bot.texts, bot.channel.problem) == (["seen", "live"], None)
    assert dc.reads.count(dc.channel) == 2
    assert caplog.text.count("cannot read the history") == 1


async def test_a_channel_opened_to_the_bot_later_brings_no_old_history(dc, down, start, clock):
    dc.hidden.add(dc.channel)
    await down("long ago", channel=dc.channel)
    clock.advance(DAY)
    first = start()
    async with first.running():
        await until(lambda: dc.channel in dc.reads)
        for _ in range(2):  # the first may find its own chat's gap still open
            first.got.clear()
            await first.heard()
    dc.hidden.clear()
    await down("lately", channel=dc.channel)
    assert [i.message.text for i in await hears(start(), 1)] == ["lately"]


async def test_junk_is_skipped_and_who_has_left_has_no_roles(dc, down, start, caplog):
    await down("junk", channel=dc.channel, author=7)
    await down("damaged", user=2002, channel=dc.channel, attachments=7)
    await down("bye", user=2002, channel=dc.channel, roles=[31])
    del dc.members[2002]
    heard = [(i.message.text, i.roles) for i in await hears(start(), 2)]
    assert heard == [("damaged", ()), ("bye", ())]
    assert "skipped message" in caplog.text


async def test_what_was_said_before_the_bot_joined_is_left_alone(dc, down, start, clock):
    await down("before", channel=dc.channel)
    clock.advance(1)
    dc.joined_at = datetime.fromtimestamp(clock.now(), UTC).isoformat()
    clock.advance(1)
    await down("after", channel=dc.channel)
    assert [i.message.text for i in await hears(start(), 1)] == ["after"]


async def test_a_clock_that_was_ahead_at_the_first_start_does_no_lasting_harm(dc, start, clock):
    dc.now = lambda: clock.now() - DAY
    await hears(start(), 0)
    await dc.say("missed", channel=dc.channel, wait=False)
    assert [i.message.text for i in await hears(start(), 1)] == ["missed"]


async def test_cursors_are_saved_now_and_then_and_not_for_each_message(dc, start, store, clock):
    bot, name = start(), f"discord:{dc.bot_id}:read:at:{dc.channel}"
    async with bot.running():
        for n in range(20):
            await dc.say(str(n), channel=dc.channel)
        await until(lambda: len(bot.got) == 20 and clock.alarms)
        assert await store.marks(name) == {}
        clock.advance(SAVE_AFTER)
        await until(lambda: not clock.alarms)
        assert await store.marks(name) == {name: dc.history[dc.channel][-1]["id"]}


async def test_what_memory_cannot_hold_is_read_later(dc, start, caplog):
    bot, mended = start(), asyncio.Event()

    async def stuck(batch):
        await mended.wait()
        await bot.receive(batch)

    said = [str(n) for n in range(CAPACITY + 150)]
    async with bot.running(stuck):
        for text in said:
            await dc.say(text, channel=dc.channel)
        await until(lambda: "too many messages wait" in caplog.text)
        mended.set()
        await until(lambda: len(bot.got) >= len(said))
    assert bot.texts == said


@pytest.mark.parametrize(("rate", "most"), [(USUAL, 318), (UNPACED, 588)])
async def test_a_day_of_crashing_stays_far_below_a_thousand_logins(store, clock, rate, most):
    end, times = clock.now() + DAY, []
    while clock.now() < end:
        if not (wait := await LoginLimiter(rate, store, clock).book(1)):
            times.append(clock.now())
        clock.advance(wait)
    assert times.count(times[0]) == rate.burst
    assert rate.burst < len(times) <= most


async def test_a_clock_set_back_delays_a_login_by_one_interval_at_most(store, clock):
    logins = LoginLimiter(USUAL, store, clock)
    await logins.book(1)
    clock.advance(-30 * DAY)
    assert await logins.book(1) == USUAL.interval
    clock.advance(USUAL.interval)
    assert await logins.book(1) == 0


async def test_a_start_past_the_login_limit_waits_says_so_and_still_sends(dc, start, clock):
    for count in range(1, USUAL.burst + 1):
        async with start().running():
            await until(lambda count=count: dc.identifies == count)
    clock.advance(1)
    await dc.say("meanwhile", channel=dc.channel, wait=False)
    bot = start()
    async with bot.running():
        await until(lambda: "too many logins" in bot.channel.problem)
        await bot.send()
        assert (dc.identifies, dc.texts(dc.channel)) == (USUAL.burst, ["hi"])
        clock.advance(USUAL.interval)
        await until(lambda: bot.got)
        assert (bot.texts, bot.channel.problem) == (["meanwhile"], None)


async def test_tries_that_never_reach_the_gateway_use_up_no_logins(dc, start, store, clock):
    dc.fail(503, 2 * USUAL.burst, on="gateway")
    began = clock.now()
    await hears(start(), 0)
    marks = await store.marks(f"discord:{dc.bot_id}:logins")
    assert list(marks.values()) == [str(began + USUAL.interval)]
