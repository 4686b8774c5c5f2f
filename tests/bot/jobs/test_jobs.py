from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.config.jobs import JobSettings
from bot.jobs.schedule import JobSchedule
from tests.fakes.waiting import until
from tests.world import ADMIN, everything

NEW_YORK = ZoneInfo("America/New_York")
JOB = {"name": "digest", "deliver_to": f"telegram:{ADMIN}"}


def slots(start, count, **when):
    moment = datetime.fromisoformat(start).replace(tzinfo=NEW_YORK).timestamp()
    schedule = JobSchedule(JobSettings(**JOB, prompt="p", **when), NEW_YORK, moment)
    found = []
    while len(found) < count and (moment := schedule.after(moment)):
        found.append(f"{datetime.fromtimestamp(moment, NEW_YORK):%a %m-%d %H:%M}")
    return found


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * 4", "2027-01-01", ["Thu 01-07 09:00"]),
        ("0 9 * * 0", "2027-01-01", ["Sun 01-03 09:00"]),
        ("0 9 * * 7", "2027-01-01", ["Sun 01-03 09:00"]),
        ("0 9 13 * fri", "2027-01-07", ["Fri 01-08 09:00", "Wed 01-13 09:00", "Fri 01-15 09:00"]),
        ("30 1 * * *", "2027-11-07", ["Sun 11-07 01:30", "Mon 11-08 01:30"]),
        ("30 2 * * *", "2027-03-14", ["Sun 03-14 03:00", "Mon 03-15 02:30"]),
        ("@daily", "2027-03-13T12:00", ["Sun 03-14 00:00", "Mon 03-15 00:00"]),
    ],
)
def test_cron_has_its_real_meaning(cron, start, expected):
    assert slots(start, len(expected), cron=cron) == expected


def test_every_counts_from_the_start_and_at_fires_once():
    assert slots("2027-01-04", 2, every="90m") == ["Mon 01-04 01:30", "Mon 01-04 03:00"]
    assert slots("2027-01-04", 2, at="2027-01-04T09:00:00") == ["Mon 01-04 09:00"]
    assert slots("2027-01-05", 2, at="2027-01-04T09:00:00") == []


async def fire(world, **job):
    await world.start(jobs=[JOB | {"every": "1h"} | job])
    await until(lambda: world.clock.alarms)
    world.clock.advance(3600)
    await until(lambda: world.telegram.sent)
    await world.daemon.settled()


async def test_a_result_is_delivered_starts_no_turn_and_is_known_to_the_next(world):
    await fire(world, prompt="the news")
    assert world.telegram.texts(ADMIN) == ["re: the news"]
    assert len(world.model.requests) == 1
    await world.say("tell me more")
    assert "scheduled job digest wrote:\n> re: the news" in everything(world.last)


async def test_steps_share_one_history_and_each_run_starts_fresh(world):
    await fire(world, steps=["one", "two"])
    world.clock.advance(3600)
    await until(lambda: world.telegram.texts(ADMIN) == ["re: two"] * 2)
    assert [len(seen.messages) for seen in world.model.requests] == [1, 3, 1, 3]


@pytest.mark.parametrize("answer", ["NO_REPLY", "[SILENT]", "All well.\nNO_REPLY", "[SILENT]\nok"])
async def test_a_silent_heartbeat_posts_and_adds_nothing(world, answer):
    world.model.respond = lambda seen: answer
    await world.start(heartbeat={"prompt": "check", "deliver_to": f"telegram:{ADMIN}"})
    await until(lambda: world.clock.alarms)
    world.clock.advance(1800)
    await until(lambda: [*world.clock.alarms.values()] == [world.clock.now() + 1800])
    assert "search_history" not in world.last.tools
    assert world.telegram.sent == world.kinds() == []


async def test_a_failed_run_is_told_to_its_chat(world):
    world.model.fail(401)
    await fire(world, prompt="p")
    assert world.telegram.texts(ADMIN)[-1].startswith("⚠️ The scheduled job digest failed.")
