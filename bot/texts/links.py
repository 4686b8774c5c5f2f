"""/link and /unlink."""

from collections.abc import Sequence

from bot.texts.forms import listed
from bot.texts.language import gettext, lazy
from runtime.address import Address
from runtime.chats.links import CODE_LIFETIME, MOST_CHATS, DirectChat, LinkRefusal

DIRECT_ONLY = lazy("Only direct chats can be linked. Send me that in private.")
CODE_IN_GROUP = lazy(
    "Only direct chats can be linked. A code that was posted in a group no longer works, so send "
    "me /link in private for a new one."
)
NOT_IN_CONSOLE = lazy("A console chat cannot be linked.")
NOT_LINKED = lazy("This chat is not linked to another. /link does that.")
CODE_WITHDRAWN = lazy("This chat is not linked to another, and its code no longer works.")
COPIES_STAY = lazy(
    "This also ends the link to your other chats. What I have already quoted there from this one "
    "stays until you send /forget there too."
)
_REFUSALS = {
    LinkRefusal.WRONG_CODE: lazy(
        "That code is wrong, used or too old. Send /link in your other chat for a new one."
    ),
    LinkRefusal.TOO_MANY_MISSES: lazy("That was too many wrong codes. Try again in an hour."),
    LinkRefusal.SAME_CHAT: lazy("That is this chat's own code. Send it from your other account."),
    LinkRefusal.ALREADY_LINKED: lazy("These chats are already linked."),
    LinkRefusal.TOO_MANY_CHATS: lazy("At most {most} chats can be linked. /unlink one first."),
}


def code(code: str, others: Sequence[DirectChat]) -> str:
    offer = gettext(
        "Send me this from your other account, in a direct chat, within {minutes} minutes:\n\n"
        "{command}\n\n"
        "It works once. Show it to nobody: whoever sends it can read this chat's notes and history."
    ).format(minutes=round(CODE_LIFETIME / 60), command=f"/link {code}")
    if not others:
        return offer
    already = gettext("This chat is already linked to {chats}.").format(chats=_named(others))
    return f"{offer}\n\n{already}"


def refused(refusal: LinkRefusal) -> str:
    return _REFUSALS[refusal].format(most=MOST_CHATS)


def linked(others: Sequence[DirectChat]) -> str:
    return gettext(
        "This chat is now linked to {chats}. They share my notes and their searchable history, "
        "and no group gets any of it. If that is not you, send /unlink at once."
    ).format(chats=_named(others))


def unlinked(others: Sequence[DirectChat]) -> str:
    return gettext(
        "This chat is no longer linked to {chats}. Each keeps its own notes and history."
    ).format(chats=_named(others))


def erased(chat: DirectChat) -> str:
    return gettext(
        "The chat with {chat} was erased with its notes, so this one is no longer linked to it. "
        "What I have quoted from it here stays until you send /forget here too."
    ).format(chat=_named([chat]))


def platform(session_id: str) -> str:
    return Address.parse(session_id).platform.title()


def _named(chats: Sequence[DirectChat]) -> str:
    """With the id, since anyone can take a name."""
    return listed(
        gettext("{name} on {platform} ({id})").format(
            name=chat.name, platform=platform(chat.session_id), id=chat.person
        )
        for chat in chats
    )
