"""What an admin is told when a decision on a pairing takes an unusual course."""

from bot.texts.forms import glimpse
from runtime.store.pairings import Pairing

TOLD_LATER = "They will be told when the daemon starts."


def already_approved(pairing: Pairing) -> str:
    return (
        f"That request was already approved, so nothing has changed: {glimpse(pairing.name)} "
        f"({pairing.person}) may talk to me. To shut them out, send /deny {pairing.person}"
    )


def revoked(pairing: Pairing) -> str:
    return f"{glimpse(pairing.name)} ({pairing.person}) is no longer paired."


def not_approved(reason: str) -> str:
    return f"The daemon, which has to tell them, did not confirm it. {reason}"
