"""What the daemon does after its start, in the background."""

import pytest

from runtime.store.engines import sqlite
from tests.fakes.waiting import until
from tests.runtime.store.test_versions import restore
from tests.world import ADMIN

pytestmark = pytest.mark.sqlite_only


async def test_damage_in_a_large_file_is_reported_after_the_start(world, monkeypatch, caplog):
    monkeypatch.setattr(sqlite, "LARGEST_CHECK", 0)
    await world.start()
    await world.say("hello")
    await world.stop()
    [(page, size)] = world.rows(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'postings'"
    )
    with (world.data / "longthread.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    await world.start()
    alarm = await until(lambda: next((s for s in world.telegram.sent if "damaged" in s.text), None))
    assert alarm.chat == ADMIN
    assert "The database is damaged" in caplog.text
    status, body = await world.health()
    assert status == 503
    assert "damaged" in str(body)
    assert await world.say("still there?") == ["re: still there?"]


async def test_a_releases_index_and_speakers_are_brought_up_to_date(claude_world):
    world = claude_world
    restore(world, 2)
    assert world.rows("SELECT * FROM postings")
    await world.start()
    await until(lambda: not world.rows("SELECT * FROM chores"))
    assert world.rows("SELECT * FROM postings") == []
    assert world.rows("SELECT * FROM segments")
    assert world.rows("SELECT * FROM speakers")
