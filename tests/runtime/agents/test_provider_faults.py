"""Outages and fallbacks."""

import pytest

from bot import texts
from runtime.providers.base import Fault
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.clock import START
from tests.fakes.model import Events
from tests.runtime.chats.test_chat import LIST, sentence
from tests.world import calling


async def start_with(world, model):
    keys = {"kind": model.kind, "model": "m", "base_url": model.base_url}
    await world.start(
        providers={"spare": keys | {"api_key": model.api_key}},
        agents={"default": {"fallback": ["spare"]}},
    )


@pytest.fixture
async def spare(world):
    async with FakeAnthropic(respond=lambda seen: "from the spare") as model:
        await start_with(world, model)
        yield model


async def test_a_minutes_outage_is_ridden_out_with_growing_jittered_pauses(world):
    await world.start()
    world.model.respond = lambda seen: "back" if world.clock.now() >= START + 60 else Events([])
    assert await world.say("hi") == ["back"]
    pauses = world.clock.sleeps
    assert pauses[0] <= 0.5 < 5 <= pauses[-1] <= 10
    assert len(set(pauses)) == len(pauses)


async def test_a_longer_one_ends_in_one_sentence(world):
    await world.start()
    world.model.fail(529, times=100)
    assert await world.say("hi") == [texts.POSTPONED]
    assert 80 <= sum(world.clock.sleeps) <= 90


async def test_retry_after_is_obeyed_unless_it_is_too_long_to_wait(world):
    await world.start()
    world.model.fail(429, retry_after=40)
    assert await world.say("one") == ["re: one"]
    assert 40 <= sum(world.clock.sleeps) <= 41
    world.model.fail(429, retry_after=3600)
    assert await world.say("two") == [sentence(Fault.UNAVAILABLE)]
    assert len(world.model.requests) == 3


async def test_a_stalled_stream_is_given_up_and_tried_again(any_world):
    await any_world.start(provider={"stall_timeout": "0.3s"})
    any_world.model.fail("stall")
    assert await any_world.say("hi") == ["re: hi"]


@pytest.mark.parametrize("fault", [503, 401, "cut"])
async def test_a_fallback_answers_at_once_with_the_same_history(world, spare, fault):
    world.model.respond = calling(LIST)
    await world.say("first")
    world.model.fail(fault)
    assert await world.say("second") == ["from the spare"]
    assert (len(spare.requests[0].messages), sum(world.clock.sleeps), spare.refused) == (5, 0, [])


async def test_a_provider_that_has_just_failed_is_tried_last_for_a_while(world, spare):
    world.model.fail(503)
    assert await world.talk(2) == ["from the spare"] * 2
    world.clock.advance(30)
    assert await world.say("later") == ["re: later"]


async def test_when_the_fallback_fails_too_the_first_is_tried_again(world, spare):
    world.model.fail(503, times=2)
    spare.fail(401)
    assert await world.say("hi") == ["re: hi"]
    assert len(spare.requests) == 1


@pytest.mark.parametrize("known", [True, False])
async def test_a_smaller_fallback_gets_a_shorter_copy_and_the_chat_loses_nothing(world, known):
    async with FakeAnthropic(2500, lambda seen: "from the spare", report_window=known) as small:
        await start_with(world, small)
        await world.talk(6, "{}" + "x" * 3000)
        world.model.fail(503)
        assert await world.say("now") == ["from the spare"]
        world.model.fail(503)
        world.clock.advance(30)
        assert await world.say("y" * 20_000) == ["re: " + "y" * 40]
    assert (len(world.last.messages), world.notices) == (15, [])


async def test_a_summary_obeys_retry_after_and_goes_to_the_fallback(world, spare):
    await world.talk(7)
    world.model.fail(429, retry_after=60)
    await world.say("/compact")
    assert (world.clock.sleeps, len(spare.requests), world.notices[0][0]) == ([60], 1, "🧹")
