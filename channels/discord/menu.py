"""Puts the commands in Discord's slash menu."""

import hashlib
import json
import logging
from collections.abc import Sequence
from typing import Any

from discord.http import Route

from channels.base import MenuItem
from channels.discord.client import OUTAGES, Client, describe
from channels.outbox.splitting import first_piece
from runtime.store.base import Store, StoreError

log = logging.getLogger(__name__)

_TEXT = 3  # Discord's number for this type of option
_LONGEST_DESCRIPTION = 100
# Only where the bot itself is present, since the answer is an ordinary message.
_SERVERS_AND_OWN_DIRECT_CHATS = {"contexts": [0, 1], "integration_types": [0]}


async def register(menu: Sequence[MenuItem], client: Client, store: Store) -> None:
    """Send the command list only if it has changed: Discord keeps it, and limits updates."""
    commands = [_command(item) for item in menu]
    digest = hashlib.blake2b(json.dumps(commands).encode(), digest_size=8).hexdigest()
    mark = f"discord:{client.own_id}:menu"
    try:
        if (await store.marks(mark)).get(mark) != digest:
            route = Route("PUT", "/applications/{id}/commands", id=client.application_id)
            if not isinstance(await client.unqueued(route, commands), list):
                raise TypeError("the answer is not a list of commands")
            await store.set_marks({mark: digest})
    except (StoreError, *OUTAGES) as error:
        log.warning(
            "Discord: the slash menu was not updated (%s). Typed commands work, and the next "
            "connection tries again",
            describe(error),
        )


def _command(item: MenuItem) -> dict[str, Any]:
    description = first_piece(item.description, _LONGEST_DESCRIPTION) or item.name
    words = {"type": _TEXT, "name": "text", "description": description, "required": False}
    options = [words] if item.takes_words else []
    named = {"name": item.name, "description": description, "options": options}
    return named | _SERVERS_AND_OWN_DIRECT_CHATS
