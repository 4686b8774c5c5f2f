"""Buttons and slash commands. Both become messages, which the outbox answers like any other."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from discord.http import Route

from channels.base import Incoming
from channels.discord.client import EPHEMERAL, NO_EMBEDS, NO_PINGS, OUTAGES, Client, describe
from channels.discord.incoming import read_message
from channels.markdown import literal_for_discord
from channels.outbox.splitting import first_piece
from runtime.messages import Button

log = logging.getLogger(__name__)

# Discord's numbers for the types of interaction, receipt, channel and component.
_COMMAND, _PRESS = 2, 3
_REPLY, _LEAVE_AS_IT_IS, _UPDATE = 4, 6, 7
_THREADS = (10, 11, 12)
_ROW, _BUTTON = 1, 2

_GREY = 2  # a button's style
_PER_ROW, _MOST_BUTTONS, _LONGEST_LABEL = 5, 25, 80


def components(buttons: Sequence[Button]) -> list[dict[str, Any]]:
    """Rows of buttons. A button's id holds its command, so no state has to be kept.

    The number before the command makes the id unique, which Discord requires.
    """
    made = [
        {
            "type": _BUTTON,
            "style": _GREY,
            "label": first_piece(button.label.strip() or button.command, _LONGEST_LABEL),
            "custom_id": f"{number} {button.command}",
        }
        for number, button in enumerate(buttons[:_MOST_BUTTONS])
    ]
    rows = range(0, len(made), _PER_ROW)
    return [{"type": _ROW, "components": made[start : start + _PER_ROW]} for start in rows]


def read_interaction(client: Client, raw: Any) -> Incoming | None:
    """The interaction as a message, as if its sender had typed the command to the bot."""
    if raw["type"] not in (_COMMAND, _PRESS):
        return None
    typed = {key: raw[key] for key in ("id", "channel_id", "guild_id", "member") if key in raw} | {
        "type": 0,
        "author": raw.get("member", raw)["user"],
        "content": _command(raw),
        "mentions": list(raw["data"].get("resolved", {}).get("users", {}).values()),
        "mention_roles": [],
    }
    incoming = read_message(client.parse_message(typed), client.own_id)
    if incoming is None:
        return None
    places, channel = incoming.places, raw.get("channel", {})
    if channel.get("type") in _THREADS:  # an archived thread is not in the library's cache
        places = (channel["id"], channel["parent_id"], raw["guild_id"])
    message = replace(incoming.message, addressed=True, pressed=raw["type"] == _PRESS)
    return replace(incoming, message=message, places=places, language=str(raw.get("locale") or ""))


def _command(raw: Any) -> str:
    data = raw["data"]
    if raw["type"] == _PRESS:
        return str(data["custom_id"]).partition(" ")[2]
    words = [str(option["value"]) for option in data.get("options", ())]
    return " ".join([f"/{data['name']}", *words])


async def acknowledge(client: Client, raw: Any, *, warning: str = "") -> None:
    """Send a final receipt, so that Discord never shows "thinking". A `warning` replaces it."""
    path = "/interactions/{id}/{token}/callback"
    route = Route("POST", path, id=raw["id"], token=raw["token"])
    try:
        await client.unqueued(route, _privately(warning) if warning else _receipt(raw))
    except OUTAGES as error:
        reason = describe(error).partition("/interactions/")[0]  # the rest is a secret token
        log.warning("Discord: interaction %s was not acknowledged (%s)", raw["id"], reason)


def _privately(text: str) -> dict[str, Any]:
    data = {"content": literal_for_discord(text)[0], "flags": EPHEMERAL | NO_EMBEDS}
    return {"type": _REPLY, "data": data | NO_PINGS}


def _receipt(raw: Any) -> dict[str, Any]:
    if raw["type"] == _COMMAND:
        # In private, since access is not checked yet and a stranger must not speak through the bot.
        return _privately(_command(raw))
    if "guild_id" in raw:  # this member may lack the rights, so keep the buttons for others
        return {"type": _LEAVE_AS_IT_IS}
    return {"type": _UPDATE, "data": {"components": []} | NO_PINGS}
