"""Recall and search with `[embeddings]`."""

import asyncio
import os

import pytest

from runtime.providers.embeddings import EmbeddingModel
from runtime.providers.embeddings.settings import EmbeddingSettings
from runtime.search.vectors import EmbeddingError
from tests.bot.commands.test_history import NO_SUMMARIES
from tests.fakes.clock import FakeClock
from tests.fakes.embeddings_api import FakeEmbeddings
from tests.fakes.waiting import until
from tests.world import MEMBER, calling

PROFILE = NO_SUMMARIES | {"max_history_messages": 6}
FACT = "Our beagle: Biscuit"
QUESTION = "which dog?"
OTHERS = [
    f"{who} {what}"
    for who in ("Joe", "Lee", "Sam", "Max")
    for what in ("paid the rent", "missed a train", "likes jazz", "works late", "has flu")
]


@pytest.fixture
async def server():
    async with FakeEmbeddings(dog="beagle", which="our") as server:
        yield server


async def bury(world, **options):
    world.model.respond = lambda seen: "Noted."
    await world.start(profile=PROFILE, **options)
    for text in (FACT, *OTHERS):
        await world.say(text)


async def embedded(world, model=""):
    query = (
        "SELECT count(*) FROM indexed_chats c WHERE model LIKE ? AND model != '' AND embedded ="
        " (SELECT max(id) FROM transcript t WHERE t.session_id = c.session_id)"
    )
    await until(
        lambda: world.rows(query, f"{model}%") == world.rows("SELECT count(*) FROM sessions")
    )


async def recalls(world, question=QUESTION, **where):
    await world.say(question, **where)
    return "Biscuit" in world.last.messages[-1].text


async def test_a_passage_is_found_by_its_meaning_and_in_its_own_chat_alone(world, server):
    await bury(world, embeddings=server.settings)
    for text in OTHERS:
        await world.say(text, user=MEMBER)
    await embedded(world)
    assert not await recalls(world, user=MEMBER)
    assert await recalls(world)
    assert FACT in (await world.say("/search dog"))[0]
    world.model.respond = calling(("search_history", {"query": "dog"}))
    await world.say("ok")
    assert FACT in world.last.messages[-1].text


async def test_an_old_chat_is_caught_up_on_and_a_new_model_replaces_the_old(world, server):
    await bury(world)
    assert not await recalls(world, "dog?")
    assert world.rows("SELECT count(*) FROM vectors") == [(0,)]
    counts = set()
    for model in ("small", "large"):
        await world.stop()
        await world.start(profile=PROFILE, embeddings=server.settings | {"model": model})
        await embedded(world, model)
        counts.update(world.rows("SELECT count(*) FROM vectors"))
    assert len(counts) == 1
    assert await recalls(world)


async def test_a_restart_embeds_nothing_again(world, server):
    await bury(world, embeddings=server.settings)
    await embedded(world)
    server.inputs.clear()
    await world.restart()
    await world.say("one more")
    await embedded(world)
    assert FACT not in server.inputs


@pytest.mark.parametrize("status", [401, 429, 500])
async def test_words_serve_while_the_server_fails_and_it_is_caught_up_on(
    world, server, caplog, status
):
    server.failure = status
    await bury(world, embeddings=server.settings)
    assert await recalls(world, "what is the beagle called?")
    assert (await world.health())[0] == 200
    assert caplog.text.count("Searching by words alone") == 1
    assert server.api_key not in caplog.text
    server.failure = None
    world.clock.advance(60)
    await embedded(world)


async def test_a_server_that_hangs_holds_up_no_turn(world, server):
    await bury(world, embeddings=server.settings | {"timeout": "0.2s"})
    server.answering.clear()
    assert await recalls(world, "what is the beagle called?")
    server.answering.set()


async def test_forget_erases_the_vectors_even_those_under_way(world, server):
    await bury(world, embeddings=server.settings)
    await embedded(world)
    server.answering.clear()
    await world.say("a secret")
    await until(lambda: server.held)
    await world.say("/forget")
    await world.say("/forget confirm")
    assert world.rows("SELECT count(*) FROM vectors") == [(0,)]
    await world.say("afresh")
    server.answering.set()
    await embedded(world)
    assert world.rows("SELECT entry FROM vectors ORDER BY entry") == [(1,), (2,)]


async def test_a_text_that_the_server_refuses_is_passed_over(world, server):
    server.refused = "jazz"
    await bury(world, embeddings=server.settings)
    await embedded(world)
    assert await recalls(world)


async def test_the_default_local_model_needs_no_setting(world):
    model = EmbeddingModel(EmbeddingSettings(timeout="1m"), FakeClock())
    try:
        await model.check()
    except EmbeddingError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    finally:
        await model.close()
    await bury(world, embeddings={"kind": "local", "timeout": "1m"})
    await asyncio.wait_for(world.daemon.app.services.embedder.ready(), 120)
    await embedded(world)
    assert not await recalls(world, "how tall is Everest?")
    assert await recalls(world, "what is the dog called?")


async def test_a_local_model_that_is_not_there_is_named(tmp_path):
    model = EmbeddingModel(EmbeddingSettings(model=str(tmp_path)), FakeClock())
    with pytest.raises(EmbeddingError, match=r"did not load; it needs tokenizer\.json"):
        await model.check()
