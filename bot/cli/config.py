"""`longthread config`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import tomlkit
from tomlkit.exceptions import TOMLKitError

from bot.app.agents import prompt_and_tools
from bot.app.plugins import installed_plugins
from bot.app.reloading import ask_to_reload
from bot.auth.token import held
from bot.cli.base import configured
from bot.config.changes import change, loaded_or_none, validated
from bot.config.document import editing
from bot.config.files import MAX_BYTES, ConfigError, read_toml
from bot.config.keys import Location, dotted, expanded, unknown_keys
from bot.config.load import USUAL_FILE, find_config, load_settings
from bot.config.paths import overriding, parse_key, set_variables, type_at, value_at
from bot.config.plugins import settings_model
from bot.config.report import report
from bot.config.settings import Settings
from bot.config.values import HIDDEN, plain
from channels.console import printable
from runtime.errors import StartError
from runtime.system.masking import mask

_file_option = click.option("--config", "named", type=Path, metavar="FILE", help="The TOML file.")


@click.group()
def config() -> None:
    """Work with the configuration."""


@config.command()
@configured
def check(settings: Settings) -> None:
    """Check the configuration and show what it amounts to. It contacts nothing."""
    _read_personas(settings)
    click.echo("\n".join([*report(settings), *map(str, installed_plugins())]))


@config.command()
@click.argument("key")
@_file_option
def get(key: str, named: Path | None) -> None:
    """Show the value that KEY has, as in providers.main.model. Secrets are hidden."""
    with _reporting("The configuration or the key has errors:"):
        path = find_config(named)
        settings = load_settings(path)
        values = plain(settings)
        location = parse_key(key, values)
        _require_known(location)
        value = value_at(values, location)
        if value is None and path and str(location[-1]).endswith("_file"):
            value = value_at(read_toml(path), location)  # loading replaces it by its secret
    for variable in overriding(location, set_variables()):
        click.echo(printable(f"{variable} overrides the file."), err=True)
    if value is None:
        click.echo(printable(f"{dotted(location)} is not set."), err=True)
        sys.exit(1)
    click.echo(printable(mask(_shown(value), settings.secrets(), HIDDEN)))


# Unknown options are values: a group's id starts with a dash.
@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="KEY VALUE [KEY VALUE]...")
@_file_option
def set_keys(words: tuple[str, ...], named: Path | None) -> None:
    """Change keys in the file, and have a running daemon take them up.

    Text needs no quotes, and a list is written 1001,1002. A VALUE of - is read from standard
    input, which keeps a secret out of the shell's history.
    """
    if not words or len(words) % 2:
        raise click.UsageError("Give a VALUE after each KEY, in quotes if it has spaces.")
    values = [_from_input() if value == "-" else value for value in words[1::2]]
    _edit(named, [*zip(words[::2], values, strict=True)])


@config.command()
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@_file_option
def unset(keys: tuple[str, ...], named: Path | None) -> None:
    """Remove keys from the file, so that their defaults apply."""
    _edit(named, [(key, None) for key in keys])


def _edit(named: Path | None, changes: Sequence[tuple[str, str | None]]) -> None:
    with _reporting("Nothing was changed:"):
        path = _file_to_edit(named)
        with editing(path) as file:
            before = loaded_or_none(file)
            changed = [change(file, key, text) for key, text in changes]
            after = validated(file, changed, before)
            _read_personas(after)
            file.save()
    lines = [
        f"{'Removed' if text is None else 'Set'} {dotted(location)} in {path}."
        for location, (_, text) in zip(changed, changes, strict=True)
    ]
    lines += _overrides(changed, set_variables(), "this shell")
    click.echo(printable("\n".join(lines)))
    try:
        click.echo(printable("\n".join(_reload((before or after).data_dir, path, changed))))
    except StartError as error:
        click.echo(printable(f"{error} If a daemon is running, restart it."))


def _file_to_edit(named: Path | None) -> Path:
    """Only the usual file is made if it is missing: another name may be a slip."""
    usual = expanded(USUAL_FILE)
    path = find_config(named) or usual
    if path == usual and not os.path.lexists(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not path.is_file():
        raise ConfigError(f"{path} is not a file. `longthread init` writes a first one.")
    return path


def _reload(data_dir: Path, path: Path, changed: Sequence[Location]) -> Iterator[str]:
    try:
        outcome = ask_to_reload(data_dir, path)
    except TimeoutError:
        yield "The daemon has yet to answer. Its log will say whether it took the change."
        return
    if outcome is None:
        if held(data_dir, "daemon") is None:
            yield "No daemon is running. The next start takes this up."
        else:
            yield "The running daemon cannot be asked to reload. Restart it to apply this."
    elif outcome.other_file:
        yield "The running daemon reads another file. Restart it with this one to apply this."
    elif outcome.error:
        raise click.ClickException(
            printable(f"The running daemon keeps its configuration:\n{outcome.error}")
        )
    else:
        yield from _overrides(changed, outcome.variables, "the daemon's environment")
        if any(location[0] not in outcome.waiting for location in changed):
            yield "The running daemon has reloaded."
        if outcome.waiting:
            yield f"Restart the daemon to apply the changes to {', '.join(outcome.waiting)}."


def _overrides(changed: Sequence[Location], variables: Sequence[str], where: str) -> Iterator[str]:
    for location in changed:
        for variable in overriding(location, variables):
            yield f"{variable}, in {where}, overrides {dotted(location)}. Unset it to use the file."


def _read_personas(settings: Settings) -> None:
    """A persona that cannot be read would stop a start or a reload. Raises `StartError`."""
    for name in settings.agents:
        prompt_and_tools(settings, name)


def _require_known(location: Location) -> None:
    if type_at(model := settings_model(), location) is None:
        table: Any = ""
        for part in reversed(location):
            table = [table] if isinstance(part, int) else {part: table}
        raise ConfigError(next(unknown_keys(model, table), f"{dotted(location)}: unknown key."))


def _shown(value: Any) -> str:
    """Text as it is, for scripts; anything else as TOML."""
    if isinstance(value, str):
        return value
    return str(tomlkit.item(value).as_string()).strip()


def _from_input() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Value (unseen)", hide_input=True)).strip()
    return sys.stdin.buffer.read(MAX_BYTES + 1).decode("utf-8-sig", "replace").strip()


@contextmanager
def _reporting(heading: str) -> Iterator[None]:
    try:
        yield
    except (ConfigError, StartError) as error:
        click.echo(f"{heading}\n{printable(str(error))}", err=True)
        sys.exit(2)
    except TOMLKitError:  # its text may quote the file
        raise click.ClickException("The file's layout needs an editor for this change.") from None
    except OSError as error:
        raise click.ClickException(f"Cannot write the file: {error.strerror}.") from None
