"""`longthread usage`."""

import asyncio
import json
from dataclasses import asdict
from datetime import date, datetime, timedelta

import click

from bot.app.data import has_database, opened_store
from bot.cli.base import configured
from bot.config.settings import Settings
from runtime.store.ledger import SMALLEST_COST, UsageLine

_HEADINGS = ("calls", "input", "output", "cached", "misses", "missed", "cost")


@click.command()
@click.option("--days", type=click.IntRange(1, 36500), default=30, help="How many, up to today.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@configured
def usage(settings: Settings, days: int, as_json: bool) -> None:
    """Show tokens and cost by chat, person, job, compaction and provider, with cache misses."""
    last = datetime.now(settings.timezone).date()
    first = last - timedelta(days=days - 1)
    report = asyncio.run(_report(settings, first, last))
    if as_json:
        splits = {title: [asdict(line) for line in lines] for title, lines in report.items()}
        click.echo(json.dumps({"from": str(first), "to": str(last), **splits}, indent=2))
    elif not any(report.values()):
        click.echo(f"No model calls from {first} to {last}.")
    else:
        click.echo(f"{first} to {last}")
        width = max(len(name) for name in [*report, *(x.name for v in report.values() for x in v)])
        for title, lines in report.items():
            rows = [(title.upper(), *_HEADINGS), *map(_cells, lines)] if lines else []
            table = (f"{name:<{width}}" + "".join(f" {c:>12}" for c in row) for name, *row in rows)
            click.echo("".join(f"\n{row}" for row in table), nl=bool(rows))
        if unpriced := [line.name for line in report["providers"] if line.unpriced_calls]:
            click.echo(
                f"\nSome calls to {', '.join(unpriced)} had no known price. "
                "A provider's `prices` gives one to its later calls."
            )


def _cells(line: UsageLine) -> tuple[str, ...]:
    tokens = line.input_tokens, line.output_tokens, line.cache_read_tokens
    counts = line.calls, *tokens, line.cache_misses, line.cache_miss_tokens
    return line.name, *(f"{count:,}" for count in counts), _cost(line)


def _cost(line: UsageLine) -> str:
    if line.cost:
        known = f"{max(line.cost, SMALLEST_COST):.4f}"
        return f"{known} + unknown" if line.unpriced_calls else known
    if line.unpriced_calls:
        return "unknown"
    return "free" if line.input_tokens else "0"


async def _report(settings: Settings, first: date, last: date) -> dict[str, list[UsageLine]]:
    if not has_database(settings):
        return {}
    async with opened_store(settings, checked=False, read_only=True) as store:
        return await store.ledger.report(first, last)
