"""What is particular to one database: connecting, committing, scrubbing and backups."""

import re
from typing import TYPE_CHECKING

from runtime.errors import StartError

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres

URL_FORM = (
    "must look like postgresql://user:password@host:5432/database, "
    "with any @ / ? # % or space in the password percent-encoded"
)


def is_postgres_url(url: str) -> bool:
    """After a stray @ or /, the rest of a password would be taken for the host, and be shown."""
    return bool(re.fullmatch(r"postgres(ql)?://([^@/?#]*@)?[^@]*", url))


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
