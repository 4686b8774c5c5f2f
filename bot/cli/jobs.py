"""`longthread jobs`."""

import click


@click.group()
def jobs() -> None:
    """List the jobs, or run one now."""
