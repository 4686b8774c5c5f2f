"""`longthread pairing`."""

import click


@click.group()
def pairing() -> None:
    """List, approve and revoke pairings."""
