"""`longthread init`."""

import click


@click.command()
def init() -> None:
    """Write a first configuration."""
