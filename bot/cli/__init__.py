"""The `longthread` command."""

import click

from bot.cli.backup import backup
from bot.cli.config import config
from bot.cli.sessions import sessions
from bot.cli.talk import ask, chat, run
from bot.cli.usage import usage


@click.group(
    commands=[run, chat, ask, config, sessions, usage, backup],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="longthread")
def main() -> None:
    """One agent per Telegram or Discord chat, in a conversation that never needs a reset."""
