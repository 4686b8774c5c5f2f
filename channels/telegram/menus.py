"""The command menu in other languages than the default one."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from telegram import Bot, BotCommandScopeChat
from telegram.error import TelegramError

from channels.base import MenuItem
from channels.outbox.splitting import first_piece
from runtime.store.base import Store, StoreError
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

_LONGEST_DESCRIPTION = 256


@dataclass(frozen=True, slots=True)
class Audience:
    """Who sees a menu: one chat, or else everyone whose app is in one language."""

    chat: int | None = None
    language_code: str | None = None


def commands(menu: Sequence[MenuItem], language: str = "") -> list[tuple[str, str]]:
    return [
        (item.name, first_piece(item.described_in(language), _LONGEST_DESCRIPTION)) for item in menu
    ]


class LocalMenus:
    """Sets a menu when its audience first writes, so that an unused language costs nothing.

    Telegram keeps a menu, so each is sent again only when it has changed.
    """

    def __init__(self, bot: Bot, menu: Sequence[MenuItem], store: Store) -> None:
        self._bot = bot
        self._menu = menu
        self._store = store
        self._asked: dict[Audience, str] = {}  # in this run
        self._digests: dict[str, str] | None = None  # of the menus that Telegram has, by mark
        self._background: KeyedWorkers[Audience] = KeyedWorkers(self._update_or_log)

    def show(self, audience: Audience, language: str) -> None:
        """With no `language`, the audience has no menu of its own."""
        if self._menu and self._asked.get(audience) != language:
            self._asked[audience] = language
            self._background.submit("menus", audience)

    async def close(self) -> None:
        await self._background.close()

    async def _update_or_log(self, audience: Audience) -> None:
        try:
            await self._update(audience, self._asked[audience])
        except (TelegramError, StoreError) as error:
            log.info("Telegram: could not set the command menu for %s: %s", audience, error)

    async def _update(self, audience: Audience, language: str) -> None:
        prefix = f"telegram:{self._bot.token.partition(':')[0]}:menu:"
        if self._digests is None:
            self._digests = await self._store.marks(prefix)
        mark = f"{prefix}{audience.chat or audience.language_code}"
        wanted = commands(self._menu, language) if language else []
        if audience.language_code and wanted == commands(self._menu):
            wanted = []  # the default menu serves
        digest = hashlib.blake2b(json.dumps(wanted).encode(), digest_size=8).hexdigest()
        digest = digest if wanted else ""
        if self._digests.get(mark, "") == digest:
            return
        scope = BotCommandScopeChat(audience.chat) if audience.chat else None
        if wanted:
            await self._bot.set_my_commands(wanted, scope, audience.language_code)
        else:
            await self._bot.delete_my_commands(scope, audience.language_code)
        self._digests[mark] = digest
        await self._store.set_marks({mark: digest})
