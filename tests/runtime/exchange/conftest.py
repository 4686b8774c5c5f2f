import pytest

from runtime.store.sql.store import SqliteStore
from tests.fakes.clock import FakeClock


@pytest.fixture
async def store(tmp_path):
    store = await SqliteStore.open(tmp_path / "db", FakeClock())
    yield store
    await store.close()
