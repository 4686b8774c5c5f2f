"""The commands that talk to a model: `run`, `chat` and `ask`."""

import logging
import re
import sys

import click

from bot import texts
from bot.app.daemon import Daemon
from bot.app.reloading import Reloader
from bot.app.wiring import DEFAULT_CONSOLE, open_app
from bot.cli.base import configured, until_signalled
from bot.config.fields import NAME, suggestion
from bot.config.load import find_config
from bot.config.settings import DEFAULT, Settings
from bot.texts.narrator import reply_text
from channels.console import printable
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.errors import StartError
from runtime.system.clock import SystemClock
from runtime.tools.base import Caller

log = logging.getLogger(__name__)

ASK_SESSION = "job:@ask"  # no configured job can have this name


@click.command()
@configured
def run(settings: Settings) -> None:
    """Serve the configured platforms and jobs. With no platform, chat on the console."""
    if not settings.channels.configured():
        log.info(
            "Neither TELEGRAM_BOT_TOKEN nor DISCORD_BOT_TOKEN is set, so this is a console chat. "
            "/help lists the commands, and Ctrl-D ends it."
        )
    # The path is found once, so that a file that is gone at a reload is an error and does not mean
    # the defaults.
    path = find_config(click.get_current_context().params["config"])
    daemon = Daemon(settings, SystemClock())
    # To a console chat, SIGHUP still means that its terminal is gone.
    reloads = settings.channels.configured()
    until_signalled(Reloader(daemon, settings, path).run() if reloads else daemon.run())


def _chat_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise click.BadParameter("use up to 64 letters, digits, dots, dashes and underscores")
    return name


@click.command()
@click.option("--name", default=DEFAULT_CONSOLE, callback=_chat_name, help="Which console chat.")
@configured
def chat(settings: Settings, name: str) -> None:
    """Chat on the console, from a terminal or a pipe. It works beside a running daemon."""
    until_signalled(Daemon(settings, SystemClock(), console_only=name).run())


@click.command()
@click.argument("prompt")
@click.option("--agent", default=DEFAULT, help="Which agent answers.")
@configured
def ask(settings: Settings, prompt: str, agent: str) -> None:
    """Answer one PROMPT (- reads it from standard input) and keep no history."""
    if prompt == "-":
        prompt = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if not prompt.strip():
        raise StartError("The prompt is empty.")
    if agent not in settings.agents:
        raise StartError(f"There is no [agents.{agent}].{suggestion(agent, settings.agents)}")
    if not until_signalled(_ask(settings, prompt, agent)):
        sys.exit(1)


async def _ask(settings: Settings, prompt: str, agent: str) -> None:
    caller = Caller(ASK_SESSION, admin=True, zone=settings.timezone)
    try:
        async with open_app(settings, serving=False) as app:
            run = app.services.one_shot(await app.agent(agent), caller)
            click.echo(printable(reply_text(await run.ask(prompt))))
    except EXPECTED_FAILURES as error:
        raise StartError(f"{texts.failure(error)}\n{error}".strip()) from None
