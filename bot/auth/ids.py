"""Reading a person's id as an admin types or pastes it."""

import re
from collections.abc import Collection
from unicodedata import normalize

from bot.texts import bans as texts

_NUMBERED = ("telegram", "discord")  # the ids of a plug-in's platform may be any one word
_MENTION = re.compile(r"<@!?([0-9]+)>")
_NUMBER = re.compile(r"-?[0-9]{1,20}")
_SHORTEST_SNOWFLAKE = 17  # digits; no Telegram id has that many


class AccessRefused(Exception):
    """A change to someone's access is refused. The text is shown to whoever asked for it."""


def person_named(words: str, platforms: Collection[str], here: str = "") -> str:
    """The id as messages carry it. Raises `AccessRefused`.

    `platforms` are the configured ones, and a bare id belongs to `here` if that is among them.
    """
    text = normalize("NFKC", words).strip().strip("\"'`“”‘’.,")
    platform, colon, user = map(str.strip, _MENTION.sub(r"discord:\1", text).partition(":"))
    if not colon:
        platform, user = "", platform
    if not re.fullmatch(r"\S{1,200}", user) or not user.isprintable():
        raise AccessRefused(texts.NAME_ONE_PERSON)
    platform = platform.lower() or _platform_of(user, platforms, here)
    if platform not in platforms:
        raise AccessRefused(texts.no_such_platform(platform))
    if platform in _NUMBERED:
        if not _NUMBER.fullmatch(user := user.removeprefix("@")):
            raise AccessRefused(texts.NAME_ONE_PERSON)
        user = str(int(user))
    return f"{platform}:{user}"


def _platform_of(user: str, platforms: Collection[str], here: str) -> str:
    if user.isdecimal() and len(user) >= _SHORTEST_SNOWFLAKE and here in ("", *_NUMBERED):
        return "discord"
    if here in platforms:
        return here
    if len(platforms) == 1:
        return next(iter(platforms))
    if not (platforms and _NUMBER.fullmatch(user)):
        raise AccessRefused(texts.NAME_ONE_PERSON)
    raise AccessRefused(texts.which_platform([f"{name}:{user}" for name in platforms]))
