"""Data stored by any release opens, whole. A new schema version adds its dump to `versions/`.

Each dump holds the same story: a chat with a reset, a hook's output, a checkpoint, a pin, a
summary, an undone turn and a tool call; group talk; an unanswered message; and an unsent reply.
From version 2 on it also has a reminder, a persistent job that has run, and a time zone.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runtime.store.migrations import MIGRATIONS
from runtime.store.sql.store import SqliteStore
from tests.bot.jobs.harness import DAY, HOURLY, passing, start
from tests.fakes.clock import FakeClock
from tests.world import ADMIN, GROUP, MEMBER, SUMMARY, everything

VERSIONS = range(1, len(MIGRATIONS) + 1)


def restore(world, version):
    world.data.mkdir()
    with closing(sqlite3.connect(world.data / "longthread.db")) as db:
        db.executescript((Path(__file__).parent / "versions" / f"{version}.sql").read_text())
    world.telegram.open_chat(MEMBER)


@pytest.mark.parametrize("version", VERSIONS)
async def test_migrating_keeps_every_value_and_gives_todays_schema(world, version):
    restore(world, version)
    queries = [
        f"SELECT {columns} FROM {table}"
        for table, columns in world.rows(
            "SELECT t.name, group_concat(c.name) FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' GROUP BY 1"
        )
    ]
    before = [world.rows(query) for query in queries]
    for path in (world.data / "longthread.db", world.data / "new.db"):
        await (await SqliteStore.open(path, FakeClock())).close()
    assert [world.rows(query) for query in queries] == before
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(world.data / "new.db")) as new:
        assert world.rows(schema) == new.execute(schema).fetchall()


@pytest.mark.parametrize("version", VERSIONS[1:])
async def test_that_versions_jobs_go_on(claude_world, version):
    world, chat = claude_world, f"telegram:{MEMBER}"
    restore(world, version)
    await start(world, HOURLY | {"every": "1d", "history": "persistent", "deliver_to": chat})
    await passing(world, DAY)
    assert [message.text[-8:] for message in world.last.messages[1::2]] == ["re: news"]
    await passing(world, DAY)
    assert sum("Deliver it now" in everything(seen) for seen in world.model.requests) == 1
    assert "Europe/Lisbon" in (await world.say("/tz", user=MEMBER))[0]


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_daemon_takes_up_where_that_version_left_off(claude_world, version):
    world = claude_world
    restore(world, version)
    await world.start()
    await world.daemon.settled()

    assert world.rows("PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert world.telegram.texts(MEMBER)[0].startswith(f"You: telegram:{MEMBER}")
    assert world.telegram.texts(ADMIN) == ["re: unanswered"]
    assert [message.text.rpartition("\n")[2] for message in world.last.messages] == [
        *(f"> {SUMMARY}", "> no nuts", "open today", "three", "re: three"),
        *("look", "", "(empty)", "done", "unanswered"),
    ]
    assert "4711" in (await world.say("/search locker"))[0]
    assert "taken back" in (await world.say("/context a slip"))[0]
    assert "You: 0 " not in (await world.say("/usage"))[0]
    await world.say("@longthread_bot when?", chat=GROUP)
    assert "lunch is at noon" in everything(world.last)
    await world.say("/rewind early")
    await world.say("and now?")
    assert "my locker code is 4711" in everything(world.last)
