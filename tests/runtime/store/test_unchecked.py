"""Opening without the check of the whole file: damage that is met is an error, never less data."""

import sqlite3
from contextlib import closing
from datetime import date

import pytest

from bot.app.data import opened_store
from bot.config.load import settings_from
from runtime.errors import StartError
from runtime.exchange import export_lines
from runtime.store.migrations import MIGRATIONS
from tests.runtime.store.test_versions import restore
from tests.world import ADMIN

PAGE = 4096


async def read(settings, checked):
    async with opened_store(settings, checked=checked) as store:
        return (
            await store.archive.sessions(),
            [line async for line in export_lines(store.archive, f"telegram:{ADMIN}")],
            await store.ledger.report(date.min, date.max),
            await store.jobs.all(),
            await store.pairings.all(0),
        )


@pytest.mark.parametrize("filler", [b"\0", b"x"])
async def test_whichever_page_is_lost_the_answer_is_whole_or_an_error(world, filler):
    restore(world, len(MIGRATIONS))
    settings = settings_from(world.config())
    whole, sound = await read(settings, checked=True), settings.database.read_bytes()
    outcomes = []
    for start in range(0, len(sound), PAGE):
        settings.database.write_bytes(sound[:start] + filler * PAGE + sound[start + PAGE :])
        with pytest.raises(StartError, match="damaged"):
            await read(settings, checked=True)
        try:
            outcomes.append(await read(settings, checked=False))
        except StartError as error:
            outcomes.append("damaged" in str(error) or "longthread doctor" in str(error))
    assert all(outcome in (whole, True) for outcome in outcomes)
    assert whole in outcomes
    assert True in outcomes


async def test_a_damaged_file_is_never_migrated(world):
    restore(world, 1)
    settings = settings_from(world.config())
    [(page,)] = world.rows("SELECT rootpage FROM sqlite_master WHERE name = 'health'")
    with settings.database.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    with pytest.raises(StartError, match="damaged"):
        await read(settings, checked=False)
    assert world.rows("PRAGMA user_version") == [(1,)]


async def test_another_programs_database_is_still_refused(world):
    world.data.mkdir()
    settings = settings_from(world.config())
    with closing(sqlite3.connect(settings.database)) as db:
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    with pytest.raises(StartError, match="another program"):
        await read(settings, checked=False)
