"""Many streams at once, each resting between its reads."""

import asyncio

import pytest

from runtime.providers.base import Fault
from runtime.providers.wire.batching import UNBATCHED_STREAMS, rest_for
from tests.fakes.model import Paced
from tests.fakes.waiting import until
from tests.runtime.providers.chat import ask, failure

MANY = 2 * UNBATCHED_STREAMS


@pytest.mark.parametrize(
    ("streams", "elapsed", "seconds"),
    [(UNBATCHED_STREAMS, 60, 0), (1000, 0, 0), (1000, 0.2, 0.1), (20, 60, 0.2), (99, 60, 0.5)],
)
def test_only_a_slow_answer_among_many_rests_and_never_for_long(streams, elapsed, seconds):
    assert rest_for(streams, elapsed) == seconds


async def begun(model, provider):
    """Streams that have each had a rest, what they have shown, and what lets them end."""
    second, last, shown = asyncio.Event(), asyncio.Event(), []
    model.respond = lambda _: Paced("One", second, " two", last, " three")
    calls = [asyncio.create_task(ask(provider, on_text=shown.append)) for _ in range(MANY)]
    await until(lambda: len(shown) == MANY)
    second.set()
    await until(lambda: len(shown) == 2 * MANY)
    return calls, last


async def test_each_arrives_whole_and_leaves_its_connection_usable(model, provider):
    for _ in range(2):
        calls, last = await begun(model, provider)
        last.set()
        assert {answer.text for answer in await asyncio.gather(*calls)} == {"One two three"}


async def test_one_that_is_cancelled_or_broken_harms_no_other(model, provider):
    (stopped, *others), last = await begun(model, provider)
    stopped.cancel()
    model.fail("drop")
    assert (await failure(provider)).fault is Fault.UNAVAILABLE
    last.set()
    assert {answer.text for answer in await asyncio.gather(*others)} == {"One two three"}
