"""The knowledge folders with `[embeddings]`, and `doctor`'s check of that table."""

import pytest

from tests.bot.checks.test_doctor import findings
from tests.fakes.embeddings_api import FakeEmbeddings
from tests.fakes.waiting import until


@pytest.fixture
async def server(shelf):
    for word in ["parking", "coffee", "printer", "badge", "fire", "post", "desk", "lunch"]:
        shelf.put(f"{word}.txt", f"About {word}")
    shelf.put("leave.md", "# Holiday\nholiday\n# Illness\nillness")
    async with FakeEmbeddings(vacation="holiday", espresso="coffee") as server:
        yield server


async def embedded(shelf):
    index, embedder = shelf.library.indexer.index, shelf.world.daemon.app.services.embedder
    await shelf.library.indexer.next_round()
    await until(lambda: embedder.name and not index.lacks_vectors(embedder.name))


async def test_words_and_meaning_both_find_passages(shelf, server):
    await shelf.start(embeddings=server.settings)
    await embedded(shelf)
    assert (await shelf.sources("vacation"))[0] == "leave.md (Holiday)"
    assert set((await shelf.sources("espresso printer"))[:2]) == {"coffee.txt", "printer.txt"}


async def test_only_changed_passages_are_embedded_again_until_the_model_changes(
    world, shelf, server
):
    await shelf.start(embeddings=server.settings)
    await embedded(shelf)
    server.inputs.clear()
    shelf.put("leave.md", "# Holiday\nholiday\n# Illness\nstay home")
    await embedded(shelf)
    assert server.inputs == ["leave Illness\n# Illness\nstay home"]
    await world.stop()
    await shelf.start(embeddings=server.settings | {"model": "large"})
    await embedded(shelf)
    assert (await shelf.sources("espresso"))[0] == "coffee.txt"
    assert shelf.column("SELECT count(*) FROM vectors") == [len(shelf.passages)]


async def test_words_serve_while_the_server_is_down_and_meaning_catches_up(shelf, server):
    server.failure = 503
    await shelf.start(embeddings=server.settings)
    assert await shelf.sources("espresso printer") == ["printer.txt"]
    server.failure = None
    await until(lambda: shelf.world.clock.advance(1) or server.inputs)
    await embedded(shelf)
    assert (await shelf.sources("espresso"))[0] == "coffee.txt"


async def test_doctor_tries_the_embedding_model(world, server):
    assert "ok embeddings: small answers." in await findings(world, embeddings=server.settings)
    lines = await findings(world, embeddings=server.settings | {"api_key": "sk-wrong-0123456789"})
    (line,) = (line for line in lines if line.startswith("failed"))
    assert line.startswith("failed embeddings: small cannot be used") and "401" in line
