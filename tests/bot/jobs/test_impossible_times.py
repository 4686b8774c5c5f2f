"""A job whose times cannot be worked out is refused by name, or is harmless to the others."""

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from tests.bot.jobs.harness import HOUR, HOURLY, JOB, passing, schedule, start
from tests.process import longthread
from tests.world import ADMIN, MEMBER

EDGES = [
    ("9999-12-31T23:59:59", "America/New_York"),
    ("0001-01-01T00:00:00", "Asia/Tokyo"),
    ("9999-12-31T23:00:00Z", "Pacific/Kiritimati"),
]


@pytest.mark.parametrize(("at", "zone"), EDGES)
async def test_the_configuration_and_the_tool_refuse_it(world, at, zone):
    with pytest.raises(ConfigError, match=r'jobs\[2\]\.at: the time of "never"'):
        jobs = [HOURLY, JOB | {"name": "never", "at": at}]
        settings_from(world.config(jobs=jobs, timezone=zone))
    await world.start(timezone=zone)
    assert "within ten years" in await schedule(world, at=at)


async def test_the_calendars_last_second_can_be_listed_in_any_zone(world):
    await start(world, HOURLY, JOB | {"name": "never", "at": "9999-12-31T23:59:59"})
    await world.say("/tz Kiritimati")
    assert "never" in (await world.say("/jobs"))[0]
    await passing(world, HOUR)
    assert world.telegram.texts(ADMIN)[-1] == "re: news"


@pytest.mark.parametrize(
    "stored",
    [
        '{"zone": "America/New_York", "at": 253402318799}',
        '{"zone": "Mars/Olympus", "cron": "0 * * * *"}',
        '{"zone": "UTC", "cron": "99 * * * *"}',
        '{"zone": "UTC", "every": 1e300}',
    ],
)
async def test_a_stored_one_is_paused_aloud_and_the_others_run(world, stored):
    await start(world, HOURLY)
    await schedule(world, {"user": MEMBER}, delay="10m")
    await world.stop()
    world.change(f"UPDATE jobs SET schedule = '{stored}' WHERE id = '#1'")
    await world.restart()
    await passing(world, HOUR)
    for chat in (ADMIN, MEMBER):
        assert sum("#1" in t and "cannot be worked" in t for t in world.telegram.texts(chat)) == 1
    assert "re: news" in world.telegram.texts(ADMIN)
    assert "paused" in (await world.say("/jobs", user=MEMBER))[0]
    assert "cannot be worked out" in (await world.say("/jobs resume 1"))[0]
    listed = await longthread("jobs", "list", "--config", world.config_file(jobs=[HOURLY]))
    assert "digest" in listed.out and "#1" in listed.out
    assert "deleted" in (await world.say("/jobs delete 1", user=MEMBER))[0]


async def test_an_unreadable_row_is_skipped(world, caplog):
    await start(world, HOURLY)
    await schedule(world, delay="2h")
    await world.stop()
    world.change("UPDATE jobs SET schedule = '{' WHERE id = '#1'")
    await world.restart()
    await passing(world, HOUR)
    assert world.telegram.texts(ADMIN)[-1] == "re: news"
    assert "job:#1: its row" in caplog.text
