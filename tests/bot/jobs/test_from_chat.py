import pytest

from bot.config.load import settings_from
from bot.jobs.tool import job_tools
from tests.bot.jobs.harness import (
    DAY,
    HOUR,
    HOURLY,
    down_for,
    overview,
    passing,
    schedule,
    start,
    states,
)
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling, everything, said

OTHER = 1003
AS_MEMBER = {"user": MEMBER}
IN_GROUP = {"user": MEMBER, "chat": GROUP}
WRITE = ("write_file", {"path": "a", "content": "b"})


def test_the_tool_is_small():
    assert job_tools(None)[0].spec().tokens <= 250


async def test_remind_me_in_two_minutes(any_world):
    world = any_world
    await start(world)
    assert "#1. It runs once: Wed 3 Mar 2027, 12:02 (UTC" in await schedule(world, delay="2m")
    world.model.respond = lambda seen: "Time to stretch!"
    await passing(world, 119)
    assert states(world) == []
    await passing(world, 1)
    assert "Deliver it now" in everything(world.last)
    assert everything(world.last).endswith("\nstretch")
    assert "NO_REPLY" not in everything(world.last)  # it would be the end of a one-off
    await down_for(world, DAY)
    assert world.telegram.texts(ADMIN) == ["done", "Time to stretch!"]
    assert (await world.say("/jobs"))[0].startswith("Nothing is scheduled")


async def test_every_weekday_at_8_in_the_persons_zone(world):
    await start(world)
    assert "now America/New_York, where it is Wed 3 Mar 2027, 07:00" in str(
        await world.say("/tz new york")
    )
    await down_for(world, 8 * DAY)  # the clocks change on the coming Sunday
    told = await schedule(world, cron="0 8 * * 1-5", delay=None, at="")
    assert "Thu 11 Mar 2027, 08:00; Fri 12 Mar 2027, 08:00; Mon 15 Mar 2027, 08:00" in told
    assert await schedule(world, cron="0 8 * * 1-5") == told  # asked twice, made once
    assert (
        "#1 “stretch”\nevery weekday at 08:00, next Thu 11 Mar\n" in (await world.say("/jobs"))[0]
    )
    assert "zone is UTC" in (await world.say("/tz", user=MEMBER))[0]
    assert 'Did you mean "Lisbon"?' in (await world.say("/tz Lisbonn"))[0]


async def test_the_tool_does_the_arithmetic_and_explains_what_it_refuses(world):
    await start(world, limits={"jobs_per_chat": 4})
    await world.say("/tz tokyo")
    for arguments, expected in [
        ({}, "exactly one of"),
        ({"delay": "1h", "at": "09:00"}, "exactly one of"),
        ({"delay": "soon"}, 'delay must be like "45s"'),
        ({"delay": "1h", "prompt": " "}, "Give a prompt"),
        ({"cron": "* * * * *"}, "at least 5 minutes apart"),
        ({"cron": "0,59 8,9 * * *"}, "at least 5 minutes apart"),
        ({"cron": "0 0 30 2 *"}, "not a schedule that can fire"),
        ({"at": "2027-03-03T20:00"}, "It is now Wed 3 Mar 2027, 21:00 (Asia/Tokyo)"),
        ({"at": "2027-03-05"}, "at must be like"),
        ({"at": "25:00"}, "at must be like"),
        ({"at": "9999-12-31T23:59"}, "within ten years"),
        ({"action": "delete"}, "Give the job's id"),
        ({"at": "9:00"}, "once: Thu 4 Mar 2027, 09:00"),
        ({"at": "22:30"}, "once: Wed 3 Mar 2027, 22:30"),
        ({"at": "2027-04-01T00:00Z"}, "once: Thu 1 Apr 2027, 09:00"),
        ({"cron": "*/5 * * * *"}, "#4"),
        ({"delay": "1h"}, "its limit of 4 jobs"),
        ({"action": "delete", "id": 4}, "#4 is deleted"),
        ({"delay": "1h"}, "#5"),
        ({"action": "list"}, "#5 “stretch”"),
    ]:
        assert expected in await schedule(world, **arguments), arguments


async def test_a_fired_reminder_cannot_make_another(world):
    await start(world)
    await schedule(world, prompt="Remind me in two minutes to stretch", delay="2m")
    world.model.respond = calling(("schedule", {"action": "add", "prompt": "p", "delay": "2m"}))
    await passing(world, 120)
    assert "There is no tool named schedule" in everything(world.last)
    assert [job.next_run for job in await overview(world)] == [None]


async def test_a_reminder_arrives_however_late_and_even_without_a_model(world):
    await start(world)
    await schedule(world, delay="2m")
    world.model.fail(401)
    await down_for(world, 3 * DAY)
    assert world.telegram.texts(ADMIN)[-1].startswith("⏰ stretch\n")


@pytest.mark.parametrize(("calls", "restarts"), [([WRITE], 1), ([], 3)])
async def test_a_reminder_that_cannot_be_run_again_is_quoted_instead(world, calls, restarts):
    await start(world)
    await schedule(world, delay="2m")
    gate = Gate(lambda seen: len(seen.messages) > 2 * len(calls), calling(*calls))
    world.model.respond = gate
    world.clock.advance(120)
    for number in range(restarts):
        await gate.reached(number + 1)
        await world.restart()
    await passing(world)
    assert (states(world), gate.held) == (["interrupted"], restarts)
    assert world.telegram.texts(ADMIN)[-1].endswith("not run again.\nIt was: stretch")


async def test_a_job_has_its_chats_agent_workspace_and_bill(world):
    chats = {f"telegram:{GROUP}": {"agent": "team"}}
    await start(world, agents={"team": {"system_prompt": "TEAM"}}, chats=chats)
    await schedule(world, IN_GROUP, delay="2m")
    world.model.respond = calling(WRITE, then="written")
    await passing(world, 120)
    assert world.last.system.startswith("TEAM")
    assert (world.data / "workspaces" / f"telegram%3A{GROUP}" / "a").read_text() == "b"
    assert {(sent.chat, sent.text) for sent in world.telegram.sent} == {
        *((GROUP, "done"), (GROUP, "User1002\nwritten"))
    }
    assert world.rows("SELECT session_id, person, calls FROM usage WHERE purpose = 'job'") == [
        (f"telegram:{GROUP}", f"telegram:{MEMBER}", 2)
    ]


async def test_a_job_follows_its_chat_to_another_model(world):
    async with FakeOpenAI() as other:
        other.respond = lambda seen: "from the other"
        keys = world.config()["providers"]["main"] | {"base_url": other.base_url}
        await start(world, providers={"other": keys})
        await schedule(world, delay="2m")
        await world.say("/model other")
        await passing(world, 120)
    assert world.telegram.texts(ADMIN)[-1] == "from the other"


async def test_a_job_has_its_makers_rights_as_they_are_when_it_runs(world):
    options = {"agents": {"default": {"tools": {"admin_only": ["write_file"]}}}}
    await start(world, **options, admins=[f"telegram:{MEMBER}"])
    await schedule(world, AS_MEMBER, cron="@hourly")
    world.model.respond = calling(WRITE)
    await passing(world, HOUR)
    assert "is for admins" not in everything(world.last)

    await world.daemon.reload(settings_from(world.config(**options)))
    await passing(world, HOUR)
    assert "is for admins" in everything(world.last)

    shut_out = world.config(**options, channels={"telegram": {"allow_from": []}})
    await world.daemon.reload(settings_from(shut_out))
    await passing(world, HOUR)
    await passing(world, HOUR)
    assert states(world) == ["ok", "ok", "skipped"]
    assert world.telegram.texts(MEMBER) == ["done"] * 3
    [told] = world.telegram.texts(ADMIN)
    assert f"telegram:{MEMBER} may no longer use this bot.\nThe job #1 is paused" in told


async def test_only_its_maker_or_an_admin_changes_a_job_and_other_chats_never_see_it(world):
    everyone = {"telegram": {"allow_from": [MEMBER, OTHER]}}
    await start(world, HOURLY | {"deliver_to": f"telegram:{GROUP}"}, channels=everyone)
    await schedule(world, IN_GROUP, cron="0 9 * * *")
    for words, user, chat, expected in [
        ("pause 1", OTHER, GROUP, "Only its maker or an admin"),
        ("pause digest", MEMBER, GROUP, "Only an admin"),
        ("delete digest", ADMIN, GROUP, "is in the configuration"),
        ("delete 1", MEMBER, MEMBER, "There is no job"),
        ("", MEMBER, MEMBER, "Nothing is scheduled"),
        ("burn 1", MEMBER, GROUP, "/jobs lists"),
        ("Pause #1", MEMBER, GROUP, "#1 is paused"),
        ("", OTHER, GROUP, "digest (from the configuration)"),
        ("", OTHER, GROUP, "every day at 09:00; paused"),
    ]:
        assert expected in (await world.say(f"/jobs {words}", user=user, chat=chat))[0], words
    by_other = await schedule(world, {"user": OTHER, "chat": GROUP}, action="delete", id="#1")
    assert "Only its maker" in by_other
    assert "There is no job" in await schedule(world, action="delete", id="#1")
    await passing(world, DAY)
    await world.say("/jobs resume 1", **IN_GROUP)
    await passing(world)
    assert world.rows("SELECT * FROM job_runs WHERE job = '#1'") == []
    assert await world.say("/jobs delete 1") == ["The job #1 is deleted."]


async def test_forget_erases_a_chats_jobs_and_ends_one_that_is_running(world):
    await start(world, HOURLY | {"history": "persistent"})
    world.model.respond = lambda seen: "zebra digest"
    await passing(world, HOUR)
    await schedule(world, prompt="zebra", delay="2m")
    await schedule(world, AS_MEMBER, delay="1d")
    world.model.respond = gate = Gate(lambda seen: True, calling(WRITE))
    world.clock.advance(120)
    await gate.reached()
    await world.say("/forget confirm")
    sent = len(world.telegram.sent)
    gate.opened.set()
    await until(lambda: not world.daemon.app.scheduler._runs)
    await passing(world)
    assert [job.id for job in await overview(world)] == ["digest", "#2"]
    assert len(world.telegram.sent) == sent
    assert not (world.data / "workspaces" / f"telegram%3A{ADMIN}").exists()
    assert not any(b"zebra" in file.read_bytes() for file in world.data.glob("longthread.db*"))


async def test_times_are_taken_as_models_write_them(world):
    await start(world)
    for arguments, expected in [
        ({"delay": "2 minutes"}, "3 Mar 2027, 12:02"),
        ({"delay": "in 1 Hour and 30 mins"}, "3 Mar 2027, 13:30"),
        ({"delay": "1 day, 2hrs"}, "4 Mar 2027, 14:00"),
        ({"delay": "PT45M"}, "3 Mar 2027, 12:45"),
        ({"delay": "2 weeks"}, "17 Mar 2027, 12:00"),
        ({"at": "8pm", "watch": None}, "3 Mar 2027, 20:00"),
        ({"at": "12:15 AM"}, "4 Mar 2027, 00:15"),
        ({"at": "2027-03-05 09:00:00+01:00"}, "5 Mar 2027, 08:00"),
        *(({"delay": unclear}, "delay must be") for unclear in ("2 months", "P2M", "5ms", 120)),
        *(({"at": unclear}, "at must be") for unclear in ("8", "13pm", "0am")),
    ]:
        assert expected in await schedule(world, **arguments), arguments


async def test_a_repeated_call_makes_one_reminder_though_the_clock_has_moved(world):
    await start(world)
    for pause, delay, expected in [(0, "2m", "#1"), (3, "2m", "#1"), (0, "3m", "#2")]:
        world.clock.advance(pause)
        assert f"Scheduled as {expected}" in await schedule(world, delay=delay)
    assert "#3" in await schedule(world, delay="2m", prompt="drink")


async def test_a_job_that_watches_sees_its_last_few_runs(any_world):
    world = any_world
    await start(world)
    await schedule(world, cron="@hourly", watch=True)
    for number in range(5):
        world.model.respond = lambda seen, number=number: f"price {number}"
        await down_for(world, HOUR)
    answers = [message.text for message in world.last.messages if message.role == "assistant"]
    assert answers == ["price 1", "price 2", "price 3"]
    assert "NO_REPLY" in everything(world.last)


async def test_the_chat_hears_that_failures_have_paused_its_job(world):
    await start(world)
    await schedule(world, AS_MEMBER, cron="@hourly")
    world.change("UPDATE jobs SET failures = 9")
    world.model.fail(401)
    await passing(world, HOUR)
    assert "/jobs resume #1" in world.telegram.texts(MEMBER)[-1]


async def test_a_job_can_send_a_file_to_its_chat(world):
    await start(world)
    await schedule(world, AS_MEMBER, delay="2m")
    world.model.respond = calling(WRITE, ("send_file", {"path": "a", "caption": "the report"}))
    await passing(world, 120)
    assert world.last.messages[-1].text == "Sent a."
    assert [sent.chat for sent in world.telegram.sent] == [MEMBER] * 3


async def test_forget_also_ends_a_jobs_subagent(world):
    def respond(seen):
        return Answer(calls=[WRITE if said(seen) == "task" else ("subagent", {"task": "task"})])

    await start(world)
    await schedule(world, delay="2m")
    world.model.respond = gate = Gate(lambda seen: said(seen) == "task", respond)
    world.clock.advance(120)
    await gate.reached()
    await world.say("/forget confirm")
    gate.opened.set()
    await until(lambda: not world.daemon.app.scheduler._runs)
    assert not (world.data / "workspaces" / f"telegram%3A{ADMIN}").exists()
    assert gate.held == 1
