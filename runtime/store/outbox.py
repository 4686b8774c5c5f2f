"""Posting a message to a chat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from runtime.messages import Inbound, Outbound
from runtime.store.base import Change, Queued, Store, retry_until_stored
from runtime.system.clock import Clock


@dataclass(frozen=True, slots=True)
class Outbox:
    """Stores messages for delivery, retrying while the disk is full, and wakes `Delivery`.

    A message that must be stored together with other state, such as a turn's reply or a job's
    result, is part of that commit and reaches the same watchers.
    """

    _store: Store
    _clock: Clock

    async def post(self, *messages: Outbound) -> None:
        await retry_until_stored(partial(self._store.accept, [], messages), self._clock)

    async def reply(self, to: Inbound, message: str | Outbound | None) -> None:
        """Finish an inbox message in the same commit. With None, no reply is sent."""
        post = Outbound(to.session_id, message) if isinstance(message, str) else message
        await self._commit(Change(to.session_id, outbound=[post] if post else [], done=to))

    async def set_aside(self, message: Inbound, notice: str) -> None:
        """Give up on an inbox message, which keeps its text, and tell its chat."""
        chat = message.session_id
        await self._commit(Change(chat, outbound=[Outbound(chat, notice)], set_aside=message))

    async def post_once(self, mark: str, value: str, messages: Sequence[Outbound]) -> None:
        """Post, and set the mark, unless the mark has that value already."""
        await retry_until_stored(partial(self._store.post_once, mark, value, messages), self._clock)

    async def follow(self, deliver: Callable[[Queued], None]) -> None:
        """Hand over what an earlier run left unsent, and from then on each new message."""
        for queued in await self._store.unsent():
            deliver(queued)
        self._store.watch_outbox(deliver)

    async def _commit(self, change: Change) -> None:
        await retry_until_stored(partial(self._store.commit, change), self._clock)
