"""Groups that became supergroups.

Telegram gives such a chat a new id. Its sessions keep the old id, so nothing stored changes.
"""

import logging
import math

from runtime.address import Address
from runtime.store.base import Store

log = logging.getLogger(__name__)

_MARK = "telegram:first-id:"


class ChatMigrations:
    """The old and new id of each migrated group, stored. Both receiving and sending use it."""

    def __init__(self, store: Store | None = None) -> None:
        self.first_ids: dict[int, int] = {}  # supergroup id -> the id that its sessions have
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
        # If the new id already has sessions, going back to the old id would hide their history.
        sessions = await self._store.older_than(math.inf) if self._store else []
        if any(Address.parse(session).whole_chat == f"telegram:{new}" for session in sessions):
            log.warning("Telegram: group %d is now %d, which has a history of its own", old, new)
        else:
            if self._store:
                await self._store.set_marks({f"{_MARK}{new}": str(old)})
            self.first_ids[new] = old
            log.info("Telegram: group %d is now %d; its sessions keep their ids", old, new)
        self._present_ids[old] = new
