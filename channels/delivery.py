"""Draining the outbox: each chat's messages in order, each retried until it is taken."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from channels.base import Channel, Piece, SendLater, SendRefused
from channels.preview import Previews, rendered
from runtime.clock import Backoff, Clock
from runtime.lanes import Lanes
from runtime.messages import Outbound
from runtime.store.base import Queued, Store, insist

log = logging.getLogger(__name__)

LONGEST_BACK_OFF = 60.0


class Delivery:
    def __init__(
        self,
        channels: Sequence[Channel],
        store: Store,
        clock: Clock,
        previews: Previews | None = None,
    ) -> None:
        self.lanes: Lanes[tuple[Channel, Queued]] = Lanes(self._deliver)
        self._channels = channels
        self._store = store
        self._clock = clock
        self._previews = previews
        if previews:
            previews.outbox = self

    def sending(self, session_id: str) -> bool:
        return self.lanes.is_busy(session_id)

    async def settled(self, session_id: str) -> None:
        await self.lanes.settled(session_id)

    async def start(self) -> None:
        """Take up what an earlier run left. Call it before anything else writes to the outbox."""
        for queued in await self._store.unsent():
            self._submit(queued)
        self._store.watch_outbox(self._submit)

    async def close(self, grace: float) -> None:
        """Go on for `grace` seconds, then give the sends under way as long again to end.

        Telegram would get one that is cut off a second time.
        """
        await self.lanes.idle(grace)
        await self.lanes.close(grace)

    def _submit(self, queued: Queued) -> None:
        # A message for a channel that is not running waits in the store.
        session_id = queued.message.session_id
        for channel in self._channels:
            if channel.owns(session_id):
                self.lanes.submit(session_id, (channel, queued))

    async def _deliver(self, item: tuple[Channel, Queued]) -> None:
        channel, queued = item
        store, clock = self._store, self._clock
        message = queued.message
        sent = queued.pieces_sent
        try:
            pieces = await _pieces(channel, message)
            while sent < len(pieces):
                await self._send(channel, queued, pieces, sent)
                sent += 1
                if sent < len(pieces):
                    await insist(partial(store.mark_progress, queued.id, sent), clock)
                    if self.lanes.closed:
                        return
        except Exception as error:  # left pending, it would arrive out of order at the next start
            unexpected = not isinstance(error, SendRefused)
            log.error("%s: cannot be delivered: %s", message.session_id, error, exc_info=unexpected)
            await insist(partial(store.mark_refused, queued.id, str(error)), clock)
        else:
            await insist(partial(store.mark_sent, queued.id), clock)
        finally:
            if self._previews:
                self._previews.displaced(message.session_id)

    async def _send(
        self, channel: Channel, queued: Queued, pieces: Sequence[Piece], number: int
    ) -> None:
        message, piece = queued.message, pieces[number]
        extras: dict[str, Any] = {
            "spans": piece.spans,
            "buttons": number == len(pieces) - 1 and message.buttons,
            "reply_to": number == 0 and message.reply_to,
        }
        identity = f"{message.session_id} {queued.id} {queued.at} {number}"
        key = hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()
        backoff = Backoff(self._clock, LONGEST_BACK_OFF)
        while True:
            try:
                if message.file:
                    return await channel.send_file(
                        message.session_id, message.file, piece.text, key=key
                    )
                given = {name: value for name, value in extras.items() if value}
                return await channel.send(
                    message.session_id, piece.text, silent=message.silent, key=key, **given
                )
            except SendRefused:  # pointing at a message takes a permission of its own
                if not extras.pop("reply_to", None):
                    raise
            except SendLater as error:
                log.warning("%s: not sent yet: %s", message.session_id, error)
                await backoff.pause(error.retry_after or 0)


async def _pieces(channel: Channel, message: Outbound) -> list[Piece]:
    if message.file:
        return [Piece(message.text)]
    if message.markdown and hasattr(channel, "render"):  # a channel may do without
        return await rendered(channel, message.text)
    return [Piece(text) for text in channel.split(message.text)]
