"""`longthread store`."""

import asyncio
import re
import signal
from pathlib import Path

import click

from bot.app.copying import Place, copy_data
from bot.cli.base import configured
from bot.config.keys import expanded
from bot.config.settings import Settings
from runtime.errors import StartError

_TARGETS = (
    "--to takes a postgresql:// URL, a SQLite file such as sqlite:///data/longthread.db, "
    "or just postgresql or sqlite."
)


@click.group()
def store() -> None:
    """Move the data between SQLite and PostgreSQL."""


@store.command()
@click.option("--to", required=True, metavar="URL", help="An empty database.")
@configured
def copy(settings: Settings, to: str) -> None:
    """Copy all of the database to another, and verify the copy. Stop the daemons first.

    URL is postgresql://user:password@host/database or sqlite:///path/to/file.db. The word
    postgresql stands for store.url, and sqlite for the file in data_dir; the source is then the
    other of the two.
    """
    url = settings.store.url.get_secret_value() if settings.store.url else None
    target = _target(to.strip(), url, settings.database)
    source = url if url and url != target else settings.database
    if isinstance(source, Path) and isinstance(target, Path):
        raise StartError("The data is in SQLite already. `longthread backup` copies that.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows = asyncio.run(copy_data(source, target, _Progress()))
    click.echo(f"Copied {rows:,} rows, and verified the copy. The source is unchanged.")
    if isinstance(target, Path):
        where = "" if target == settings.database else f", and move it to {settings.database}"
        click.echo(f"To use {target}, remove store.url from the configuration{where}.")
    elif target != url:
        click.echo("To use it, set store.url to that URL.")


def _target(to: str, url: str | None, database: Path) -> Place:
    match to.lower():
        case "sqlite":
            return database
        case "postgres" | "postgresql" if url:
            return url
        case "postgres" | "postgresql":
            raise StartError("store.url is not set. Set it, or give the URL after --to.")
    if re.match(r"postgres(ql)?:", to, re.IGNORECASE):
        return to
    path = re.sub(r"(?i)^sqlite:(//)?", "", to)
    if path == to and not re.fullmatch(r"[^:@=]+\.(db|sqlite3?)", to, re.IGNORECASE):
        raise StartError(_TARGETS)  # without quoting it, as it may hold a password
    return expanded(Path(re.sub("^/+", "/", path))).absolute()


class _Progress:
    """A line for each tenth, which also suits a log."""

    def __init__(self) -> None:
        self._tenths = 0

    def __call__(self, done: int, steps: int) -> None:
        if (tenths := 10 * done // steps) > self._tenths:
            self._tenths = tenths
            click.echo(f"Copying and verifying: {10 * tenths}%", err=True)
