"""`longthread config`."""

import click

from bot.app.agents import prompt_and_tools
from bot.app.plugins import installed_plugins
from bot.cli.base import configured
from bot.config.report import report
from bot.config.settings import Settings


@click.group()
def config() -> None:
    """Work with the configuration."""


@config.command()
@configured
def check(settings: Settings) -> None:
    """Check the configuration and show what it amounts to. It contacts nothing."""
    for name in settings.agents:
        # A persona that cannot be read would stop a start or a reload.
        prompt_and_tools(settings, name)
    click.echo("\n".join([*report(settings), *map(str, installed_plugins())]))
