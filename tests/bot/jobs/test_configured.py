import asyncio
import json
import math
from dataclasses import asdict

import pytest

from bot.config.jobs import JobSettings
from bot.config.load import settings_from
from bot.jobs.scheduler import AT_ONCE
from tests.bot.jobs.harness import (
    DAY,
    HOUR,
    HOURLY,
    JOB,
    down_for,
    overview,
    passing,
    start,
    states,
)
from tests.fakes.clock import START
from tests.fakes.waiting import until
from tests.runtime.tools.test_mcp import SERVER
from tests.world import ADMIN, MEMBER, Gate, calling, everything, said

DAILY = JOB | {"cron": "0 13 * * *"}
FOR_MEMBER = HOURLY | {"deliver_to": f"telegram:{MEMBER}"}
WRITE = ("write_file", {"path": "a", "content": "b"})


async def reload(world, *jobs):
    await world.daemon.reload(settings_from(world.config(jobs=list(jobs))))


@pytest.mark.parametrize(
    ("keys", "outage", "expected"),
    [
        ({}, 120, ["ok"]),
        ({}, 10 * HOUR, ["missed"]),
        ({"catch_up": "12h"}, 10 * HOUR, ["ok"]),
        ({}, 2 * DAY + 120, ["missed", "missed", "ok"]),
        ({}, 400 * DAY + 120, ["missed"] * 10 + ["ok"]),
    ],
)
async def test_an_outage_across_a_daily_slot(world, keys, outage, expected):
    await start(world, DAILY | keys)
    await passing(world, HOUR - 60)
    await down_for(world, outage)
    await down_for(world, 1)
    assert states(world) == expected
    assert world.telegram.texts(ADMIN) == ["re: news"] * expected.count("ok")


@pytest.mark.parametrize(("cron", "day"), [("30 1 * * *", 249), ("30 2 * * *", 11)])
async def test_a_daily_job_runs_once_on_the_night_that_the_clocks_change(world, cron, day):
    world.clock.advance(day * DAY - 10 * HOUR)  # the evening before 7 November, or 14 March
    await start(world, JOB | {"cron": cron, "timezone": "America/New_York"})
    for _ in range(16):
        await passing(world, HOUR / 2)
    assert states(world) == ["ok"]


async def test_24_silent_hourly_checks_post_nothing_and_add_nothing(world):
    world.model.respond = lambda seen: "NO_REPLY"
    await start(world, HOURLY)
    for _ in range(24):
        await passing(world, HOUR)
    assert states(world) == ["silent"] * 24
    assert len(world.model.requests) == 24
    assert world.telegram.sent == world.kinds() == world.rows("SELECT * FROM inbox") == []


async def test_every_keeps_its_phase_across_a_restart(world):
    await start(world, HOURLY)
    await down_for(world, HOUR - 60)
    await passing(world, 60)
    assert [(job.runs[0].slot, job.next_run) for job in await overview(world)] == [
        (START + HOUR, START + 2 * HOUR)
    ]


async def test_at_runs_once_and_not_if_it_had_passed_when_it_was_first_seen(world, caplog):
    past = JOB | {"name": "past", "at": "2027-03-03T11:59:00"}
    await start(world, JOB | {"at": "2027-03-03T14:00:00", "timezone": "Europe/Berlin"}, past)
    await passing(world, HOUR)
    await down_for(world, 60)
    assert states(world) == ["ok"]
    assert "job:past: its time has passed" in caplog.text


async def test_a_slot_during_a_run_is_skipped_and_a_run_times_out(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await start(world, HOURLY | {"timeout": "90m"})
    world.clock.advance(HOUR)
    await gate.reached()
    with pytest.raises(LookupError, match="running already"):
        await world.daemon.app.scheduler.run_now("digest")
    world.clock.advance(HOUR)
    await until(lambda: states(world) == ["running", "skipped"])
    await passing(world, HOUR / 2)
    assert states(world) == ["failed", "skipped"]
    assert "longer than 90m" in world.telegram.texts(ADMIN)[0]


async def test_admins_hear_of_two_failures_and_ten_pause_the_job(world):
    world.telegram.open_chat(MEMBER)
    world.model.fail(401, times=11)
    await start(world, FOR_MEMBER)
    heard = []
    for _ in range(11):
        await passing(world, HOUR)
        heard.append(len(world.telegram.texts(ADMIN)))
    assert heard == [1, *[2] * 8, 3, 3]  # the first is about the provider
    assert "/jobs resume digest" in world.telegram.texts(ADMIN)[2]
    await down_for(world, DAY)
    assert states(world) == ["failed"] * 10

    assert "Only an admin" in (await world.say("/jobs resume digest", user=MEMBER))[0]
    assert "Next run: Fri 5 Mar 2027, 00:00" in (await world.say("/jobs resume digest"))[0]
    for failures in (1, 0):
        await passing(world, HOUR)
        assert [(job.paused, job.failures) for job in await overview(world)] == [(False, failures)]


@pytest.mark.parametrize("how", ["by hand", "by an edit"])
async def test_a_job_that_failures_paused_resumes_once_it_is_mended(world, how):
    await start(world, HOURLY)
    world.change("UPDATE jobs SET paused = 1, failures = 10")
    if how == "by hand":
        await world.daemon.app.scheduler.run_now("digest")
    else:
        await reload(world, HOURLY | {"prompt": "mended"})
    await passing(world, HOUR)
    assert world.rows("SELECT state FROM job_runs WHERE slot IS NOT NULL") == [("ok",)]


async def test_a_refused_delivery_is_a_state_of_its_own_and_an_admin_is_told(world):
    await start(world, FOR_MEMBER)  # who has never opened the chat
    await passing(world, HOUR)
    [job] = await overview(world)
    assert (job.runs[0].state, job.runs[0].delivery, job.failures) == ("ok", "refused", 0)
    [told] = world.telegram.texts(ADMIN)
    assert f"digest ran, but telegram:{MEMBER} did not take its message" in told
    for _ in range(10):
        await passing(world, HOUR)
    assert states(world) == ["ok"] * 10
    assert ["is paused" in text for text in world.telegram.texts(ADMIN)] == [False, True]


async def test_a_result_waits_out_an_outage_and_a_restart_without_running_again(world):
    await start(world, HOURLY | {"every": "100d"})
    world.telegram.fail(502, math.inf)
    run = await world.daemon.app.scheduler.run_now("digest")
    assert (run.state, run.text, run.delivery, run.slot) == ("ok", "re: news", "pending", None)
    await world.stop()
    assert json.loads(world.rows("SELECT details FROM outbox")[0][0])["markdown"]
    world.telegram.heal()
    await down_for(world, 0)
    [job] = json.loads(json.dumps([asdict(job) for job in await overview(world)]))
    assert [run["delivery"] for run in job["runs"]] == ["delivered"]
    assert (world.telegram.texts(ADMIN), world.kinds()) == (["re: news"], ["context"])


async def test_a_repeating_run_that_used_a_tool_is_not_repeated_after_a_restart(world):
    gate = Gate(lambda seen: seen.messages[-1].role == "tool", calling(WRITE))
    world.model.respond = gate
    await start(world, HOURLY)
    world.clock.advance(HOUR)
    await gate.reached()
    await down_for(world, 5)
    assert (states(world), world.telegram.sent, gate.held) == (["interrupted"], [], 1)


async def test_persistent_history_survives_a_restart_under_the_raw_cap(any_world):
    world = any_world
    await start(world, HOURLY | {"history": "persistent"}, profile={"max_history_messages": 5})
    for _ in range(4):
        await down_for(world, HOUR)
    assert [len(seen.messages) for seen in world.model.requests] == [1, 3, 5, 5]
    assert world.last.messages[1].text == "re: news"
    assert world.rows("SELECT count(*) FROM job_history") == [(6,)]


async def test_a_history_does_not_follow_its_job_to_another_chat(world):
    world.telegram.open_chat(MEMBER)
    await start(world, HOURLY | {"history": "persistent"})
    await passing(world, HOUR)
    await reload(world, FOR_MEMBER | {"history": "persistent"})
    await passing(world, HOUR)
    assert (len(world.last.messages), world.telegram.texts(MEMBER)) == (1, ["re: news"])


async def test_a_reload_adds_changes_and_removes_jobs_and_a_running_one_finishes(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "news")
    kept = JOB | {"name": "kept", "every": "2h", "prompt": "old"}
    await start(world, HOURLY, kept)
    world.clock.advance(HOUR)
    await gate.reached()
    await reload(world, kept | {"prompt": "new"}, HOURLY | {"name": "added", "prompt": "added"})
    gate.opened.set()
    await passing(world)
    await passing(world, HOUR)
    assert sorted(world.telegram.texts(ADMIN)) == ["re: added", "re: new", "re: news"]
    assert [job.id for job in await overview(world)] == ["kept", "added"]
    with pytest.raises(LookupError, match=r'no job “kep”\. Did you mean "kept"'):
        await world.daemon.app.scheduler.run_now("kep")


async def test_a_job_outside_the_configuration_runs_once_when_asked(world):
    await start(world)
    await world.daemon.app.scheduler.run(JobSettings(**HOURLY))
    await passing(world, HOUR)
    assert world.telegram.texts(ADMIN) == ["re: news"]


async def test_the_run_history_is_bounded_and_retention_deletes_its_texts(world):
    await start(world, DAILY | {"history": "persistent"}, limits={"retention_days": 2})
    for _ in range(55):
        await world.daemon.app.scheduler.run_now("digest")
    assert len(states(world)) == 50
    await world.say("/jobs pause digest")
    await passing(world, 3 * DAY)
    await until(lambda: not world.rows("SELECT 1 FROM job_runs UNION SELECT 1 FROM job_history"))
    assert len(await overview(world)) == 1


async def test_a_thousand_jobs_cost_no_more_tasks_than_one(world):
    await start(world, HOURLY)
    await until(lambda: world.clock.alarms)
    with_one = len(asyncio.all_tasks())
    await reload(world, *(HOURLY | {"name": f"j{n}", "every": f"{n + 1}h"} for n in range(1000)))
    await until(lambda: world.clock.alarms)
    assert len(asyncio.all_tasks()) <= with_one + 2
    await passing(world, 2 * HOUR)
    assert sorted(states(world)) == ["missed", "ok", "ok"]


@pytest.mark.sqlite_only
async def test_one_unusable_schedule_stops_no_other_job(world):
    await start(world, DAILY | {"name": "broken"}, HOURLY)
    world.change(
        "UPDATE jobs SET schedule = json_set(schedule, '$.zone', 'Mars/Base') WHERE id = 'broken'"
    )
    await passing(world, HOUR)
    await world.say("and the second item?")
    assert world.rows("SELECT id FROM jobs WHERE paused = 1") == [("broken",)]
    assert "scheduled job digest wrote:\n> re: news" in everything(world.last)


async def test_jobs_leave_turn_slots_for_people_however_few_there_are(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "news")
    jobs = (HOURLY | {"name": f"j{n}"} for n in range(4))
    await start(world, *jobs, limits={"max_concurrent_turns": 4})
    world.clock.advance(HOUR)
    await gate.reached(2)
    assert await world.ask("hi") == "re: hi"


async def test_a_run_at_the_start_has_the_tools_of_mcp_servers(world, monkeypatch):
    monkeypatch.setattr("bot.app.agents.MCP_WAIT", 100, raising=False)  # for a busy machine
    await start(world, HOURLY, mcp={"servers": {"sums": {"command": SERVER}}})
    world.clock.advance(HOUR)
    await until(lambda: world.model.requests, 100)
    assert "mcp_sums__add" in world.last.tools


async def test_a_run_under_way_does_not_bring_back_a_history_that_forget_erased(world):
    world.model.respond = lambda seen: "zebra"
    await start(world, HOURLY | {"history": "persistent"})
    await passing(world, HOUR)
    world.model.respond = gate = Gate(lambda seen: True)
    world.clock.advance(HOUR)
    await gate.reached()
    await world.say("/forget confirm")
    gate.opened.set()
    await until(lambda: not world.daemon.app.scheduler._runs)
    await passing(world, HOUR)
    assert (gate.held, len(world.last.messages)) == (2, 1)


async def test_the_silent_word_counts_however_a_model_dresses_it(world):
    await start(world, HOURLY)
    for answer in ['"NO_REPLY"', "NO\\_REPLY", "```\nNO_REPLY\n```", "_[SILENT]_", "NO_REPLY!"]:
        world.model.respond = lambda seen, answer=answer: answer
        await passing(world, HOUR)
    assert states(world) == ["silent"] * 5


async def test_a_burst_of_jobs_is_started_at_fifty_a_second(world):
    await start(world, *(HOURLY | {"name": f"j{n}"} for n in range(AT_ONCE + 10)))
    clock = world.clock
    clock.sleep = lambda seconds: clock.sleep_until(clock.now() + seconds)
    clock.advance(HOUR)
    await until(lambda: states(world).count("ok") >= AT_ONCE)
    assert len(world.model.requests) == AT_ONCE
    await passing(world, 0.21)
    assert states(world) == ["ok"] * (AT_ONCE + 10)
