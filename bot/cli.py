"""The `longthread` command."""

import asyncio
import functools
import logging
import re
import signal
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from bot import texts
from bot.agents import running_agents
from bot.config.fields import NAME, suggestion
from bot.config.files import ConfigError
from bot.config.load import find_config, load_settings
from bot.config.report import report
from bot.config.settings import DEFAULT, Settings
from bot.daemon import DEFAULT_CONSOLE, Daemon
from bot.logs import set_up_logging
from bot.narrator import reply_text
from channels.console import printable
from runtime.clock import SystemClock
from runtime.errors import StartError
from runtime.loop import OutOfSteps
from runtime.one_shot import OneShot
from runtime.providers.base import ProviderError
from runtime.tools.base import ToolContext
from runtime.tools.workspace import Workspace

log = logging.getLogger(__name__)

ASK_SESSION = "job:@ask"  # no configured job can have this name


def configured(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--config`, and turn a failure into a sentence and an exit code."""

    @click.option("--config", type=Path, metavar="FILE", help="The TOML file to read.")
    @functools.wraps(command)
    def run(config: Path | None, **options: Any) -> None:
        try:
            settings = load_settings(find_config(config))
        except ConfigError as error:
            click.echo(f"The configuration has errors:\n{printable(str(error))}", err=True)
            sys.exit(2)
        is_daemon = command.__name__ == "run" and settings.channels.configured()
        set_up_logging(settings.secrets(), console=not is_daemon)
        try:
            command(settings, **options)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, StartError))
            sys.exit(1)

    return run


def until_signalled(work: Coroutine[Any, Any, None]) -> bool:
    """Run it; False if SIGINT or SIGTERM cancelled it. A second signal cuts a wait short."""

    async def supervise() -> bool:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    return asyncio.run(supervise())


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="longthread")
def main() -> None:
    """One agent per Telegram or Discord chat, in a conversation that never needs a reset."""


@main.command()
@configured
def run(settings: Settings) -> None:
    """Serve the configured platforms and jobs. With no platform, chat on the console."""
    if not settings.channels.configured():
        log.info(
            "Neither TELEGRAM_BOT_TOKEN nor DISCORD_BOT_TOKEN is set, so this is a console chat. "
            "/help lists the commands, and Ctrl-D ends it."
        )
    until_signalled(Daemon(settings, SystemClock()).run())


def _chat_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise click.BadParameter("use up to 64 letters, digits, dots, dashes and underscores")
    return name


@main.command()
@click.option("--name", default=DEFAULT_CONSOLE, callback=_chat_name, help="Which console chat.")
@configured
def chat(settings: Settings, name: str) -> None:
    """Chat on the console, from a terminal or a pipe. It works beside a running daemon."""
    until_signalled(Daemon(settings, SystemClock(), console_only=name).run())


@main.command()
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
    clock, context = SystemClock(), ToolContext(Workspace.of(ASK_SESSION, settings.workspaces))
    async with running_agents(settings, [agent], clock) as agents:
        try:
            answer = await OneShot("ask", agents[agent], context, settings.timezone, clock).ask(
                prompt
            )
        except (ProviderError, OutOfSteps) as error:
            raise StartError(f"{texts.failure(error)}\n{error}".strip()) from None
    click.echo(printable(reply_text(answer)))


@main.group()
def config() -> None:
    """Work with the configuration."""


@config.command()
@configured
def check(settings: Settings) -> None:
    """Check the configuration and show what it amounts to. It contacts nothing."""
    click.echo("\n".join(report(settings)))
