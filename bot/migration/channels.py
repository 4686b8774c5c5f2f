"""From the other bot's access rules to a `[channels.<name>]` table that admits nobody new."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bot.migration.old_bot import OldBot
from bot.migration.source import NotCarried
from channels.settings import EVERYONE
from runtime.system.masking import mask_lookalikes

PLATFORMS = ("telegram", "discord")
OTHER_PLATFORM = "Longthread serves Telegram and Discord"

_PERSON = re.compile(r"(?i)(?:(?:telegram|tg|discord|user):)*(?:<@!?)?(\d{1,20})>?(?:\|\w*)?")


@dataclass(slots=True)
class Access:
    """Who the other bot answered, as ids or `EVERYONE`."""

    direct: set[str] = field(default_factory=set)
    # By group, server or channel; under `EVERYONE`, in all the others.
    groups: dict[str, set[str]] = field(default_factory=dict)
    pairing: bool = True
    needs_mention: dict[str, bool] = field(default_factory=dict)  # by the same keys


def people(old: OldBot, where: str, listed: Iterable[str]) -> set[str]:
    """The ids in an allow-list. A name is reported: whoever takes it next would get in."""
    ids = set()
    for entry in map(str.strip, listed):
        if entry == EVERYONE:
            ids.add(EVERYONE)
        elif found := _PERSON.fullmatch(entry):
            ids.add(str(int(found[1])))
        elif entry:
            why = "Longthread admits people by their numeric id; use /allow or a pairing code"
            old.leave(f"{mask_lookalikes(entry)} in {where}", why)
    return ids


def add_channel(old: OldBot, platform: str, keys: dict[str, Any], access: Access) -> None:
    """Call it once the chats are read. Raises `NotCarried`."""
    if not keys["token"]:
        raise NotCarried(f"it has no token; set {platform.upper()}_BOT_TOKEN and run this again")
    old.secrets.add(keys["token"])
    table = keys | {"allow_from": sorted(access.direct)}
    detail = f"direct chats: {_listed(access.direct)}; groups: "
    if access.groups == {EVERYONE: access.direct}:
        detail += "the same people"
    else:
        groups = table["group_allow_from"] = {g: sorted(ids) for g, ids in access.groups.items()}
        named = (f"{'any' if g == EVERYONE else g} ({_listed(ids)})" for g, ids in groups.items())
        detail += ", ".join(named) or "none"
    if not access.pairing:
        table["pairing"] = False
    old.put(("channels", platform), table, detail)
    _add_mentions(old, platform, access.needs_mention)


def _listed(ids: Iterable[str]) -> str:
    return "everyone" if EVERYONE in ids else ", ".join(sorted(ids)) or "nobody"


def _add_mentions(old: OldBot, platform: str, given: dict[str, bool]) -> None:
    chats = {f"{platform}:{chat}": needs for chat, needs in given.items() if chat != EVERYONE}
    if not given.get(EVERYONE, True):
        known = (":".join(chat.split(":")[:2]) for chat, _ in old.chats)
        groups = "telegram:-" if platform == "telegram" else "discord:"
        chats = {chat: False for chat in known if chat.startswith(groups)} | chats
        old.leave(
            f"answering without a mention in every {platform.title()} group",
            "Longthread sets require_mention by chat, so only the known groups have it",
        )
    for chat, needs in chats.items() if not all(chats.values()) else ():
        location = "chats", chat, "require_mention"
        old.put(location, needs, str(needs).lower(), ("channels", platform))
