"""The store, for the commands that use it without a daemon."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.settings import Settings
from runtime.clock import SystemClock
from runtime.errors import StartError
from runtime.store.archive import ArchiveError
from runtime.store.base import Store, StoreError
from runtime.store.database import database_exists
from runtime.store.sqlite import SqliteStore


def has_database(settings: Settings) -> bool:
    try:
        return database_exists(settings.database)
    except OSError as error:
        raise StartError(f"Cannot read data_dir {settings.data_dir}: {error.strerror}.") from None


@asynccontextmanager
async def opened_store(settings: Settings) -> AsyncIterator[Store]:
    store = await SqliteStore.open(settings.database, SystemClock())
    try:
        yield store
    except (ArchiveError, StoreError) as error:
        raise StartError(str(error)) from None
    finally:
        await store.close()
