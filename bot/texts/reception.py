"""Why a message was not taken."""

from bot.texts.forms import (
    numeral,
)
from bot.texts.language import gettext, lazy
from runtime.address import PersonId

SLOW_DOWN = lazy(
    "That is more than I answer in a minute. I am keeping what you send meanwhile as background; "
    "write again in a moment and I'll reply."
)
# What the channels call the things that they cannot open.
_KINDS = {
    kind: kind
    for kind in (
        # Translators: the {kind} of "I can't open this {kind}." Put "this" here, to agree with it.
        lazy("animation"),
        lazy("checklist"),
        lazy("dice"),
        lazy("forwarded message"),
        lazy("game"),
        lazy("giveaway"),
        lazy("invoice"),
        lazy("kind of message"),
        lazy("live photo"),
        lazy("paid media"),
        lazy("poll"),
        lazy("story"),
        lazy("video"),
    )
}


def stranger(person: str, group: str | None) -> str:
    who = PersonId.parse(person)
    if group:
        remedy = gettext(
            "Whoever runs me can add {user} to allow_from under [channels.{platform}], "
            "or {group} to allow_chats for everyone here."
        )
    else:
        remedy = gettext(
            "Whoever runs me can add {user} to allow_from under [channels.{platform}]."
        )
    refusal = gettext("I'm not allowed to talk to you yet. Your id is {person}.")
    return f"{refusal} {remedy}".format(
        person=person, user=who.user, platform=who.platform, group=group
    )


def unreadable(attachment: str) -> str:
    return gettext(
        "I can't open this {kind}. I can read text, photos, PDFs and voice messages."
    ).format(kind=_KINDS.get(attachment, attachment))


def too_long(chars: int) -> str:
    return gettext(
        "That is over {count} characters, so I did not take it. Send it in smaller parts."
    ).format(count=numeral(chars))


def too_many_waiting(messages: int) -> str:
    return gettext(
        "{count} messages are waiting here, so I am taking no more. Send it again later."
    ).format(count=numeral(messages))
