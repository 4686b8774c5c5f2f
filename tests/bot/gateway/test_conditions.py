"""What the gateway and the admins learn of providers, sends, caps, jobs and access."""

import math

import pytest

from runtime.agents.health import BLIP, QUIET
from tests.bot.jobs.harness import DAY, HOUR, HOURLY, passing, schedule, states
from tests.fakes.model import Refusal
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import ADMIN, MEMBER, STRANGER, chatty, everything

BACK = "✅ The provider main is back."


async def status(api):
    return await (await api.connect()).call("daemon/status")


async def main(api):
    return (await status(api))["providers"][0]


async def metrics(api):
    return (await api.request("GET", "/metrics")).content_bytes.decode()


def failing(world, code, when=lambda seen: True):
    def respond(seen):
        if when(seen):
            raise Refusal(f"no luck with {world.model.api_key}", code)
        return chatty(seen)

    world.model.respond = respond


@pytest.mark.parametrize("code", [401, 403, 404, 429, 500, 503])
async def test_an_outage_is_shown_and_told_once_and_so_is_its_end(world, api, code):
    await api.start()
    assert (await main(api))["state"] == "unknown"
    failing(world, code)
    await world.say("hi", user=MEMBER)
    await world.say("again", user=MEMBER)
    down = await main(api)
    assert (down["state"], down["error"]) == ("down", f"HTTP {code}: no luck with [key]")
    assert 'longthread_provider_up{provider="main"} 0.0' in await metrics(api)
    assert (await world.health())[0] == 200
    [alarm] = world.telegram.texts(ADMIN)
    assert down["error"] in alarm
    [for_member], [for_admin] = await world.say("/status", user=MEMBER), await world.say("/status")
    assert for_member.endswith("Provider main: failing")
    assert down["error"] in for_admin

    await world.restart()
    await world.say("still", user=MEMBER)
    world.model.respond = chatty
    await world.say("now", user=MEMBER)
    await world.say("and now", user=MEMBER)
    assert world.telegram.texts(ADMIN) == [alarm, for_admin, BACK]
    assert 'longthread_provider_up{provider="main"} 1.0' in await metrics(api)


@pytest.mark.parametrize("code", [400, 403, 500])
async def test_one_chats_bad_request_is_no_outage(world, api, code):
    await api.start()
    failing(world, code, lambda seen: "poison" in everything(seen))
    for _ in range(3):
        await world.say("poison", user=MEMBER)
        assert (await main(api))["state"] != "down"
    assert world.telegram.texts(ADMIN) == []


async def test_a_server_that_rejects_everything_is_down(world, api):
    await api.start()
    failing(world, 400)
    await world.say("hi", user=MEMBER)
    await world.say("again", user=MEMBER)
    assert (await main(api))["state"] == "down"


async def test_a_blip_is_not_told_and_flapping_is_told_once(world, api):
    await api.start()
    world.model.fail(503, times=2)
    assert await world.say("hi", user=MEMBER) == ["re: hi"]
    for _ in range(4):
        world.model.fail(401)
        await world.say("hi", user=MEMBER)
        await world.say("hi", user=MEMBER)
    assert world.telegram.texts(ADMIN)[1:] == [BACK]
    world.clock.advance(QUIET)
    world.model.fail(401)
    await world.say("hi", user=MEMBER)
    assert len(world.telegram.texts(ADMIN)) == 3


@pytest.mark.parametrize("code", [500, 503])
async def test_an_outage_behind_a_fallback_is_told(world, api, code):
    async with FakeOpenAI(respond=chatty) as spare:
        keys = {"kind": "openai", "model": spare.model, "base_url": spare.base_url}
        await api.start(
            providers={"spare": keys | {"api_key": spare.api_key}},
            agents={"default": {"provider": "main", "fallback": ["spare"]}},
        )
        failing(world, code)
        for _ in range(3):
            assert "re: hi" in await world.say("hi", user=MEMBER)
            world.clock.advance(6 * BLIP)
        assert [each["state"] for each in (await status(api))["providers"]] == ["down", "up"]
        assert len(world.telegram.texts(ADMIN)) == 1


@pytest.mark.parametrize("kind", [500, 400, "drop"])
async def test_a_channel_whose_sends_all_fail_is_not_ok(world, api, kind):
    await api.start()
    world.telegram.fail(kind, math.inf)
    for _ in range(3):
        await world.post("/whoami")
    await until(lambda: world.daemon.app.listeners.problems["telegram"])
    code, body = await world.health()
    assert (code, "sends are failing" in body["checks"]["telegram"]) == (503, True)
    world.telegram.heal()
    await world.say("/whoami")
    assert (await status(api))["channels"]["telegram"] is None


async def test_people_who_block_the_bot_are_no_outage(world, api):
    await api.start()
    world.telegram.fail("blocked", math.inf)
    for _ in range(4):
        await world.say("/whoami")
    assert (await world.health())[0] == 200


async def test_a_reached_cap_says_who_is_blocked_and_until_when(world, api):
    await api.start(limits={"daily_tokens_per_user": 1, "daily_tokens": 10**6})
    await world.say("hi", user=MEMBER)
    [cap] = (await status(api))["caps"]
    assert (cap["scope"], cap["account"]) == ("person", f"telegram:{MEMBER}")
    assert cap["resets_at"] == world.clock.now() + DAY / 2
    world.clock.advance(DAY / 2)
    assert (await status(api))["caps"] == []


async def test_a_cap_skips_a_jobs_runs_with_one_message(world, api):
    job = HOURLY | {"every": "30m", "deliver_to": f"telegram:{MEMBER}"}
    await api.start(jobs=[job], limits={"daily_tokens": 1})
    await world.say("hi", user=MEMBER)
    for n in range(24):
        await passing(world, HOUR / 2)
        if n == 5:
            await world.restart()
    assert states(world) == ["skipped"] * 23 + ["ok"]
    _, skipped, answer = world.telegram.texts(MEMBER)
    assert ("resets at 00:00" in skipped, answer) == (True, "re: news")
    assert not any("digest" in text for text in world.telegram.texts(ADMIN))


async def test_a_job_keeps_the_servers_own_reason(world, api):
    await api.start(jobs=[HOURLY])
    socket = await api.connect()
    world.telegram.fail("blocked", math.inf)
    await socket.call("jobs/run", name="digest")
    await passing(world)
    world.telegram.heal()
    failing(world, 400)
    await socket.call("jobs/run", name="digest")
    failed, refused = (await socket.call("jobs/list"))["jobs"][0]["runs"]
    assert "no luck with [key]" in failed["reason"]
    assert "blocked" in refused["reason"]
    listed = await longthread("jobs", "list", "--config", world.config_file(jobs=[HOURLY]))
    assert f"why: {failed['reason']}" in listed.out


async def test_jobs_are_marked_paused_and_resumed(world, api):
    await api.start(jobs=[HOURLY])
    socket = await api.connect()
    await schedule(world, delay="10m")
    await schedule(world, {"user": MEMBER}, cron="@daily")
    assert (await socket.call("jobs/pause", name="digest"))["state"] == "paused"
    await socket.call("access/ban", person=str(MEMBER))
    await passing(world, HOUR)
    rows = (await socket.call("jobs/list"))["jobs"]
    assert [row["state"] for row in rows] == ["paused", "finished", "orphaned"]
    for name, cause in (("#1", "no runs left"), ("#2", "is banned"), ("#3", "no job")):
        assert cause in (await socket.refusal("jobs/resume", name=name))["message"]
    assert (await socket.call("jobs/resume", name="digest"))["state"] == "active"


async def test_access_by_rpc(world, api):
    await api.start()
    socket = await api.connect()
    for changed in (True, False):
        assert (await socket.call("access/allow", person=str(MEMBER)))["changed"] is changed
        assert (await socket.call("access/ban", person=str(STRANGER)))["changed"] is changed
    listed = await socket.call("access/list")
    people = [listed[kind][0]["person"] for kind in ("admins", "allowed", "banned")]
    assert people == [f"telegram:{n}" for n in (ADMIN, MEMBER, STRANGER)]
    revoked = await socket.call("pairing/revoke", person=f"telegram:{MEMBER}")
    assert revoked["admitted_by"] == ["allow_from"]
    assert "cannot be banned" in (await socket.refusal("access/ban", person=str(ADMIN)))["message"]
