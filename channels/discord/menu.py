"""Puts the commands in Discord's slash menu."""

import asyncio
import hashlib
import json
import logging
from collections.abc import Sequence
from typing import Any

from discord import Locale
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
    commands = await asyncio.to_thread(_commands, menu)  # the translations are read from disk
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


def _commands(menu: Sequence[MenuItem]) -> list[dict[str, Any]]:
    return [_command(item) for item in menu]


def _command(item: MenuItem) -> dict[str, Any]:
    described = _described(item)
    words = {"type": _TEXT, "name": "text", "required": False} | described
    options = [words] if item.takes_words else []
    return {"name": item.name, "options": options} | described | _SERVERS_AND_OWN_DIRECT_CHATS


def _described(item: MenuItem) -> dict[str, Any]:
    """Discord shows each person the description for their app's locale, else the default."""

    def fitted(text: str) -> str:
        return first_piece(text, _LONGEST_DESCRIPTION) or item.name

    texts = {locale.value: item.described_in(locale.value) for locale in Locale}
    others = {tag: fitted(text) for tag, text in texts.items() if text != item.description}
    return {"description": fitted(item.description), "description_localizations": others}
