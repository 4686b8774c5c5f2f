"""Pairing and approvals."""

from collections.abc import Sequence

from bot.texts.forms import glimpse
from bot.texts.language import gettext, lazy
from runtime.messages import Button
from runtime.store.pairings import Pairing

WELCOME = lazy(
    "An admin has let you in. Write to me as you would to anyone; /help lists the commands."
)
TOO_MANY_ASKING = lazy(
    "Too many people are waiting for a pairing code just now. Try again in an hour."
)
NO_SUCH_CODE = lazy(
    "Nothing is waiting under that code. It may have expired, or been answered already."
)
NOTHING_WAITING = lazy("Nothing is waiting for approval.")
CODE_USAGE = lazy("Send the command with its code, as in /approve K7M2QX.")
ASKED_AN_ADMIN = lazy("I need to run a command for this, and have asked an admin to allow it.")
ALLOWED = lazy("Allowed. I'm running it.")
REFUSED = lazy("Refused.")


def your_code(code: str) -> str:
    return gettext(
        "Or give them this pairing code, which lasts an hour: {code}\nThey send /approve {code}"
    ).format(code=code)


def not_an_admin(person: str) -> str:
    return gettext("Only the bot's admins can decide that. Your id is {person}.").format(
        person=person
    )


def paired(pairing: Pairing) -> str:
    return gettext("{name} ({person}) may now talk to me.").format(
        name=glimpse(pairing.name), person=pairing.person
    )


def waiting(requests: Sequence[Pairing]) -> str:
    lines = (f"{glimpse(r.name)} ({r.person}): /approve {r.code}" for r in requests)
    return "\n".join(lines) or str(NOTHING_WAITING)


def may_i_run(command: str, person: str, session_id: str, code: str, minutes: int) -> str:
    """Invisible characters are escaped, and no line of the command can pass for one of ours."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in command)
    lines = "\n".join(f"│ {line}" for line in shown.split("\n"))
    if person:
        question = gettext("May I run this for {person} in {chat}?")
    else:
        question = gettext("May I run this for a job in {chat}?")
    question = question.format(person=person, chat=session_id)
    warning = gettext("There is no sandbox, so it can do all that my own account can.")
    answer = gettext("Within {minutes} minutes, send /approve {code} or /deny {code}")
    return f"{question} {warning}\n\n{lines}\n\n{answer.format(minutes=minutes, code=code)}"


def choices(code: str) -> tuple[Button, ...]:
    return Button(gettext("Run it"), f"/approve {code}"), Button(gettext("Refuse"), f"/deny {code}")
