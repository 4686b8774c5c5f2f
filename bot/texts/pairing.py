"""What an admin is told when a decision on a pairing takes an unusual course."""

from bot.texts.forms import glimpse
from bot.texts.language import gettext, lazy
from runtime.store.pairings import Pairing

TOLD_LATER = lazy("They will be told when the daemon starts.")


def already_approved(pairing: Pairing) -> str:
    return gettext(
        "That request was already approved, so nothing has changed: {name} ({person}) may talk to "
        "me. To shut them out, send /deny {person}"
    ).format(name=glimpse(pairing.name), person=pairing.person)


def revoked(pairing: Pairing) -> str:
    if not pairing.name:  # let in by /allow
        return gettext("{person} is no longer paired.").format(person=pairing.person)
    return gettext("{name} ({person}) is no longer paired.").format(
        name=glimpse(pairing.name), person=pairing.person
    )


def not_approved(reason: str) -> str:
    return gettext("The daemon, which has to tell them, did not confirm it. {reason}").format(
        reason=reason
    )
