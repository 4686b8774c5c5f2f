"""Opening the configured database, for an app or for a command that uses it without one."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.store.archive import ArchiveError
from runtime.store.base import Store, StoreError
from runtime.store.engines import connect_postgres
from runtime.store.engines.base import Engine
from runtime.store.engines.sqlite import Database, database_exists
from runtime.store.lock import DAEMON, evict, exclusive
from runtime.store.sql.store import SqlStore
from runtime.system.clock import SystemClock

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres

log = logging.getLogger(__name__)


def has_database(settings: Settings) -> bool:
    try:
        return bool(settings.store.url) or database_exists(settings.database)
    except OSError as error:
        raise StartError(f"Cannot read data_dir {settings.data_dir}: {error.strerror}.") from None


@asynccontextmanager
async def opened_engine(
    settings: Settings,
    locks: Sequence[str] = (),
    *,
    checked: bool | None = True,
    read_only: bool = False,
    connected: "Postgres | None" = None,
) -> AsyncIterator[Engine]:
    """Open the database and hold the named locks, or raise `StartError`.

    `connected` is a connection to use, which its owner closes.
    """
    async with AsyncExitStack() as stack:
        if url := settings.store.url:
            if not connected:
                connected = await connect_postgres(url.get_secret_value(), read_only=read_only)
                stack.push_async_callback(connected.close)
            await _prepare(connected, settings, locks)
        for name in locks:  # on PostgreSQL too, since commands find the daemon by its file
            stack.enter_context(exclusive(settings.data_dir, name))
        if connected:
            yield connected
            return
        database = await Database.open(settings.database, checked=checked, read_only=read_only)
        stack.push_async_callback(database.close)
        yield database


async def _prepare(database: "Postgres", settings: Settings, locks: Sequence[str]) -> None:
    try:
        await database.version()
        for name in locks:
            await database.lock(name)
            await database.hold_while_alive()
            evict(settings.data_dir, name, *["gateway"] * (name == DAEMON))
        await database.migrate()
        if DAEMON in locks and await has_left_chats_behind(settings, database):
            log.warning(
                "Starting empty, without the chats in %s. `store copy` moves them.",
                settings.database,
            )
    except StoreError as error:
        raise StartError(f"{error}.") from None


async def has_left_chats_behind(settings: Settings, database: Engine) -> bool:
    """Whether `store.url` was set without a `store copy`."""
    return settings.database.exists() and not await database.rows("SELECT 1 FROM sessions LIMIT 1")


@asynccontextmanager
async def opened_store(
    settings: Settings, *, checked: bool = True, read_only: bool = False, alone: bool = False
) -> AsyncIterator[Store]:
    """Open the store, and turn its errors into `StartError`.

    A command that reads a few rows passes `checked=False`, which skips the integrity check of the
    whole file. A command that changes nothing passes `read_only`, so that it and a daemon never
    wait for each other. One whose change a daemon would miss passes `alone`.
    """
    locks = [DAEMON] * alone
    async with opened_engine(settings, locks, checked=checked, read_only=read_only) as database:
        try:
            yield SqlStore(database, SystemClock())
        except ArchiveError as error:
            raise StartError(str(error)) from None
        except StoreError as error:
            place = "it" if settings.store.url else settings.database
            raise StartError(f"{error}. `longthread doctor` checks {place}.") from None
