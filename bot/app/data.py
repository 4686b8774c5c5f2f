"""The store, for the commands that use it without a daemon."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.store.archive import ArchiveError
from runtime.store.base import Store, StoreError
from runtime.store.engines.sqlite import Database, database_exists
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock


def has_database(settings: Settings) -> bool:
    try:
        return database_exists(settings.database)
    except OSError as error:
        raise StartError(f"Cannot read data_dir {settings.data_dir}: {error.strerror}.") from None


@asynccontextmanager
async def opened_store(
    settings: Settings, *, checked: bool = True, read_only: bool = False
) -> AsyncIterator[Store]:
    """Open the store, and turn its errors into `StartError`.

    A command that reads a few rows passes `checked=False`, which skips the integrity check of the
    whole file. A command that changes nothing passes `read_only`, so that it and a daemon never
    wait for each other.
    """
    database = await Database.open(settings.database, checked=checked, read_only=read_only)
    store = SqliteStore(database, SystemClock())
    try:
        yield store
    except ArchiveError as error:
        raise StartError(str(error)) from None
    except StoreError as error:
        raise StartError(f"{error}. `longthread doctor` checks {settings.database}.") from None
    finally:
        await store.close()
