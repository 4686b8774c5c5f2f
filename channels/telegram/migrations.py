"""Groups that became supergroups.

Telegram gives such a chat a new id. Its sessions keep the first, so nothing stored has to change.
"""

import logging
import math

from runtime.address import Address
from runtime.store.base import Store

log = logging.getLogger(__name__)

_MARK = "telegram:first-id:"


class ChatMigrations:
    def __init__(self, store: Store | None = None) -> None:
        self.first_ids: dict[int, int] = {}  # by a supergroup's id, the one that its sessions have
        self._present_ids: dict[int, int] = {}
        self._store = store
        self._loaded = False

    def present_id(self, chat: int) -> int:
        return self._present_ids.get(chat, chat)

    async def load(self) -> None:
        if self._store and not self._loaded:
            for mark, old in (await self._store.marks(_MARK)).items():
                new = int(mark.removeprefix(_MARK))
                self.first_ids[new], self._present_ids[int(old)] = int(old), new
            self._loaded = True

    async def learn(self, old: int, new: int) -> None:
        if old in self._present_ids:
            return
        # If the news comes late, going back to the first id would drop the talk since.
        sessions = await self._store.older_than(math.inf) if self._store else []
        if any(Address.parse(session).whole_chat == f"telegram:{new}" for session in sessions):
            log.warning("Telegram: group %d is now %d, which has a history of its own", old, new)
        else:
            if self._store:
                await self._store.set_marks({f"{_MARK}{new}": str(old)})
            self.first_ids[new] = old
            log.info("Telegram: group %d is now %d; its sessions keep their ids", old, new)
        self._present_ids[old] = new
