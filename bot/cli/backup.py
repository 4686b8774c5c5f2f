"""`longthread backup`."""

import asyncio
import signal
from functools import partial
from pathlib import Path

import click

from bot.app.copying import copy_data
from bot.cli.base import configured
from bot.config.keys import expanded
from bot.config.settings import Settings
from runtime.store.engines.sqlite_backup import back_up


@click.command()
@click.argument("destination", metavar="DEST", type=Path)
@configured
def backup(settings: Settings, destination: Path) -> None:
    """Copy the data to DEST. It works beside a running daemon.

    DEST is a new folder, which can serve as a data_dir. If it ends in .db or .sqlite, it is a
    file that gets the database alone. From PostgreSQL too, the copy is a SQLite file.
    """
    # As with Ctrl-C, the unfinished copy is then removed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    destination = expanded(destination).absolute()
    url = settings.store.url
    fill = partial(_from_postgres, url.get_secret_value()) if url else None
    files = back_up(settings.database, settings.workspaces, destination, fill=fill)
    what = "the database" if files is None else f"the database and {files} workspace file(s)"
    click.echo(f"Backed up {what} to {destination}, and verified the copy.")


def _from_postgres(url: str, file: Path) -> None:
    asyncio.run(copy_data(url, file, lambda done, steps: None, live=True))
