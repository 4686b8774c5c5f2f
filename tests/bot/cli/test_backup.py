"""`longthread backup`, the restore, and who can read the data."""

import asyncio
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from runtime.errors import StartError
from runtime.store.engines.sqlite import Database
from runtime.store.engines.sqlite_backup import back_up
from tests.process import ROOT, longthread, spawned
from tests.world import calling, everything


@pytest.fixture
def lax_umask():
    usual = os.umask(0)
    yield
    os.umask(usual)


@pytest.fixture
async def data(tmp_path):
    (tmp_path / "data" / "workspaces" / "chat").mkdir(parents=True)
    await (await Database.open(tmp_path / "data" / "longthread.db")).close()
    return tmp_path / "data"


def copy(data, destination):
    return back_up(data / "longthread.db", data / "workspaces", destination)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def readable_by_others(folder):
    return [path for path in [folder, *folder.rglob("*")] if path.stat().st_mode & 0o077]


@pytest.mark.parametrize("name", ["copy", "copy.db"])
async def test_a_daemon_on_the_backup_has_the_same_view(world, name):
    options = {"profile": {"max_history_messages": 12, "compaction": {"recent_keep": 2}}}
    await world.start(**options)
    await world.talk(8)
    await world.say("/pin the code is 4711")
    world.put_file("notes.txt", "kept")
    (world.data / "models").mkdir()
    result = await longthread("backup", world.folder / name, "--config", world.config_file())
    assert (result.code, result.err) == (0, "")
    await world.say("what now?")
    view = everything(world.last)
    assert "They talked." in view
    assert "4711" in view
    await world.stop()

    world.data = world.folder / "copy"
    if name == "copy.db":
        world.data.mkdir()
        (world.folder / name).rename(world.data / "longthread.db")
    else:
        assert names(world.data) == ["longthread.db", "workspaces"]
        assert next(world.data.rglob("notes.txt")).read_text() == "kept"
    await world.start(**options)
    assert await world.ask("what now?") == "re: what now?"
    await world.daemon.settled()
    assert everything(world.last) == view


async def test_a_backup_taken_during_writes_holds_whole_commits(data, tmp_path):
    def write(db):
        db.execute("INSERT INTO views SELECT checks, zeroblob(5000) FROM health")
        db.execute("UPDATE health SET checks = checks + 1")

    database = await Database.open(data / "longthread.db")
    for number in range(5):
        await database.submit(write)
        target = tmp_path / f"{number}.sqlite"
        copying = asyncio.create_task(asyncio.to_thread(copy, data, target))
        for _ in range(500):
            if not copying.done():
                await database.submit(write)
        await copying
        with closing(sqlite3.connect(target)) as db:
            query = "SELECT checks, (SELECT count(*) FROM views) FROM health"
            counted, rows = db.execute(query).fetchone()
        assert counted == rows > number
    await database.close()


def test_links_stay_links_and_pipes_are_left_out(data, tmp_path):
    chat = data / "workspaces" / "chat"
    (chat / "file").write_text("x")
    (chat / "link").symlink_to(tmp_path)
    os.mkfifo(chat / "pipe")
    assert copy(data, tmp_path / "copy") == 1
    assert names(tmp_path / "copy/workspaces/chat") == ["file", "link"]
    assert (tmp_path / "copy/workspaces/chat/link").readlink() == tmp_path


@pytest.mark.parametrize(
    ("destination", "says"),
    [
        ("data", "never overwrites"),
        ("data/longthread.db", "never overwrites"),
        ("stale.db", "stale.db-wal exists"),
        ("nowhere/copy", "There is no folder"),
        ("data/workspaces/chat/copy", "agents can read"),
    ],
)
def test_a_bad_destination_is_refused(data, tmp_path, destination, says):
    (tmp_path / "stale.db-wal").touch()
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(StartError, match=says):
        copy(data, tmp_path / destination)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda path: path.unlink(), "nothing to back up"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"x" * 4096), "damaged"),
    ],
)
def test_a_bad_database_gives_no_backup(data, tmp_path, spoil, says):
    spoil(data / "longthread.db")
    with pytest.raises(StartError, match=says):
        copy(data, tmp_path / "copy")
    assert names(tmp_path) == ["data"]


def test_a_backup_that_runs_out_of_space_leaves_nothing(data, tmp_path):
    (data / "workspaces" / "chat" / "big").write_bytes(bytes(2_000_000))
    result = subprocess.run(
        [sys.executable, "-m", "bot", "backup", tmp_path / "copy"],
        cwd=ROOT,
        env=os.environ | {"LONGTHREAD_DATA_DIR": str(data)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("Cannot back up to")
    assert names(tmp_path) == ["data"]


async def test_data_and_backups_are_private_whatever_the_umask(world, lax_umask):
    world.model.respond = calling(("write_file", {"path": "a/b.txt", "content": "x"}))
    config = world.config_file()
    async with spawned("run", "--config", config):
        await world.ask("write")
        await longthread("backup", world.folder / "copy", "--config", config)
        for folder in (world.data, world.folder / "copy"):
            assert list(folder.rglob("b.txt"))
            assert readable_by_others(folder) == []
