"""Copying the store between SQLite and PostgreSQL, for `store copy` and `backup`."""

from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path

from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.copying import Progress, copy_store
from runtime.store.engines import connect_postgres
from runtime.store.engines.base import Engine
from runtime.store.engines.sqlite import Database, companions, database_exists
from runtime.store.lock import DAEMON, exclusive

Place = str | Path  # a PostgreSQL URL, or a SQLite file


async def copy_data(source: Place, target: Place, progress: Progress, *, live: bool = False) -> int:
    """Returns the number of rows. Raises `StartError`.

    Unless the copy is of a `live` source, no daemon may use either, or it would leave things out.
    """
    async with AsyncExitStack() as stack:
        try:
            reading = await _open(source, stack, is_source=True, alone=not live)
            writing = await _open(target, stack, is_source=False, alone=not live)
            return await copy_store(reading, writing, progress)
        except (StoreError, OSError) as error:
            raise StartError(f"{error}. Nothing was copied.") from None


async def _open(place: Place, stack: AsyncExitStack, *, is_source: bool, alone: bool) -> Engine:
    if isinstance(place, Path):
        if is_source and not database_exists(place):
            raise StartError(f"There is nothing to copy: {place} does not exist.")
        if alone and (place.parent / "locks").is_dir():  # a daemon has used this folder
            stack.enter_context(exclusive(place.parent, DAEMON))
        if not database_exists(place):
            stack.push(partial(_remove_after_failure, place))
        file = await Database.open(place, read_only=is_source)
        stack.push_async_callback(file.close)
        return file
    server = await connect_postgres(place, read_only=is_source)
    stack.push_async_callback(server.close)
    if not await server.version() and is_source:
        raise StartError(f"There is nothing to copy: {server.name} is empty.")
    if alone and not await server.try_lock(DAEMON):
        raise StartError(f"A daemon is using {server.name}. Stop it and its standbys first.")
    await server.migrate()
    await server.allow_long_transactions()
    return server


def _remove_after_failure(file: Path, failure: type[BaseException] | None, *_: object) -> None:
    """A daemon would start on the empty file as if nothing were missing."""
    for path in (*companions(file), file) if failure else ():
        with suppress(OSError):
            path.unlink()
