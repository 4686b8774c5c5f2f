"""`longthread init`."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from bot.auth.claim import claim_code
from bot.auth.token import token_file
from bot.cli.model_choice import PROVIDERS
from bot.config.files import ConfigError
from bot.config.keys import expanded
from bot.config.load import CONFIG_VARIABLE, USUAL_FILE
from bot.config.settings import Settings
from bot.config.starter import render, write
from channels.console import printable
from runtime.errors import StartError

_HISTORIES = click.Choice(["standard", "roomy"], case_sensitive=False)


@click.command()
@click.option("--config", metavar="FILE", envvar=CONFIG_VARIABLE, help=f"Default: {USUAL_FILE}")
@click.option("--telegram-token", envvar="TELEGRAM_BOT_TOKEN", show_envvar=True)
@click.option("--discord-token", envvar="DISCORD_BOT_TOKEN", show_envvar=True)
@click.option("--provider", "--preset", type=PROVIDERS, help="openai is any compatible server.")
@click.option("--model", help="Default: the vendor's usual one, or the server's only one.")
@click.option("--api-key", help="Default: the vendor's own variable, such as OPENAI_API_KEY.")
@click.option("--base-url", metavar="URL", help="The provider's address, if not the vendor's.")
@click.option("--history", type=_HISTORIES, help="roomy keeps more messages in view.")
@click.option("--timezone", metavar="ZONE", help="As in Europe/Lisbon.")
@click.option("--admin", multiple=True, metavar="PERSON", help="As in telegram:1001. Repeatable.")
@click.option("--data-dir", metavar="FOLDER", help="Where chats are kept.")
@click.option("--port", type=click.IntRange(1, 65535), help="The gateway's.")
@click.option("--proxy", metavar="URL", help="For the platforms and the provider.")
@click.option("--telegram-url", metavar="URL", help="Another Bot API server.")
@click.option("--discord-url", metavar="URL", help="Another address for Discord's REST API.")
@click.option("--discord-gateway-url", metavar="URL", help="Another address for its gateway.")
@click.option("--no-input", is_flag=True, help="Ask nothing, as when there is no terminal.")
@click.option("--no-check", is_flag=True, help="Contact nothing.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def init(config: str | None, no_input: bool, no_check: bool, force: bool, **given: Any) -> None:
    """Write a first configuration. On a terminal, it asks for what no option gives."""
    from bot.cli.wizard import SetupWizard  # it loads the platforms' libraries

    asks = sys.stdin.isatty() and not no_input
    named = expanded(config or USUAL_FILE).absolute()
    try:
        path = Path(os.path.realpath(named))
        replace = force or not path.exists()
        if path.exists() and not path.is_file():
            raise click.UsageError(f"{named} is not a file. Name one with --config.")
        if not (replace or (asks and click.confirm(f"{named} exists. Replace it?"))):
            raise click.ClickException(f"{named} exists, and is unchanged. --force replaces it.")
        if not (asks or no_input or any(given.values())):
            raise click.UsageError("There is no terminal to ask on. Give the answers as options.")
        wizard = SetupWizard(given, asks=asks, checks=not no_check)
        settings = write(path, render(wizard.tables()))
    except ConfigError as error:
        click.echo(f"Nothing was written:\n{printable(str(error))}", err=True)
        sys.exit(2)
    except OSError as error:
        raise click.ClickException(f"Cannot write {named}: {error.strerror}.") from None
    found_unaided = named == expanded(os.environ.get(CONFIG_VARIABLE) or USUAL_FILE).absolute()
    option = "" if found_unaided else f" --config {shlex.quote(str(named))}"
    steps = [*wizard.steps, f"Check everything: longthread doctor{option}"]
    if not settings.channels.configured():
        steps.append(f"Chat on the console: longthread run{option}")
    else:
        steps.append(f"Start the daemon: longthread run{option}")
        steps += _first_message(settings, " or ".join(wizard.bots) or "the bot", option)
    steps.append(
        f"While it runs, the dashboard is at http://127.0.0.1:{settings.gateway.port}, "
        f"with the token in {token_file(settings)}"
    )
    click.echo(f"\nWrote {named}, which only you can read. Next:")
    for number, step in enumerate(steps, 1):
        click.echo(printable(f"  {number}. {step}"))


def _first_message(settings: Settings, bot: str, option: str) -> list[str]:
    try:
        code = claim_code(settings)
    except StartError:  # data_dir may be the service's, which only the daemon can write to
        code = "and the code in the daemon's log"
    claim = [f"To be an admin, send {bot} a direct message with /claim {code}"] if code else []
    return [
        *claim,
        f"Anyone else who writes to {bot} gets a code. "
        f"Let them in: longthread pairing approve CODE{option}",
    ]
