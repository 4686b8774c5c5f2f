"""/allow, /ban, /unban and /claim."""

from collections.abc import Iterable, Sequence

from bot.texts.forms import glimpse
from bot.texts.language import gettext, lazy

NAME_ONE_PERSON = lazy(
    "Name one person by their id, as in telegram:1001, or send the command as a reply to their "
    "message. A name cannot stand in for the id, which /whoami shows them."
)
CLAIMED = lazy("You are now my admin. /allow lets others in, and /help lists the commands.")
WRONG_CODE = lazy("That is not the code. Send /claim with the code from my log.")
CLAIM_IN_PRIVATE = lazy("Send /claim to me in a direct chat, not in a group.")
NOTHING_TO_CLAIM = lazy("I already have an admin.")
ALREADY_ADMIN = lazy("You are an admin already.")
HOW_TO_CLAIM = lazy("If you run me yourself, send /claim with the code from my log.")
TOO_MANY_GUESSES = lazy("There have been too many wrong codes. Try again in a quarter of an hour.")


def no_such_platform(name: str) -> str:
    return gettext("I am not connected to a platform called {name}.").format(name=glimpse(name))


def which_platform(ids: Sequence[str]) -> str:
    return gettext("Add the platform to the id: {ids}").format(ids=", ".join(ids))


def is_a_group(chat: str) -> str:
    return gettext(
        "{chat} is a group or a channel. To let in everyone there, add it to allow_chats."
    ).format(chat=chat)


def is_configured_admin(person: str) -> str:
    return gettext(
        "{person} is an admin by the configuration, and cannot be banned. Take them out of admins "
        "first."
    ).format(person=person)


def is_last_admin(person: str) -> str:
    return gettext(
        "{person} is my only admin, and cannot be banned. Put another into admins first."
    ).format(person=person)


def allowed(person: str) -> str:
    return gettext("{person} may now talk to me.").format(person=person)


def banned(person: str) -> str:
    return gettext(
        "{person} is banned: I ignore them everywhere, and their jobs do not run. "
        "/unban {person} takes that back."
    ).format(person=person)


def banned_chat(chat: str) -> str:
    return gettext(
        "{chat} is a group or a channel. I now ignore what is posted in its name, but not its "
        "members. To shut them out, take it out of allow_chats."
    ).format(chat=chat)


def unbanned(person: str) -> str:
    return gettext(
        "{person} is no longer banned. To let them write to me directly, send /allow {person}"
    ).format(person=person)


def was_not_banned(person: str) -> str:
    return gettext("{person} is not banned.").format(person=person)


def ban_list(people: Iterable[str]) -> str:
    return "\n".join(f"/unban {person}" for person in people) or gettext("Nobody is banned.")


def still_admitted(person: str) -> str:
    return gettext(
        "The configuration still lets them in. To shut them out, send /ban {person}"
    ).format(person=person)
