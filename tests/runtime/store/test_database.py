"""Opening a database: unreadable never means empty."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from runtime.errors import StartError
from runtime.store.engines.sqlite import Database
from runtime.store.lock import exclusive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a #1? 100%.db"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def count(db):
    return db.execute("UPDATE health SET checks = checks + 1 RETURNING checks").fetchall()[0][0]


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda path: path.write_bytes(b""), r"damaged \(it has only 0 bytes"),
        (lambda path: path.write_bytes(b"S"), "damaged"),
        (lambda path: path.unlink(), "is missing, but .*-wal is still there"),
    ],
)
async def test_what_is_left_of_a_database_is_refused_and_its_log_kept(tmp_path, spoil, says):
    live, crashed = tmp_path / "live", tmp_path / "crashed"
    live.mkdir()
    database = await Database.open(live / "x.db")
    await database.submit(count)
    shutil.copytree(live, crashed)
    await database.close()
    spoil(crashed / "x.db")
    before = contents(crashed)
    with pytest.raises(StartError, match=says):
        await Database.open(crashed / "x.db")
    assert contents(crashed) == before


async def test_a_database_without_tables_is_not_taken_over(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("VACUUM")
    with pytest.raises(StartError, match="another program's"):
        await Database.open(path)


async def test_a_link_to_a_disk_that_is_not_mounted_is_refused(path):
    path.symlink_to(path.with_name("elsewhere"))
    with pytest.raises(StartError, match="Cannot open"):
        await Database.open(path)
    assert not path.exists()


async def test_a_creation_that_was_cut_off_is_done_again(path):
    path.with_name(f"{path.name}.new").write_text("half")
    await (await Database.open(path)).close()
    assert list(path.parent.iterdir()) == [path]


async def test_all_who_start_at_once_share_one_new_database(tmp_path):
    for attempt in range(10):
        opened = await asyncio.gather(*(Database.open(tmp_path / f"{attempt}") for _ in range(4)))
        assert [await database.submit(count) for database in opened] == [1, 2, 3, 4]
        for database in opened:
            await database.close()


async def test_data_that_was_unpacked_readable_by_all_becomes_private(path):
    await (await Database.open(path)).close()
    path.chmod(0o644)
    (path.parent / "workspaces").mkdir()
    (path.parent / "workspaces").chmod(0o755)
    with exclusive(path.parent, "daemon"):
        database = await Database.open(path)
        assert {file.stat().st_mode & 0o077 for file in path.parent.rglob("*")} == {0}
        await database.close()


async def test_too_old_a_sqlite_is_named_before_anything_is_created(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StartError, match=r"needs SQLite 3\.35 .* has 3\.34\.1"):
        await Database.open(path)
    assert contents(path.parent) == {}
