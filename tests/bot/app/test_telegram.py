"""Telegram's own cases, through the whole daemon.

Downtime, an unparsable update and a second poller are in test_platform_faults.py.
"""

import asyncio
import re

import pytest

from bot import texts
from bot.app.daemon import Daemon
from bot.commands import COMMANDS
from bot.config.load import settings_from
from tests.fakes.samples import picture
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, everything, free_port

OLD, NEW = -500, -100777
JOB = {"name": "digest", "every": "1h", "prompt": "news", "deliver_to": f"telegram:{OLD}"}


def allowing(chat):
    return {"channels": {"telegram": {"allow_chats": [chat]}}}


def sessions(world):
    return {session for (session,) in world.rows("SELECT session_id FROM transcript")}


async def answered(world):
    await until(lambda: not world.telegram.unconfirmed)
    await world.daemon.settled()


async def run_job(world):
    before = len(world.telegram.sent)
    await until(lambda: world.clock.alarms)
    world.clock.advance(3600)
    await until(lambda: world.telegram.sent[before:])
    await world.daemon.settled()
    return world.telegram.sent[-1].chat


@pytest.mark.parametrize("announce", [[OLD], [NEW], [NEW, OLD], []])
async def test_history_jobs_and_access_follow_a_group_that_becomes_a_supergroup(world, announce):
    tg = world.telegram
    await world.start(jobs=[JOB], **allowing(OLD))
    await world.say(f"{tg.mention} we meet on Friday", user=STRANGER, chat=OLD)
    tg.migrate(OLD, NEW, announce)
    await answered(world)
    if not announce:  # only a send can tell
        assert await run_job(world) == NEW
    await world.restart()
    refused = len(tg.refused)
    assert await world.say(f"{tg.mention} when?", user=STRANGER, chat=NEW) == ["re: when?"]
    assert "we meet on Friday" in everything(world.last)
    await world.say(f"{tg.mention} hi", user=STRANGER, chat=NEW, topic=7)
    assert (tg.sent[-1].chat, tg.sent[-1].topic, tg.sent[-1].text) == (NEW, 7, "re: hi")
    assert await run_job(world) == NEW
    assert {s for s in sessions(world) if "job" not in s} == {
        f"telegram:{OLD}",
        f"telegram:{OLD}:7",
    }
    assert len(tg.refused) == refused


async def test_a_move_counts_for_all_of_its_batch_and_either_id_allows(world):
    tg = world.telegram
    tg.say(f"{tg.mention} early", user=STRANGER, chat=NEW)
    tg.migrate(OLD, NEW, [OLD])
    await world.start(**allowing(NEW))
    await answered(world)
    assert (tg.texts(NEW), sessions(world)) == (["re: early"], {f"telegram:{OLD}"})


@pytest.mark.parametrize("topic", [None, 7])
async def test_late_news_of_a_move_hides_no_history(world, topic):
    tg = world.telegram
    await world.start(jobs=[JOB])
    tg.migrate(OLD, NEW)
    await world.say(f"{tg.mention} we meet on Friday", chat=NEW, topic=topic)
    assert await run_job(world) == NEW
    await world.say(f"{tg.mention} when?", chat=NEW, topic=topic)
    assert "we meet on Friday" in everything(world.last)


async def one_by_one(world, parts):
    """Each part is a poll of its own, and comes while the daemon waits for more."""
    clock, skipping = world.clock, world.clock.sleep
    clock.sleep = lambda seconds: clock.sleep_until(clock.now() + seconds)
    for text, fields in parts:
        await world.post(text, **fields)
        clock.advance(1)
    clock.sleep = skipping
    clock.advance(10)
    await world.daemon.settled()


@pytest.mark.parametrize("chat", [ADMIN, GROUP])
async def test_three_album_photos_that_download_seconds_apart_are_one_turn(world, chat):
    async def slowly(data):
        world.clock.advance(5)

    tg = world.telegram
    tg.before_download = slowly
    await world.start()
    item = {"photo": picture("JPEG"), "album": "trip", "chat": chat}
    await one_by_one(world, [(text, item) for text in (None, f"{tg.mention} which?", None)])
    [request] = world.model.requests
    [answer] = tg.texts(chat)
    assert request.messages[-1].images == 3 and answer.startswith("re: which?")


@pytest.mark.parametrize("chat", [ADMIN, GROUP])
async def test_a_paste_that_telegram_split_in_three_is_one_turn(world, chat):
    await world.start()
    pieces = [f"{world.telegram.mention} " + "one " * 1020, "two " * 1024, "three"]
    await one_by_one(world, [(piece, {"chat": chat}) for piece in pieces])
    [request] = world.model.requests
    words = ["one"] * 1020 + ["two"] * 1024 + ["three"]
    assert request.messages[-1].text.split()[-len(words) :] == words


async def test_a_button_acts_with_the_rights_of_whoever_presses_it(world):
    tg = world.telegram
    await world.start(**allowing(GROUP))
    await world.say(f"{tg.mention} hi", chat=GROUP)
    await world.say("/forget", chat=GROUP)
    for user, erased in ((MEMBER, False), (ADMIN, True)):
        tg.press(texts.FORGET_CHOICES[0].label, user)
        await answered(world)
        assert (tg.texts(GROUP)[-1] == texts.FORGOTTEN, not world.kinds()) == (erased, erased)


@pytest.mark.parametrize("chat", [ADMIN, GROUP])
async def test_a_forwarded_or_edited_command_does_not_run(world, chat):
    await world.start()
    await world.say("hello", chat=chat)
    world.telegram.edit("/new")
    await world.say("/new", chat=chat, forward_from="Ada")
    assert "reset" not in world.kinds()
    assert len(world.rows("SELECT 1 FROM transcript WHERE text LIKE '%/new%'")) >= 2


async def test_a_stranger_is_paired_as_the_manual_says(world):
    await world.start()
    [refusal] = await world.say("hi", user=STRANGER)
    await world.say(re.search(r"/approve \S+", refusal)[0])
    assert await world.say("hi", user=STRANGER) == ["re: hi"]


async def test_two_bots_that_mention_each_other_start_nothing(world):
    await world.start(**allowing(GROUP))
    other = {"from": {"id": 5, "is_bot": True, "first_name": "Other"}}
    assert await world.say(f"{world.telegram.mention} hi", chat=GROUP, **other) == []
    assert world.model.requests == world.kinds() == []


async def test_an_anonymous_admin_has_only_the_rights_given_to_the_groups_id(world):
    anonymous = {
        "from": {"id": 1087968824, "is_bot": True, "first_name": "Group"},
        "sender_chat": {"id": GROUP, "type": "supergroup", "title": "Us"},
    }
    for admin, resets in ((1087968824, 0), (GROUP, 1)):
        await world.start(admins=[f"telegram:{admin}"], **allowing(GROUP))
        await world.say(f"{world.telegram.mention} hi", chat=GROUP, **anonymous)
        await world.say("/new", chat=GROUP, **anonymous)
        assert world.kinds().count("reset") == resets
        await world.stop()


async def test_the_menu_lists_every_command(world):
    await world.start()
    assert [name for name, _ in await until(lambda: world.telegram.commands)] == list(COMMANDS)


async def test_a_webhook_serves_a_chat_and_polling_takes_over_again(world):
    tg, port = world.telegram, free_port()
    hook = {"url": f"http://127.0.0.1:{port}/hook", "port": port}
    settings = settings_from(world.config(channels={"telegram": {"webhook": hook}}))
    world.daemon = Daemon(settings, world.clock, grace=0)
    world.task = asyncio.create_task(world.daemon.run())
    await until(lambda: tg.webhook)
    tg.say("one")
    tg.unconfirmed *= 2  # as if our first answer had been lost
    assert await tg.deliver() == [200, 200]
    await answered(world)
    assert (await world.health())[0] == 200
    await world.stop()
    tg.say("two")
    await world.start()
    await answered(world)
    assert tg.texts(ADMIN) == ["re: one", "re: two"]
