"""Draining the outbox: each chat's messages in order, each until it is taken or set aside."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from channels.base import Channel, InLanguageOf, SendRefused
from channels.outbox.health import SendHealth
from channels.outbox.pacing import prioritised
from channels.outbox.previews import Previews
from channels.outbox.sending import Sender
from runtime.messages import Outbound, Priority
from runtime.store.base import Queued, Store, retry_until_stored
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Notices:
    """Who is told of a message that is set aside, and in which words."""

    for_reply: str  # to its own chat
    for_file: str
    admin_chats: Callable[[], Sequence[str]]
    set_aside: Callable[[str], str]  # to the admins, given the chat
    unreachable: Callable[[str], str]


class Delivery:
    """Sends the outbox's messages through their channels, with one worker for each chat."""

    def __init__(
        self,
        channels: Sequence[Channel],
        store: Store,
        clock: Clock,
        previews: Previews | None = None,
        *,
        notices: Notices | None = None,
        in_language_of: InLanguageOf = nullcontext,
    ) -> None:
        self._workers: KeyedWorkers[tuple[Channel, Queued]] = KeyedWorkers(self._deliver)
        self._channels = channels
        self._store = store
        self._clock = clock
        self._previews = previews
        self._notices = notices
        self._in_language_of = in_language_of
        self._unreachable: set[str] = set()  # chats already reported to the admins
        self._unsent: dict[str, Counter[Priority]] = {}  # by chat
        self._health = {channel.name: SendHealth(clock) for channel in channels}
        if previews:
            previews.outbox = self

    @property
    def workers(self) -> KeyedWorkers[tuple[Channel, Queued]]:
        return self._workers

    def problem_of(self, channel: str) -> str | None:
        """Why messages are not getting out, or None while they are."""
        return self._health[channel].problem

    def sending(self, session_id: str) -> bool:
        return self._workers.is_busy(session_id)

    async def settled(self, session_id: str) -> None:
        await self._workers.settled(session_id)

    async def start(self) -> None:
        """Queue the unsent messages of an earlier run. Call this before any write to the outbox."""
        await Outbox(self._store, self._clock).follow(self._submit)

    async def close(self, grace: float) -> None:
        """Keep sending for `grace` seconds, then give the sends under way as long again to end.

        A Telegram send that is cut off would be repeated at the next start, and arrive twice.
        """
        await self._workers.idle(grace)
        await self._workers.close(grace)

    def _submit(self, queued: Queued) -> None:
        # A message for a channel that is not running waits in the store.
        session_id = queued.message.session_id
        for channel in self._channels:
            if channel.owns(session_id):
                self._unsent.setdefault(session_id, Counter())[queued.message.priority] += 1
                self._workers.submit(session_id, (channel, queued))

    async def _deliver(self, item: tuple[Channel, Queued]) -> None:
        channel, queued = item
        chat = queued.message.session_id
        unsent = self._unsent[chat]
        try:
            # A chat's order holds, so a message is as urgent as any that waits behind it.
            with self._in_language_of(chat), prioritised(partial(min, unsent)):
                await self._send(channel, queued)
        finally:
            unsent -= Counter([queued.message.priority])
            if not unsent:
                del self._unsent[chat]

    async def _send(self, channel: Channel, queued: Queued) -> None:
        store, clock, message = self._store, self._clock, queued.message
        notice = ""
        if self._notices:
            notice = str(self._notices.for_file if message.file else self._notices.for_reply)
        sender = Sender(channel, queued, clock, notice, self._health[channel.name])
        try:
            posts = await sender.posts()
            for sent, post in enumerate(posts[queued.pieces_sent :], queued.pieces_sent + 1):
                await sender.send(post)
                if sent < len(posts):
                    await retry_until_stored(partial(store.mark_progress, queued.id, sent), clock)
                    if self._workers.closed and sender.failure is None:
                        return
        except Exception as error:
            # If left pending, the message would arrive out of order at the next start.
            if not isinstance(error, SendRefused):
                log.exception("%s: a send failed", message.session_id)
            await self._set_aside(queued, str(error), chat_told=False)
        else:
            self._unreachable.discard(message.session_id)
            if sender.failure is None:
                await retry_until_stored(partial(store.mark_sent, queued.id), clock)
            else:
                await self._set_aside(queued, sender.failure, chat_told=True)
        finally:
            if self._previews:
                self._previews.displaced(message.session_id)

    async def _set_aside(self, queued: Queued, reason: str, *, chat_told: bool) -> None:
        store, chat, notices = self._store, queued.message.session_id, self._notices
        log.error("%s: cannot be delivered: %s", chat, reason)
        of_job = await retry_until_stored(
            partial(store.mark_refused, queued.id, reason), self._clock
        )
        # The scheduler reports a job's failed delivery itself. A failed report is not reported,
        # since that could loop for ever.
        if not notices or of_job or queued.message.reports_failure or chat in self._unreachable:
            return
        if not chat_told:
            self._unreachable.add(chat)
        report, reports = notices.set_aside if chat_told else notices.unreachable, []
        for admin in (admin for admin in notices.admin_chats() if admin != chat):
            with self._in_language_of(admin):
                reports.append(Outbound(admin, report(chat), reports_failure=True))
        await retry_until_stored(partial(store.accept, [], reports), self._clock)
