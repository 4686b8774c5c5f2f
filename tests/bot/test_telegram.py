"""Telegram's own cases, through the whole daemon.

Downtime, an unparsable update and a second poller are in test_platform_faults.py.
"""

import asyncio

import pytest

from bot.commands import COMMANDS
from bot.config.load import settings_from
from bot.daemon import Daemon
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, STRANGER, everything, free_port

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
