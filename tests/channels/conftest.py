import pytest

from runtime.store.sql.store import SqliteStore
from tests.channels.discord_harness import Harness
from tests.fakes.clock import FakeClock
from tests.fakes.discord_api import FakeDiscord


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
async def store(tmp_path, clock):
    store = await SqliteStore.open(tmp_path / "longthread.db", clock)
    yield store
    await store.close()


@pytest.fixture
async def dc(clock):
    async with FakeDiscord() as fake:
        fake.now = clock.now
        yield fake


@pytest.fixture
async def start(dc, clock, store):
    """Makes Discord channels on one store, each like a new start of the daemon."""
    made = []

    def make(**settings):
        made.append(Harness(dc, clock, store, **settings))
        return made[-1]

    yield make
    for harness in made:
        await harness.channel.close()
