"""A model whose calls get it nowhere is told so, and then made to answer."""

import pytest

from runtime.agents.loop_guard import FAILED_AGAIN, MADE_BEFORE
from tests.bot.jobs.harness import HOUR, HOURLY, passing, start
from tests.world import calling

LIST = ("list_files", {})


def missing(n):
    return "read_file", {"path": f"missing-{n}.txt"}


def write(n):
    return "write_file", {"path": f"{n}.txt", "content": "x"}


def results(world):
    return [message.text for message in world.last.messages if message.role == "tool"]


@pytest.mark.parametrize(
    ("calls", "warning"),
    [
        ([missing(1)] * 10, FAILED_AGAIN),
        ([missing(n) for n in range(10)], FAILED_AGAIN),
        ([("schedule", "{not json")] * 10, FAILED_AGAIN),
        ([LIST] * 10, MADE_BEFORE),
    ],
)
async def test_it_is_told_at_the_second_try_and_answers_after_the_third(any_world, calls, warning):
    any_world.model.respond = calling(*calls, then="I could not.")
    await any_world.start()
    assert await any_world.say("hello") == ["I could not."]
    assert [text.endswith(warning) for text in results(any_world)] == [False, True, True]
    assert len(any_world.model.requests) == 4


async def test_failing_with_ever_other_tools_takes_five_calls(world):
    world.model.respond = calling(*((f"tool_{n}", {}) for n in range(10)))
    await world.start()
    assert await world.say("hello") == ["done"]
    assert len(world.model.requests) == 5


async def test_failures_between_steps_that_work_end_nothing(world):
    world.model.respond = calling(
        missing(1), missing(2), write(1), LIST, write(2), LIST, missing(3)
    )
    await world.start()
    await world.say("hello")
    assert len(results(world)) == 7
    assert world.last.tools_allowed


async def test_with_a_round_limit_of_its_own_a_model_may_poll(world):
    world.model.respond = calling(*[LIST] * 6)
    await world.start(profile={"max_tool_iterations": 20})
    await world.say("wait for the file")
    assert len(results(world)) == 6


@pytest.mark.parametrize(
    ("calls", "requests"), [([missing(1)] * 10, 4), ([missing(n) for n in range(10)], 6)]
)
async def test_a_job_may_try_other_arguments_for_longer(world, calls, requests):
    world.model.respond = calling(*calls)
    await start(world, HOURLY)
    await passing(world, HOUR)
    assert len(world.model.requests) == requests
