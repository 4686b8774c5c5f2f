"""The `longthread` command."""

from collections import UserDict
from importlib import import_module

import click

_IN_TALK = ("run", "chat", "ask")
_IN_ACCESS = ("allow", "ban", "unban")
_IN_OWN_MODULE = (
    "init",
    "doctor",
    "config",
    "sessions",
    "jobs",
    "usage",
    "pairing",
    "backup",
    "store",
    "migrate",
)


class _Commands(UserDict[str, click.Command | str]):
    """Imports a command's module when it is used, so that `run` starts without the others."""

    def __getitem__(self, name: str) -> click.Command | str:
        found = self.data[name]
        return getattr(import_module(f"bot.cli.{found}"), name) if isinstance(found, str) else found


_COMMANDS = _Commands(
    dict.fromkeys(_IN_TALK, "talk")
    | dict.fromkeys(_IN_ACCESS, "access")
    | {name: name for name in _IN_OWN_MODULE}
)


@click.group(commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="longthread")
def main() -> None:
    """One agent per Telegram or Discord chat, in a conversation that never needs a reset."""
