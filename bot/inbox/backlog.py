"""Keeping a chat's long backlog on disk, and only its head in memory."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from runtime.chats.services import Services
from runtime.messages import Inbound
from runtime.store.base import retry_until_stored
from runtime.system.workers import KeyedWorkers

IN_MEMORY = 1000  # messages per chat
PAGE = 500


class _Left(NamedTuple):
    key: str
    asker: str  # its sender, if it awaits an answer


class DiskBacklog:
    """The keys of the inbox messages for which a chat's queue has no room, for the dispatcher."""

    def __init__(self, lanes: KeyedWorkers[Inbound], services: Services) -> None:
        self._lanes = lanes
        self._services = services
        self._left: dict[str, deque[_Left]] = {}

    def waiting(self, session_id: str) -> int:
        return self._lanes.waiting(session_id) + len(self._left.get(session_id, ()))

    def asked(self, session_id: str, sender: str) -> int:
        """How many of this person's messages wait for an answer in this chat."""
        queue = self._lanes.queue(session_id) if self._lanes.is_busy(session_id) else ()
        left = self._left.get(session_id, ())
        in_memory = sum(message.addressed and message.sender == sender for message in queue)
        return in_memory + sum(each.asker == sender for each in left)

    def fitting(self, messages: Sequence[Inbound]) -> list[Inbound]:
        """The messages to queue now. The others come from `next_page`, in order."""
        fitting, queued = [], dict[str, int]()
        for message in messages:
            chat = message.session_id
            queued[chat] = queued.get(chat, self._lanes.waiting(chat)) + 1
            if chat in self._left or queued[chat] > IN_MEMORY:
                left = _Left(message.key, message.sender if message.addressed else "")
                self._left.setdefault(chat, deque()).append(left)
            else:
                fitting.append(message)
        return fitting

    async def next_page(self, session_id: str) -> list[Inbound]:
        """What fits into the chat's queue again. Only that chat's worker may ask."""
        left = self._left.get(session_id)
        if not left or self._lanes.waiting(session_id) > IN_MEMORY - PAGE:
            return []
        keys, store = [each.key for each in islice(left, PAGE)], self._services.store
        page = await retry_until_stored(lambda: store.unfinished(keys=keys), self._services.clock)
        for _ in keys:  # only now, or a message that came meanwhile would overtake these
            left.popleft()
        if not left:
            del self._left[session_id]
        return page
