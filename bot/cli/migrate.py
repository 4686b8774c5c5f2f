"""`longthread migrate`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from bot.config.fields import Destination, SessionId
from bot.config.files import ConfigError
from bot.config.keys import expanded
from bot.config.load import CONFIG_VARIABLE, USUAL_FILE
from bot.migration import nanobot, openclaw
from bot.migration.move import move
from bot.migration.old_bot import Choices
from bot.migration.source import NotCarried
from channels.console import printable
from runtime.errors import StartError
from runtime.system.clock import SystemClock

_READERS = {"nanobot": nanobot.read, "openclaw": openclaw.read}
_CONFIGS = {"nanobot": nanobot.CONFIG, "openclaw": openclaw.CONFIG}


def _session_id(text: str, kind: Any = SessionId) -> str:
    try:
        return TypeAdapter[str](kind).validate_python(text)
    except ValidationError:
        raise click.BadParameter("name a chat such as telegram:1001 or console:main") from None


def _destination(text: str) -> str:
    return _session_id(text, Destination)


def _placement(text: str) -> tuple[str, str]:
    name, _, chat = text.rpartition("=")
    if not name.strip():
        raise click.BadParameter("give the chat's name in the report, =, and a chat here")
    return name.strip(), _session_id(chat)


@click.command()
@click.argument("bot", type=click.Choice([*_READERS], case_sensitive=False))
@click.argument("folder", type=expanded)
@click.option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help=f"Default: {USUAL_FILE}")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing.")
@click.option(
    "--notes-to",
    type=_session_id,
    multiple=True,
    metavar="CHAT",
    help="A chat that gets the memory that all chats shared. Repeatable.",
)
@click.option(
    "--chat",
    type=_placement,
    multiple=True,
    metavar="OLD=CHAT",
    help="Where a conversation goes that the report names. Repeatable.",
)
@click.option("--heartbeat-to", type=_destination, metavar="CHAT", help="Where it posts.")
@click.option("--overwrite", is_flag=True, help="Replace settings and files that differ.")
def migrate(
    bot: str,
    folder: Path,
    config: str | None,
    dry_run: bool,
    notes_to: tuple[str, ...],
    chat: tuple[tuple[str, str], ...],
    heartbeat_to: str | None,
    overwrite: bool,
) -> None:
    """Move in from nanobot or OpenClaw. FOLDER is its own, such as ~/.nanobot, and is only read."""
    target, now = expanded(config or USUAL_FILE).absolute(), SystemClock().now()
    choices = Choices(notes_to, dict(chat), heartbeat_to, overwrite)
    os.umask(0o077)
    try:
        old = _READERS[bot](_config_in(folder.absolute(), bot), choices, now)
        if unknown := sorted(choices.chats.keys() - old.conversations):
            raise StartError(f"--chat: {old.name} has no chat {unknown[0]!r}. See --dry-run.")
        report = move(old, target, now, dry_run=dry_run)
    except ConfigError as error:
        click.echo(f"Nothing was written. {target} would not load:", err=True)
        click.echo(printable(str(error)), err=True)
        sys.exit(2)
    except (StartError, NotCarried) as error:
        raise click.ClickException(printable(str(error))) from None
    except RecursionError:
        raise click.ClickException(f"A file in {folder} is nested too deeply.") from None
    except OSError as error:
        cause = f"{error.filename or target}: {error.strerror}"
        raise click.ClickException(f"{cause}. Mend that, and run this again.") from None
    for line in report.lines(old, dry_run=dry_run):
        click.echo(printable(line))
    option = f" --config {shlex.quote(str(target))}" if config else ""
    if dry_run:
        click.echo("This was a dry run: nothing was written.")
    elif not report.has_changes:
        click.echo("Nothing was added.")
    else:
        click.echo(f"The configuration is in {target}. Next:")
        click.echo(f"  1. Stop {old.name}: two programs cannot share a bot's token.")
        click.echo(f"  2. Check everything: longthread doctor{option}")
        click.echo(f"  3. Start the daemon: longthread run{option}")


def _config_in(folder: Path, bot: str) -> Path:
    """The folder may also be the one above, or the configuration file itself."""
    name = _CONFIGS[bot]
    for path in (folder, folder / name, folder / f".{bot}" / name):
        if path.is_file():
            return path
    for other, name_there in _CONFIGS.items():
        if (folder / name_there).is_file():
            raise StartError(f"{folder} has no {name}. Is it {other}'s? It has a {name_there}.")
    raise StartError(f"There is no {folder / name}. The folder is usually ~/.{bot}.")
