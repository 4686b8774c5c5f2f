"""The `longthread` command."""

import click

from bot.cli.backup import backup
from bot.cli.config import config
from bot.cli.doctor import doctor
from bot.cli.init import init
from bot.cli.jobs import jobs
from bot.cli.pairing import pairing
from bot.cli.sessions import sessions
from bot.cli.talk import ask, chat, run
from bot.cli.usage import usage


@click.group(
    commands=[run, chat, ask, init, doctor, config, sessions, jobs, usage, pairing, backup],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="longthread")
def main() -> None:
    """One agent per Telegram or Discord chat, in a conversation that never needs a reset."""
