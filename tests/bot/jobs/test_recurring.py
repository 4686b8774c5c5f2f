"""Jobs with an `rrule`, and the action `update`."""

import json

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from tests.bot.jobs.harness import (
    DAY,
    HOUR,
    HOURLY,
    JOB,
    down_for,
    overview,
    passing,
    schedule,
    start,
    states,
)
from tests.process import longthread
from tests.world import ADMIN, GROUP, MEMBER

FORTNIGHTLY = "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU"


async def update(world, where=None, **arguments):
    return await schedule(world, where, **{"action": "update", "id": 1, "prompt": ""} | arguments)


async def test_every_other_tuesday_keeps_its_hour_when_the_clocks_change(world):
    await start(world)
    await world.say("/tz new york")
    told = await schedule(world, rrule=FORTNIGHTLY, at="7pm", plain=True)
    assert "Tue 9 Mar 2027, 19:00; Tue 23 Mar 2027, 19:00; Tue 6 Apr 2027, 19:00 (Am" in told
    assert await schedule(world, rrule=FORTNIGHTLY, at="7pm", plain=True) == told
    assert "every other Tuesday at 19:00, next Tue 9 Mar\n" in (await world.say("/jobs"))[0]
    assert "RRULE:FREQ=WEEKLY;INTERVAL=2" in await schedule(world, action="list")
    await down_for(world, 6 * DAY + 12 * HOUR)
    await passing(world, 14 * DAY - HOUR)
    assert world.telegram.texts(ADMIN)[-2:] == ["⏰ stretch"] * 2


@pytest.mark.parametrize("end", ["COUNT=4", "UNTIL=20270307"])
@pytest.mark.parametrize("configured", [False, True])
async def test_a_rule_ends_on_its_day_through_restarts_and_missed_runs(world, end, configured):
    rule = f"FREQ=DAILY;BYHOUR=12;{end}"
    await start(world, *[JOB | {"rrule": rule}] * configured)
    if not configured:
        assert "Runs left: 4, the last on Sun 7 Mar" in await schedule(world, rrule=rule)
    for days in (1, 2, 1, 1):
        await down_for(world, days * DAY)
    assert states(world) == ["ok", "missed", "ok", "ok"]
    assert [job.next_run for job in await overview(world)] == [None]


async def test_a_rule_that_ended_during_an_outage_or_a_pause_does_not_run(world):
    await start(world)
    for prompt in ("a", "b"):
        await schedule(world, rrule="FREQ=HOURLY;COUNT=30", prompt=prompt)
    await world.say("/jobs pause 2")
    await down_for(world, 400 * DAY)
    assert await world.say("/jobs resume 2") == ["The job #2 has no runs left."]
    await passing(world)
    assert set(states(world)) == {"missed"}
    assert (await world.say("/jobs"))[0].startswith("Nothing is scheduled")


async def test_the_tool_takes_a_start_and_explains_what_it_refuses(world):
    await start(world)
    for arguments, expected in [
        ({"rrule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}, "The rrule never fires"),
        ({"rrule": "FREQ=SECONDLY"}, "at least 5 minutes apart"),
        ({"rrule": "DTSTART:20200101 FREQ=DAILY;COUNT=3"}, "has passed"),
        ({"rrule": "DTSTART:21000101 FREQ=DAILY"}, "within ten years"),
        ({"rrule": "FREQ=DAILY", "cron": "0 9 * * *"}, "exactly one of"),
        ({"cron": "FREQ=DAILY"}, "Give a rule as rrule"),
        ({"rrule": FORTNIGHTLY, "at": "2027-03-16T08:30"}, "runs: Tue 16 Mar 2027, 08:30; Tue 30"),
        ({"rrule": "FREQ=DAILY;BYHOUR=7", "at": "2027-04-01"}, "runs: Thu 1 Apr 2027, 07:00"),
        ({"rrule": "FREQ=DAILY;BYHOUR=6", "at": "2027-03-03T14:37"}, "runs: Thu 4 Mar 2027, 06:00"),
        ({"rrule": "FREQ=HOURLY;INTERVAL=8", "delay": "1h"}, "13:00; Wed 3 Mar 2027, 21:00"),
        ({"rrule": "FREQ=DAILY;COUNT=1"}, "It runs once: Thu 4 Mar 2027, 09:00"),
        ({"rrule": "DTSTART;TZID=Asia/Tokyo:20270305T090000 FREQ=DAILY"}, "5 Mar 2027, 00:00; "),
    ]:
        assert expected in await schedule(world, **arguments), arguments


async def test_a_configured_rule_is_checked_and_listed(world):
    with pytest.raises(ConfigError, match=r"jobs\[1\]\.rrule.*never fires"):
        settings_from(world.config(jobs=[JOB | {"rrule": "FREQ=DAILY;BYMONTH=4;BYMONTHDAY=31"}]))
    job = JOB | {"rrule": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=16", "timezone": "Europe/Lisbon"}
    ended = JOB | {"name": "ended", "rrule": "FREQ=DAILY;UNTIL=20200101"}
    await start(world, job, ended)
    words = "on the last Friday of every month at 16:00 (Europe/Lisbon)"
    assert f"{words}, next Fri 26 Mar, 16:00" in (await world.say("/jobs"))[0]
    command = "jobs", "list", "--config", world.config_file(jobs=[job])
    assert f"{words}\n  next: Fri 26 Mar 2027, 16:00" in (await longthread(*command)).out
    [listed] = json.loads((await longthread(*command, "--json")).out)
    assert listed["schedule"] == f"rrule {job['rrule']} (Europe/Lisbon)"


async def test_an_update_changes_only_what_it_names(world):
    await start(world)
    await schedule(world, delay="2d")
    for arguments, expected in [
        ({}, "Give what changes"),
        ({"at": "15:00"}, "Updated #1, “stretch”. It runs once: Fri 5 Mar 2027, 15:00"),
        ({"prompt": "swim"}, "Updated #1, “swim”. It runs once: Fri 5 Mar 2027, 15:00"),
        ({"rrule": FORTNIGHTLY}, "runs: Tue 9 Mar 2027, 15:00; Tue 23 Mar"),
        ({"at": "10:30"}, "runs: Tue 9 Mar 2027, 10:30; Tue 23 Mar"),
        ({"rrule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO"}, "runs: Mon 8 Mar 2027, 10:30; Mon 22 Mar"),
        ({"cron": "0 8,20 * * *"}, "every day at 08:00 and 20:00"),
        ({"at": "7am"}, "several times a day"),
        ({"cron": "0 8 * * 1-5"}, "every weekday at 08:00"),
        ({"at": "7am"}, "every weekday at 07:00"),
        ({"cron": "* * * * *", "prompt": "lost"}, "too often"),
        ({"delay": "1h"}, "It no longer repeats; it was cron 0 7 * * 1-5"),
        ({"plain": True}, "posted word for word"),
    ]:
        assert expected in await update(world, **arguments), arguments
    await passing(world, HOUR)
    await passing(world, 7 * DAY)
    assert (states(world), world.telegram.texts(ADMIN)[-1]) == (["ok"], "⏰ swim")


async def test_an_update_keeps_the_runs_that_are_left_and_a_pause(world):
    await start(world)
    await schedule(world, rrule="FREQ=DAILY;BYHOUR=12;COUNT=5")
    await passing(world, 2 * DAY)
    await world.say("/jobs pause 1")
    told = await update(world, at="08:00")
    assert "Runs left: 3, the last on Mon 8 Mar 2027, 08:00" in told and "paused" in told


async def test_a_reminder_that_has_run_gets_a_new_time_within_the_chats_limit(world):
    await start(world, limits={"jobs_per_chat": 1})
    await schedule(world, delay="2m")
    await passing(world, 120)
    assert "Give it a new time" in await update(world, prompt="swim")
    await schedule(world, delay="2m")
    assert "its limit of 1 job" in await update(world, delay="1h")
    await passing(world, 120)
    assert "Updated #1" in await update(world, delay="1h")
    await passing(world, HOUR)
    assert states(world) == ["ok"] * 3


async def test_an_update_reaches_only_ones_own_jobs_in_this_chat(world):
    await start(world, HOURLY)
    await schedule(world, {"chat": GROUP}, delay="1h")
    assert "Only its maker" in await update(world, {"chat": GROUP, "user": MEMBER}, prompt="x")
    assert "There is no job" in await update(world, prompt="x")
    assert "in the configuration" in await update(world, id="digest", prompt="x")


async def test_every_other_tuesday_from_today_begins_on_the_coming_one(world):
    await world.start()
    told = await schedule(world, rrule=FORTNIGHTLY, at="2027-03-03T09:00")  # a Wednesday
    assert "Tue 9 Mar 2027, 09:00; Tue 23 Mar 2027, 09:00" in told
