"""Pairing and approvals."""

from collections.abc import Sequence

from bot.texts.forms import glimpse
from runtime.messages import Button
from runtime.store.pairings import Pairing

WELCOME = "An admin has let you in. Write to me as you would to anyone; /help lists the commands."
TOO_MANY_ASKING = "Too many people are waiting for a pairing code just now. Try again in an hour."
NO_SUCH_CODE = "Nothing is waiting under that code. It may have expired, or been answered already."
NOTHING_WAITING = "Nothing is waiting for approval."
CODE_USAGE = "Send the command with its code, as in /approve K7M2QX."
ASKED_AN_ADMIN = "I need to run a command for this, and have asked an admin to allow it."
ALLOWED = "Allowed. I'm running it."
REFUSED = "Refused."


def your_code(code: str) -> str:
    return f"Or give them this pairing code, which lasts an hour: {code}\nThey send /approve {code}"


def not_an_admin(person: str) -> str:
    return f"Only the bot's admins can decide that. Your id is {person}."


def paired(pairing: Pairing) -> str:
    return f"{glimpse(pairing.name)} ({pairing.person}) may now talk to me."


def waiting(requests: Sequence[Pairing]) -> str:
    lines = (f"{glimpse(r.name)} ({r.person}): /approve {r.code}" for r in requests)
    return "\n".join(lines) or NOTHING_WAITING


def may_i_run(command: str, person: str, session_id: str, code: str, minutes: int) -> str:
    """Invisible characters are escaped, and no line of the command can pass for one of ours."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in command)
    lines = "\n".join(f"│ {line}" for line in shown.split("\n"))
    return (
        f"May I run this for {person or 'a job'} in {session_id}? There is no sandbox, so it can "
        f"do all that my own account can.\n\n{lines}\n\n"
        f"Within {minutes} minutes, send /approve {code} or /deny {code}"
    )


def choices(code: str) -> tuple[Button, ...]:
    return Button("Run it", f"/approve {code}"), Button("Refuse", f"/deny {code}")
