"""What the built-in system prompt says of the bot and its chat."""

import pytest

from runtime.agents.prompt import SEARCH_FIRST
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.world import GROUP, said


@pytest.mark.parametrize("compact", [True, False])
async def test_it_names_the_bot_the_platform_and_the_kind_of_chat_and_stays_so(world, compact):
    await world.start(platforms=("telegram", "discord"), profile={"compact_context": compact})
    await world.say("hi")
    direct = world.last.system
    assert world.telegram.mention in direct
    assert "direct chat with one person on Telegram" in direct
    assert SEARCH_FIRST in direct
    await world.say(f"{world.telegram.mention} hi", chat=GROUP)
    group = world.last.system
    assert "group chat on Telegram" in group
    await world.say("/new", chat=GROUP)
    await world.restart()
    await world.say(f"{world.telegram.mention} again", chat=GROUP)
    assert world.last.system == group
    await world.discord.say("hello")
    await until(lambda: said(world.last) == "hello")
    assert "on Discord" in world.last.system
    assert "Your name here is" in world.last.system


async def test_an_admins_own_prompt_is_sent_as_written(world):
    await world.start(agents={"default": {"system_prompt": "You are a pirate."}})
    await world.say("hi")
    assert world.last.system == "You are a pirate."


async def test_a_model_is_not_told_to_use_a_tool_that_it_lacks(world):
    await world.start(agents={"default": {"tools": {"deny": ["search_history"]}}})
    await world.say("hi")
    assert "search_history" not in world.last.system


async def test_nor_is_a_subagent(world):
    await world.start()
    rounds = iter([Answer(calls=[("subagent", {"task": "count"})]), "three", "done"])
    world.model.respond = lambda _: next(rounds)
    await world.say("go")
    assert [SEARCH_FIRST in seen.system for seen in world.model.requests] == [True, False, True]
