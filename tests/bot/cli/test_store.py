"""`longthread store copy`, and what the commands say of a PostgreSQL database they cannot use."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from bot.app.copying import copy_data
from runtime.errors import StartError
from runtime.store.engines import connect_postgres
from tests.bot.jobs.harness import HOUR, passing, schedule
from tests.fakes.waiting import until
from tests.postgres import PASSWORD, programs, rows
from tests.process import longthread
from tests.runtime.store.test_versions import restore
from tests.world import ADMIN, SUMMARY, World, calling, everything, free_port

ODD = "a\0b \ufdd00 ? $1 %s 😀"


def contents(file):
    with closing(sqlite3.connect(file)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            table: sorted(db.execute(f"SELECT * FROM {table}"), key=repr)
            for (table,) in tables
            if table not in ("health", "sqlite_sequence")
        }


@pytest.fixture
async def file(world):
    """Of a stopped daemon, with a chat whose first turns have left the view."""
    await world.start(profile={"max_history_messages": 8})
    await world.say("The boiler's code is zanzibar")
    await world.say("/pin Answer briefly")
    await schedule(world, cron="0 * * * *")
    await world.talk(6)
    await world.say(ODD)
    await world.stop()
    return world.data / "longthread.db"


def copy(source, target):
    return copy_data(source, target, lambda done, steps: None)


async def test_there_and_back_keeps_every_row(world, file, postgres_url):
    there = await longthread("store", "copy", "--to", postgres_url, "--config", world.config_file())
    assert (there.code, "verified" in there.out, "100%" in there.err) == (0, True, True)
    back, config = world.folder / "back.db", world.config_file(store={"url": postgres_url})
    assert (await longthread("store", "copy", "--to", back, "--config", config)).code == 0
    assert contents(back) == contents(file)
    assert contents(back)["jobs"]
    assert PASSWORD not in there.out + there.err


async def test_a_daemon_goes_on_from_the_copy(world, file, postgres_url, tmp_path):
    await copy(file, postgres_url)
    async with World(tmp_path / "new", type(world.model)(), postgres_url) as new:
        await new.start(profile={"max_history_messages": 8})
        new.model.respond = calling(("search_history", {"query": "boiler"}))
        assert "done" in await new.say("What was it?")
        assert "zanzibar" in new.last.messages[-1].text
        assert "Answer briefly" in everything(new.last)
        await passing(new, HOUR + 60)
        assert new.rows("SELECT state FROM job_runs") == [("ok",)]
    # Discord would drop a message whose id in the outbox had been used before.
    [(last,)] = world.rows("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'")
    assert rows(postgres_url, "SELECT last_value FROM outbox_id_seq")[0][0] > last


@pytest.mark.parametrize("version", [1, 2])
async def test_a_releases_data_is_copied_and_brought_up_to_date(world, postgres_url, version):
    restore(world, version)
    await copy(world.data / "longthread.db", postgres_url)
    assert len(rows(postgres_url, "TABLE transcript")) == len(world.kinds())
    await world.start(store={"url": postgres_url})
    await until(lambda: not rows(postgres_url, "TABLE chores"))
    assert (f"User{ADMIN}",) in rows(postgres_url, "SELECT name FROM speakers")
    await world.daemon.settled()
    await world.say("hello")
    assert SUMMARY in everything(world.last)


async def test_a_target_that_is_not_empty_is_refused(file, postgres_url):
    await copy(file, postgres_url)
    before = contents(file)
    for source, target in (file, postgres_url), (postgres_url, file):
        with pytest.raises(StartError, match="not empty"):
            await copy(source, target)
    assert contents(file) == before
    assert len(rows(postgres_url, "TABLE transcript")) == len(before["transcript"])


async def test_a_database_in_use_is_refused(world, postgres_url, tmp_path):
    await world.start()
    with pytest.raises(StartError, match="Stop it first"):
        await copy(world.data / "longthread.db", postgres_url)
    await world.stop()
    await world.start(store={"url": postgres_url})
    with pytest.raises(StartError, match="Stop it and its standbys"):
        await copy(postgres_url, tmp_path / "new.db")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("ALTER TABLE spend ADD CHECK (tokens < 0)", "Cannot write spend"),
        ("CREATE RULE lossy AS ON INSERT TO views DO INSTEAD NOTHING", "views differs"),
    ],
)
async def test_a_copy_that_fails_or_differs_leaves_nothing(file, postgres_url, change, said):
    database = await connect_postgres(postgres_url)
    await database.migrate()
    await database.close()
    rows(postgres_url, change)
    with pytest.raises(StartError, match=said):
        await copy(file, postgres_url)
    assert rows(postgres_url, "TABLE transcript") == []


async def test_an_interrupted_copy_leaves_no_file(file, postgres_url, tmp_path):
    def interrupt(done, steps):
        raise StartError("interrupted")

    await copy(file, postgres_url)
    with pytest.raises(StartError, match="interrupted"):
        await copy_data(postgres_url, tmp_path / "new.db", interrupt)
    assert not [*tmp_path.glob("new.db*")]


async def test_a_backup_beside_a_daemon_is_a_data_dir_on_sqlite(world, postgres_url):
    store, backup = {"url": postgres_url}, world.folder / "backup"
    await world.start(store=store)
    await world.say("The boiler's code is zanzibar")
    world.put_file("note.txt", "kept")
    assert (
        await longthread("backup", backup, "--config", world.config_file(store=store))
    ).code == 0
    await world.stop()
    await world.start(data_dir=str(backup))
    await world.say("What was it?")
    assert "zanzibar" in everything(world.last)
    assert (backup / "workspaces" / f"telegram%3A{ADMIN}" / "note.txt").read_text() == "kept"


async def test_doctor_notices_chats_that_were_left_in_sqlite(world, file, postgres_url):
    config = world.config_file(platforms=(), store={"url": postgres_url})
    checks = json.loads((await longthread("doctor", "--json", "--config", config)).out)["checks"]
    assert "store copy" in [each for each in checks if each["check"] == "store"][-1]["remedy"]
    assert await copy(file, postgres_url)  # doctor has left it empty


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://bot:hunter22@127.0.0.1:{port}/db1", "password authentication failed"),
        ("postgresql://bot@127.0.0.1:{port}/db1?password=hunter22", "authentication failed"),
        ("postgresql://bot:{right}@127.0.0.1:{port}/none", 'database "none" does not exist'),
        ("postgresql://bot:hunter22@127.0.0.1:{unused}/db1", "Connection refused"),
        ("postgresql://bot:a@hunter22@127.0.0.1:{port}/db1", "percent-encoded"),
        ("postgresql://bot:hunter22/a@127.0.0.1:{port}/db1", "percent-encoded"),
        ("postgresql://bot:hunter22%@127.0.0.1:{port}/db1", "percent-encoded"),
        ("postgresql://bot:hunter22/db1", "must look like"),
        ("postgresql://bot:hunter22@127.0.0.1:{port}/db1?colour=red", "colour"),
        ("postgresql://bot:{right}@127.0.0.1:{port}/db1?sslmode=require", "SSL"),
    ],
)
async def test_a_wrong_url_is_one_sentence_without_the_password(postgres, url, said):
    with pytest.raises(StartError, match=said) as raised:
        await connect_postgres(url.format(port=postgres.port, unused=free_port(), right=PASSWORD))
    assert not any(part in str(raised.value) for part in ("hunter22", PASSWORD, "\n", ". "))


@pytest.mark.parametrize("command", ["run", "sessions list"])
async def test_a_newer_schema_is_one_sentence(world, postgres_url, command):
    database = await connect_postgres(postgres_url)
    await database.migrate()
    await database.close()
    rows(postgres_url, "UPDATE longthread_schema SET version = 99")
    config = world.config_file(store={"url": postgres_url})
    ended = await longthread(*command.split(), "--config", config)
    assert (ended.code, len(ended.err.splitlines())) == (1, 1)
    assert "Upgrade Longthread" in ended.err and PASSWORD not in ended.err


async def test_another_kind_of_url_is_a_fault_in_the_configuration(world):
    config = world.config_file(store={"url": "mysql://bot:hunter22@127.0.0.1/db"})
    ended = await longthread("config", "check", "--config", config)
    assert (ended.code, "store.url" in ended.err, "hunter22" in ended.err) == (2, True, False)


async def test_pg_dump_restores_to_a_database_that_works(file, postgres):
    one, other = postgres.new_database(), postgres.new_database()
    await copy(file, one)
    dump = await asyncio.to_thread(subprocess.check_output, [programs() / "pg_dump", one])
    psql = programs() / "psql", "--set=ON_ERROR_STOP=1", other
    await asyncio.to_thread(subprocess.check_output, psql, input=dump)
    await copy(other, file.with_name("back.db"))
    assert contents(file.with_name("back.db")) == contents(file)
    assert rows(other, """SELECT json_extract('{"a": 1}', '$.a', '$.b')""") == [('["1", null]',)]


async def test_a_database_in_another_encoding_is_refused(postgres):
    with pytest.raises(StartError, match="LATIN1"):
        await connect_postgres(postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


async def test_without_the_extra_it_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "runtime.store.engines.postgres", None)
    with pytest.raises(StartError, match=r"pip install '.\[postgres\]'"):
        await connect_postgres("postgresql://127.0.0.1:1/unused")
