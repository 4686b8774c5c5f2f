"""What is particular to one database: connecting, committing, scrubbing and backups."""

from typing import TYPE_CHECKING

from runtime.errors import StartError

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres


async def connect_postgres(url: str, *, read_only: bool = False) -> "Postgres":
    """`Postgres.connect`, for callers that must also work without the extra."""
    try:
        from runtime.store.engines.postgres import Postgres
    except ImportError:
        raise StartError(
            "PostgreSQL needs the postgres extra: in Longthread's checkout, run "
            "pip install '.[postgres]'."
        ) from None
    return await Postgres.connect(url, read_only=read_only)
