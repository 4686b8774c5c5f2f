import pytest

from tests.engines import open_store


@pytest.fixture
async def store(tmp_path, store_url):
    store = await open_store(tmp_path / "db", store_url)
    yield store
    await store.close()
