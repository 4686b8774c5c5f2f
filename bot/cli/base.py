"""What every command shares: the configuration, exit codes and signals."""

import asyncio
import functools
import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import click

from bot.app.logs import set_up_logging
from bot.config.files import ConfigError
from bot.config.load import find_config, load_settings
from channels.console import printable
from runtime.errors import StartError
from runtime.system.allocator import tune_allocator

log = logging.getLogger(__name__)

KINDS = click.Choice(["anthropic", "openai-responses", "openai", "local"], case_sensitive=False)


def configured(command: Callable[..., None], *, needs_prices: bool = True) -> Callable[..., None]:
    """Give a command `--config`, and turn a failure into a sentence and an exit code."""

    @click.option("--config", type=Path, metavar="FILE", help="The TOML file to read.")
    @functools.wraps(command)
    def run(config: Path | None, **options: Any) -> None:
        try:
            settings = load_settings(find_config(config), needs_prices=needs_prices)
        except ConfigError as error:
            click.echo(f"The configuration has errors:\n{printable(str(error))}", err=True)
            sys.exit(2)
        is_daemon = command.__name__ == "run" and settings.channels.configured()
        set_up_logging(settings.logging, settings.secrets(), console=not is_daemon)
        # This covers what libraries and child processes write too, such as a downloaded model.
        os.umask(0o077)
        try:
            command(settings, **options)
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, StartError))
            sys.exit(1)

    return run


def until_signalled(work: Coroutine[Any, Any, None]) -> bool:
    """Run `work`; False if SIGINT or SIGTERM cancelled it. A second signal cuts cleanup short."""

    async def supervise() -> bool:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not task.cancelled()

    tune_allocator()
    return asyncio.run(supervise())
