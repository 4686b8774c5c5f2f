"""`longthread doctor`."""

import asyncio
import json
import sys
from dataclasses import asdict
from functools import partial

import click

from bot.cli.base import configured
from bot.config.load import find_config
from bot.config.settings import Settings

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@partial(configured, needs_prices=False)  # that is one of its checks
def doctor(settings: Settings, as_json: bool) -> None:
    """Check everything that the daemon needs. It works beside a running daemon."""
    from bot.checks.doctor import examine  # only this command needs the checks in memory

    file = find_config(click.get_current_context().params["config"])
    found = asyncio.run(examine(settings, file))
    statuses = [finding.status.value for _, finding in found]
    failed, warnings = statuses.count("failed"), statuses.count("warning")
    if as_json:
        checks = [{"check": name} | asdict(finding) for name, finding in found]
        click.echo(json.dumps({"ok": not failed, "checks": checks}, indent=2))
    else:
        for name, finding in found:
            status = click.style(f"{finding.status:7}", fg=_COLOURS[finding.status])
            click.echo(f"{status}  {name}: {finding.text}")
            if finding.remedy:
                click.echo(f"{'':7}  -> {finding.remedy}")
        click.echo(f"\n{failed} failure(s), {warnings} warning(s).")
    sys.exit(1 if failed else 0)
