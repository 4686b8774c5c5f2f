"""How a reminder arrives: whom it notifies, without a model, and again when it is snoozed."""

import pytest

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
from tests.bot.jobs.test_on_discord import say
from tests.fakes.telegram_rules import notified
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling, everything

OTHER = 1003
IN_GROUP = {"user": MEMBER, "chat": GROUP}
EVERYONE = {"telegram": {"allow_from": [MEMBER, OTHER]}}
UNANSWERED = "⏰ stretch\n\n(I can't use the model"


async def press(world, *labels, **who):
    """Returns the answers."""
    sent, before = world.telegram.sent, len(world.telegram.sent)
    for label in labels:
        world.telegram.press(label, **who)
    await until(lambda: len(sent) == before + len(labels))
    return [each.text for each in sent[before:]]


async def test_a_plain_reminder_needs_no_model_and_the_agent_knows_of_it(world):
    await start(world)
    await schedule(world, delay="2m", plain=True)
    calls = len(world.model.requests)
    await passing(world, 120)
    assert (world.telegram.texts(ADMIN)[-1], len(world.model.requests)) == ("⏰ stretch", calls)
    await world.say("what was that?")
    assert "⏰ stretch" in everything(world.last)


async def test_any_reminder_arrives_soon_in_an_outage_and_is_never_paused_by_it(world):
    await start(world)
    await schedule(world, {"user": MEMBER}, cron="@hourly")
    world.change("UPDATE jobs SET failures = 9")
    world.model.fail(503, times=1000)
    await passing(world, HOUR)
    [job] = await overview(world)
    assert job.runs[0].ended - job.runs[0].slot <= 15 and not job.paused
    assert world.telegram.texts(MEMBER)[-1].startswith(UNANSWERED)


async def test_any_reminder_arrives_past_a_spend_cap(world):
    await start(world)
    await schedule(world, cron="@hourly")
    world.change("UPDATE jobs SET failures = 9")
    await world.stop()
    await start(world, limits={"daily_tokens": 1})
    await passing(world, HOUR)
    await passing(world, HOUR)
    assert sum(text.startswith(UNANSWERED) for text in world.telegram.texts(ADMIN)) == 2


async def test_a_reminder_does_not_wait_long_for_a_mute_model(world):
    await start(world)
    await schedule(world, delay="2m")
    world.model.respond = gate = Gate(lambda seen: True)
    world.clock.advance(120)
    await gate.reached()
    await passing(world, 180)
    gate.opened.set()
    assert world.telegram.texts(ADMIN)[-1].startswith(UNANSWERED)


async def test_a_job_that_keeps_silent_is_no_reminder_and_pauses_in_an_outage(world):
    await start(world)
    await schedule(world, {"user": MEMBER}, cron="@hourly")
    world.model.respond = lambda seen: "NO_REPLY"
    await passing(world, HOUR)
    world.change("UPDATE jobs SET failures = 9")
    world.model.fail(503, times=1000)
    await passing(world, HOUR)
    assert "It was: stretch\nThe job #1 is paused" in world.telegram.texts(MEMBER)[-1]


@pytest.mark.parametrize("how", ["plain", "answered", "unanswered"])
async def test_in_a_group_only_whoever_asked_is_notified(world, how):
    await start(world)
    await schedule(world, IN_GROUP, prompt="call @somebody", delay="2m", plain=how == "plain")
    world.model.respond = lambda seen: "Call @somebody, [you](tg://user?id=1001)!"
    if how == "unanswered":
        world.model.fail(401)
    await down_for(world, 120)
    sent = world.telegram.sent[-1]
    assert "somebody" in sent.text and notified(sent.text, sent.entities) == [MEMBER]
    assert not any("tg://" in entity.get("url", "") for entity in sent.entities)


@pytest.mark.sqlite_only
async def test_a_job_stored_by_the_release_runs_and_notifies_its_maker(world):
    await start(world)
    await schedule(world, IN_GROUP, delay="2m")
    world.change(
        "UPDATE jobs SET schedule = json_remove(schedule, '$.rrule'),"
        " task = json_remove(task, '$.plain', '$.maker_name', '$.snoozes')"
    )
    await down_for(world, 120)
    sent = world.telegram.sent[-1]
    assert (states(world), notified(sent.text, sent.entities)) == (["ok"], [MEMBER])


async def test_a_double_tap_snoozes_once_and_the_schedule_goes_on(world):
    await start(world)
    await schedule(world, cron="0 13 * * *")
    world.model.respond = lambda seen: "Time to **stretch**!"
    await passing(world, HOUR)
    reminder, calls = world.telegram.sent[-1], len(world.model.requests)
    answers = await press(world, "💤 10 min", "💤 10 min", under=reminder)
    assert answers == ["💤 Snoozed until Wed 3 Mar, 13:10 (UTC), as the job #2."] * 2
    assert "14:00 (UTC), as the job #2" in (await press(world, "💤 1 hour", under=reminder))[0]
    await down_for(world, HOUR)
    assert (world.telegram.texts(ADMIN)[-1], states(world)) == ("⏰ Time to stretch!", ["ok"] * 2)
    assert len(world.model.requests) == calls
    assert "Thu 4 Mar, 14:00" in (await press(world, "💤 Tomorrow"))[0]
    assert "every day at 13:00, next Thu 4 Mar" in (await world.say("/jobs"))[0]
    await world.say("/jobs delete 1")
    assert "no longer have" in (await press(world, "💤 10 min", under=reminder))[0]


async def test_a_snooze_that_was_edited_is_a_job_of_its_own(world):
    await start(world)
    await schedule(world, delay="2m", plain=True)
    await passing(world, 120)
    await world.say("/snooze")
    await schedule(world, action="update", id=2, cron="0 9 * * *")
    assert "as the job #3" in (await press(world, "💤 1 hour"))[0]


async def test_snooze_takes_times_as_people_type_them(world):
    await start(world, HOURLY)
    await passing(world, HOUR)
    assert "no reminder of yours" in (await world.say("/snooze"))[0]
    await schedule(world, delay="1h")
    await passing(world, HOUR)
    for words, expected in [
        ("", "3 Mar, 14:10"),
        ("45", "3 Mar, 14:45"),
        ("1h30m", "3 Mar, 15:30"),
        ("for 2 Hours", "3 Mar, 16:00"),
        ("half an hour", "3 Mar, 14:30"),
        ("until 5pm", "3 Mar, 17:00"),
        ("09:00", "4 Mar, 09:00"),
        ("tomorrow at 18:00", "4 Mar, 18:00"),
        ("a week", "10 Mar, 14:00"),
        *((unclear, "Say for how long") for unclear in ("soon", "0", "-5m", "9" * 30, "25:00")),
    ]:
        assert expected in (await world.say(f"/snooze {words}"))[0], words
    assert [job.id for job in await overview(world)] == ["digest", "#1", "#2"]


async def test_snooze_means_the_reminder_replied_to_or_else_ones_own_last(world):
    await start(world, channels=EVERYONE)
    for user, prompt in [(MEMBER, "water the **plants**"), (MEMBER, "tea"), (OTHER, "bins")]:
        await schedule(world, IN_GROUP | {"user": user}, prompt=prompt, delay="2m", plain=True)
        await passing(world, 120)
    plants, _, bins = (sent for sent in world.telegram.sent if sent.buttons)
    assert "Only whoever asked" in (await press(world, "💤 10 min", user=MEMBER))[0]
    await world.say("/snooze 1h", **IN_GROUP)
    await world.say("/snooze 2h", reply_to=plants, **IN_GROUP)
    await world.say("/snooze 3h", reply_to=bins, chat=GROUP)  # by an admin
    for text, user in [("tea", MEMBER), ("plants", MEMBER), ("bins", OTHER)]:
        await passing(world, HOUR)
        sent = world.telegram.sent[-1]
        assert sent.text.endswith(text) and notified(sent.text, sent.entities) == [user]
    elsewhere = await world.say(dict(plants.buttons)["💤 10 min"], user=MEMBER)
    assert "no longer have" in elsewhere[0]


async def test_on_discord_a_reminder_pings_its_maker_alone_and_its_buttons_snooze(world):
    dc = world.discord
    dc.now = world.clock.now
    await world.start(platforms=["discord"], admins=["discord:2002"])
    order = {"action": "add", "prompt": "@everyone <@2002> tea", "delay": "1d", "plain": True}
    world.model.respond = calling(("schedule", order))
    await say(world, f"{dc.mention} remind me", 2001, dc.channel)
    await passing(world, DAY)
    before = len(dc.sent)
    await dc.press("💤 1 hour")
    await dc.press("💤 1 hour")
    await until(lambda: len(dc.sent) == before + 2)
    await passing(world, HOUR)
    assert [sent.notified for sent in dc.sent if "tea" in sent.text] == [("<@2001>",)] * 2
    await dc.slash("snooze", "5m", channel=dc.channel)
    await until(lambda: "as the job" in dc.sent[-1].text)


async def test_snooze_takes_the_word_on_its_button(world):
    await world.start(language="es")
    await schedule(world, delay="10m", plain=True)
    await passing(world, 600)
    assert "4 mar, 09:00" in (await world.say("/snooze Mañana 9:00"))[0]
