"""/voice, and what a chat is told about spoken replies."""

from bot.texts.forms import numeral
from bot.texts.language import gettext


def not_set_up() -> str:
    return gettext(
        "I'm not set up to speak. An admin can add [media.speech] to my configuration, "
        "and restart me."
    )


def turned_on(most_chars: int) -> str:
    return gettext(
        "Voice is on: each reply will also come as audio. Of a long one, I read the first "
        "{limit} characters. /voice off stops it."
    ).format(limit=numeral(most_chars))


def turned_off() -> str:
    return gettext("Voice is off: replies come as text only. /voice on adds audio.")


def usage() -> str:
    return gettext("Send /voice on or /voice off.")


def only_the_start() -> str:
    return gettext("This is only the first part. The rest is in the text.")


def failed() -> str:
    return gettext(
        "I couldn't send that as audio; the reason is in my log. Replies come as text only "
        "until speech works again."
    )
