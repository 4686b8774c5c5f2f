"""Data stored by any release opens, whole. A new schema version adds its dump to `versions/`.

Each dump holds the same story: a chat with a reset, a hook's output, a checkpoint, a pin, a
summary, an undone turn and a tool call; group talk; an unanswered message; and an unsent reply.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runtime.store.migrations import MIGRATIONS
from tests.world import ADMIN, GROUP, MEMBER, SUMMARY, everything


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
async def test_a_daemon_takes_up_where_that_version_left_off(claude_world, version):
    world = claude_world
    world.data.mkdir()
    with closing(sqlite3.connect(world.data / "longthread.db")) as db:
        db.executescript((Path(__file__).parent / "versions" / f"{version}.sql").read_text())
    world.telegram.open_chat(MEMBER)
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
