"""A provider that fails by chance, or for a while, costs no chat its view and learns no habit."""

import itertools
import random

import pytest

from bot import texts
from runtime.agents.recovery import MOST_REFUSALS
from tests.bot.inbox.test_outage import down, later
from tests.fakes.model import Answer, Refusal
from tests.fakes.openai_api import FakeOpenAI
from tests.runtime.agents.test_refusals import BAD, REJECTED, learnt, with_fallback
from tests.world import chatty, everything, said, wants_summary


def failing(when, status=400, respond=chatty):
    def answer(seen):
        if when(seen):
            raise Refusal("No.", status)
        return respond(seen)

    return answer


def first(count):
    calls = itertools.count()
    return lambda seen: next(calls) < count


def banned(seen):
    return BAD in everything(seen)


async def answer_to(world, text):
    posts = await world.say(text)
    for _ in range(60):
        if posts != [texts.POSTPONED]:
            break
        posts = await later(world) or posts
    return posts


@pytest.mark.parametrize(("share", "status"), [(0.5, 500), (0.7, 500), (0.8, 502)])
async def test_errors_by_chance_change_nothing(world, share, status):
    draw = random.Random(1)
    world.model.respond = failing(lambda seen: draw.random() < share, status)
    await world.start(profile={"max_history_messages": 200})
    for n in range(40):
        assert await answer_to(world, f"turn {n}") == [f"re: turn {n}"]
    assert learnt(world) is None
    assert all(seen.tools or len(seen.messages) == 1 for seen in world.model.requests)


@pytest.mark.parametrize("refusals", [3, 7, 8, 10])
async def test_a_spell_of_refusals_that_ends_in_mid_turn_costs_no_turn(any_world, refusals):
    world = any_world
    await world.start()
    await world.talk(8)
    world.model.respond = failing(first(refusals))
    assert await world.say("hello") == ["re: hello"]
    await world.say("next")
    assert all(f"turn {n}" in everything(world.last) for n in range(8))
    assert learnt(world) is None


@pytest.mark.parametrize("refusals", range(1, 5))
async def test_such_a_spell_does_not_cost_a_chat_its_reasoning(claude_world, refusals):
    def thinking(seen):
        return Answer("Yes.", reasoning="pondering")

    world = claude_world
    world.model.respond = thinking
    await world.start()
    await world.talk(2)
    world.model.respond = failing(first(refusals), respond=thinking)
    await world.talk(3)
    assert "pondering" in str(world.last.body)


async def test_such_a_spell_leaves_no_hole_in_a_summary(world):
    read = []

    def respond(seen):
        read.extend([everything(seen)] * wants_summary(seen))
        return chatty(seen)

    await world.start()
    await world.talk(16, "turn {} " + "lorem ipsum " * 30)
    world.model.respond = failing(first(22), respond=respond)
    await world.say("/compact")
    assert world.events("compact_completed")
    assert "turn 0" in "".join(read)


async def test_a_summary_is_written_around_a_text_that_draws_a_500(world):
    await world.start()
    await world.say(BAD)
    await world.talk(16, "turn {} " + "lorem ipsum " * 30)
    world.model.respond = failing(banned, 500)
    await world.talk(2, "/compact")
    assert world.events("compact_completed")


async def test_a_rate_limit_does_not_make_the_search_for_a_cure_start_over(world):
    calls = []

    def two_a_minute(seen):
        now = world.clock.now()
        if sum(at > now - 60 for at in calls) >= 2:
            raise Refusal("Slow down.", 429)
        calls.append(now)
        return failing(banned)(seen)

    await world.start()
    await world.talk(8)
    world.model.respond = two_a_minute
    assert await answer_to(world, BAD) == [REJECTED]
    assert await answer_to(world, "hello") == ["re: hello"]


async def test_a_fallback_that_refused_is_not_asked_again_all_through_an_outage(world):
    async with FakeOpenAI(respond=failing(banned)) as spare:
        world.model.respond = down
        await world.start(**with_fallback(spare))
        assert await world.say(BAD) == [texts.POSTPONED]
        for _ in range(10):
            await later(world)
        assert len(spare.requests) <= MOST_REFUSALS
        world.model.respond = chatty
        assert await later(world) == [f"re: {BAD}"]
        assert said(world.last) == BAD
