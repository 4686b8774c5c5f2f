"""Running tests on both engines. `pytest --postgres` runs any test on PostgreSQL instead."""

import os

import pytest

from runtime.store.engines import connect_postgres
from runtime.store.sql.store import SqliteStore, SqlStore
from tests.fakes.clock import FakeClock
from tests.postgres import Server, what_is_missing
from tests.world import free_port

# The store's own tests, and those of each feature that has statements of its own.
ON_BOTH = (
    "tests/runtime/store/test_store.py",
    "tests/runtime/store/test_steps.py",
    "tests/runtime/store/test_segments.py",
    "tests/runtime/search/test_recall.py",
    "tests/runtime/chats/test_meaning.py",
    "tests/runtime/agents/test_spend.py",
    "tests/runtime/exchange/test_appending.py",
    "tests/runtime/exchange/test_export.py",
    "tests/bot/app/test_retention.py",
    "tests/bot/auth/test_pairing_decisions.py",
    "tests/bot/commands/test_forget_me.py",
    "tests/bot/commands/test_why.py",
    "tests/bot/gateway/test_names.py",
    "tests/bot/gateway/test_reading.py",
    "tests/bot/jobs/test_configured.py",
    "tests/bot/jobs/test_from_chat.py",
    "tests/bot/jobs/test_triggers.py",
)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="keep the tests' data in PostgreSQL")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: the test needs SQLite's files or functions")


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "store_url" in metafunc.fixturenames and not test.get_closest_marker("sqlite_only"):
        if metafunc.config.getoption("postgres"):
            metafunc.parametrize("store_url", ["postgres"], indirect=True)
        elif test.nodeid.startswith(ON_BOTH):
            metafunc.parametrize("store_url", ["sqlite", "postgres"], indirect=True)


def pytest_terminal_summary(terminalreporter):
    if missing := what_is_missing():
        terminalreporter.write_line(f"The tests on PostgreSQL are skipped: {missing}.")


@pytest.fixture(scope="session")
def postgres():
    if missing := what_is_missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    with Server(free_port()) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_schema()


@pytest.fixture
def store_url(request):
    """An empty database's URL, or None for SQLite."""
    on_postgres = getattr(request, "param", "sqlite") == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else None


async def open_store(path, url, clock=None):
    clock = clock or FakeClock()
    if not url:
        return await SqliteStore.open(path, clock)
    database = await connect_postgres(url)
    await database.migrate()
    return SqlStore(database, clock)
