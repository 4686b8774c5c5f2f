"""`longthread doctor`."""

import click


@click.command()
def doctor() -> None:
    """Check everything that the daemon needs."""
