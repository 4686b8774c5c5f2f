"""Choosing a provider for `init`, and one of its models by number or by a part of the name."""

from collections.abc import Sequence
from typing import Any

import click

from bot.cli.base import KINDS
from channels.console import printable
from runtime.providers.presets import PRESETS, preset_named

MOST_SHOWN = 20  # a router has hundreds


class _ProviderChoice(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(preset_named(value) or value, param, ctx)


PROVIDERS = _ProviderChoice([*KINDS.choices, *PRESETS], case_sensitive=False)


def choose_model(models: Sequence[str], default: str) -> str:
    """A name that matches none is taken as it is, since a list may lack aliases."""
    shown = _show(models)
    while True:
        answer = str(click.prompt("Model", default, show_default=bool(default))).strip()
        if not answer or answer in (*models, default):
            return answer
        if answer in shown:
            return shown[answer]
        matches = [name for name in models if answer.lower() in name.lower()]
        if not matches:
            return answer
        shown, default = _show(matches), matches[0] if len(matches) == 1 else ""
        models = [*models, answer]  # typed a second time, it is meant as it is


def _show(models: Sequence[str]) -> dict[str, str]:
    shown = {str(number): name for number, name in enumerate(models[:MOST_SHOWN], 1)}
    for number, name in shown.items():
        click.echo(printable(f"  {number:>2}  {' '.join(name.split())}"))
    if more := len(models) - len(shown):
        click.echo(f"  and {more} more. Type a part of a name to find it.")
    return shown
