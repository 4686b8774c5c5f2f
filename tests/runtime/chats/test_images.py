import itertools

import pytest

from runtime.messages import Image
from tests.fakes.anthropic_api import FakeAnthropic
from tests.runtime.harness import Harness, provider_for


@pytest.mark.parametrize(("size", "most"), [(1000, 10), (1_700_000, 9)], ids=["small", "large"])
async def test_of_forty_photos_the_old_ones_leave_as_markers_in_batches(tmp_path, size, most):
    counts, last = [], None

    def respond(seen):
        nonlocal last
        last = model.requests.pop()  # they are large
        counts.append(sum(message.images for message in seen.messages))
        return "nice"

    async with FakeAnthropic(200_000, respond) as model:
        chat = Harness(tmp_path, provider_for(model))
        profile = {"max_history_messages": 200, "compaction": {"strategy": "off"}}
        await chat.start(**profile)
        for number in range(40):
            chat.clock.advance(4 * 3600)
            await chat.say(f"photo {number}", images=(Image("image/jpeg", "/9j/" + "A" * size),))
            if number == 37:
                await chat.stop()
                await chat.start(**profile)
        await chat.stop()
        await chat.provider.close()
    assert (model.refused, max(counts), len(counts)) == ([], most, 40)
    drops = [later for earlier, later in itertools.pairwise(counts) if later != earlier + 1]
    assert len(drops) <= 6
    assert last.messages[0].text.startswith("[1 image(s) were attached here")
    assert last.messages[0].text.endswith("photo 0")
