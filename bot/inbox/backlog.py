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


class _OnDisk(NamedTuple):
    """What stays in memory of a message that waits on disk."""

    key: str
    asker: str  # the sender, or "" if the message awaits no answer


class DiskBacklog:
    """Remembers for `Inbox` the keys of the stored messages that a chat's queue has no room for."""

    def __init__(self, workers: KeyedWorkers[Inbound], services: Services) -> None:
        self._workers = workers
        self._services = services
        self._on_disk: dict[str, deque[_OnDisk]] = {}

    def waiting(self, session_id: str) -> int:
        return self._workers.waiting(session_id) + len(self._on_disk.get(session_id, ()))

    def asked(self, session_id: str, sender: str) -> int:
        """How many of this person's messages wait for an answer in this chat."""
        queue = self._workers.queue(session_id) if self._workers.is_busy(session_id) else ()
        on_disk = self._on_disk.get(session_id, ())
        in_memory = sum(message.addressed and message.sender == sender for message in queue)
        return in_memory + sum(each.asker == sender for each in on_disk)

    def take_fitting(self, messages: Sequence[Inbound]) -> list[Inbound]:
        """The messages to queue now. The others come from `next_page`, in order."""
        fitting, queued = [], dict[str, int]()
        for message in messages:
            chat = message.session_id
            queued[chat] = queued.get(chat, self._workers.waiting(chat)) + 1
            if chat in self._on_disk or queued[chat] > IN_MEMORY:
                on_disk = _OnDisk(message.key, message.sender if message.addressed else "")
                self._on_disk.setdefault(chat, deque()).append(on_disk)
            else:
                fitting.append(message)
        return fitting

    async def next_page(self, session_id: str) -> list[Inbound]:
        """The next messages from disk, if the queue has room. For the chat's worker only."""
        on_disk = self._on_disk.get(session_id)
        if not on_disk or self._workers.waiting(session_id) > IN_MEMORY - PAGE:
            return []
        keys, store = [each.key for each in islice(on_disk, PAGE)], self._services.store
        page = await retry_until_stored(lambda: store.unfinished(keys=keys), self._services.clock)
        for _ in keys:  # only after the read, or a message that came meanwhile would overtake these
            on_disk.popleft()
        if not on_disk:
            del self._on_disk[session_id]
        return page
