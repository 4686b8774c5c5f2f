"""The commands that only read, beside a writer that never lets go."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from bot.app.data import opened_store
from bot.checks.host import check_store
from bot.config.load import settings_from
from runtime.errors import StartError
from tests.bot.jobs.harness import HOURLY
from tests.process import longthread
from tests.world import ADMIN, STRANGER

CHAT = f"telegram:{ADMIN}"


@contextmanager
def write_locked(world):
    with closing(sqlite3.connect(world.data / "longthread.db", timeout=20)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize(
    ("command", "shows"),
    [
        ("sessions list", CHAT),
        (f"sessions show {CHAT}", "re: hello"),
        (f"sessions events {CHAT}", "turn"),
        (f"sessions export {CHAT}", "re: hello"),
        ("jobs list", "digest"),
        ("pairing list", str(STRANGER)),
        ("usage --days 36500 --json", '"from"'),
        ("backup {folder}/copy", "verified"),
    ],
)
async def test_it_needs_no_write_lock(world, command, shows):
    await world.start(jobs=[HOURLY])
    await world.say("hello")
    await world.say("let me in", user=STRANGER)
    world.change("UPDATE pairings SET approved_at = 1")
    arguments = command.format(folder=world.folder).split()
    with write_locked(world):
        result = await longthread(*arguments, "--config", world.config_file(jobs=[HOURLY]))
    assert (result.code, shows in result.out) == (0, True), result


async def test_doctors_check_of_the_store_needs_none_beside_a_daemon(world):
    await world.start()
    with write_locked(world):
        findings = [finding async for finding in check_store(settings_from(world.config()))]
    assert findings[-1].text.endswith("is sound.")


async def test_a_store_that_is_opened_for_reading_cannot_be_changed(world):
    with pytest.raises(StartError, match="readonly"):
        async with opened_store(settings_from(world.config()), read_only=True) as store:
            await store.set_marks({"a": "b"})
