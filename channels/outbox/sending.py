"""Sending one stored reply, and distinguishing a piece that is rejected from an outage."""

import asyncio
import hashlib
import logging
import math
from dataclasses import dataclass, replace
from typing import Any

from channels.base import (
    Channel,
    ChatUnreachable,
    Mentioning,
    Piece,
    SendFailed,
    SendLater,
    SendRefused,
    Span,
)
from channels.outbox.health import SendHealth
from channels.outbox.previews import rendered
from channels.outbox.splitting import with_link_targets
from runtime.messages import Button, File
from runtime.store.base import Queued
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)

LONGEST_BACK_OFF = 60.0
PATIENCE = 60.0  # seconds for which a piece may fail before the piece itself is suspected


@dataclass(frozen=True, slots=True)
class Post:
    """What one call to `Channel.send` or `Channel.send_file` carries."""

    text: str
    key: str
    silent: bool = False
    spans: tuple[Span, ...] = ()
    buttons: tuple[Button, ...] = ()
    reply_to: str = ""
    file: File | None = None


class Sender:
    """Sends the pieces of one outbox message for `Delivery`, and gives up on those that are stuck.

    A piece that the platform refuses, or keeps failing on while it answers other sends, is tried
    as plain text. If that fails too, the chat gets `notice` in its place. No piece is given up
    before the platform has taken or refused that notice, so an outage loses nothing.
    """

    def __init__(
        self,
        channel: Channel,
        queued: Queued,
        clock: Clock,
        notice: str = "",
        health: SendHealth | None = None,
    ) -> None:
        self.failure: str | None = None  # why a piece was given up
        self._channel = channel
        self._queued = queued
        self._session_id = queued.message.session_id
        self._clock = clock
        self._notice = notice
        self._health = health or SendHealth(clock)

    async def posts(self) -> list[Post]:
        message, pieces = self._queued.message, await self._pieces()
        return [
            Post(
                piece.text,
                _key(self._session_id, self._queued.id, self._queued.at, number),
                message.silent,
                piece.spans,
                message.buttons if number == len(pieces) - 1 else (),
                message.reply_to if number == 0 else "",
                message.file,
            )
            for number, piece in enumerate(pieces)
        ]

    async def send(self, post: Post) -> None:
        """Return once it is sent or given up. Raises `SendRefused` if the chat takes nothing."""
        backoff = Backoff(self._clock, LONGEST_BACK_OFF)
        # `PATIENCE` is per message, or a message with many bad pieces would block its chat for
        # long.
        suspect_from = math.inf if self.failure is None else 0.0
        while True:
            try:
                suspected = self._clock.now() >= suspect_from
                if suspected:
                    await self._probe(post)
                if await self._rejection(post, suspected):
                    await self._send_plain(post, suspected)
                return
            except SendLater as error:
                log.warning("%s: not sent yet: %s", self._session_id, error)
                if isinstance(error, SendFailed):
                    suspect_from = min(suspect_from, self._clock.now() + PATIENCE)
                await backoff.pause(error.retry_after or 0)

    async def _probe(self, post: Post) -> None:
        """Raises `SendLater` during an outage.

        A platform that works refuses an empty message, so this tests the route of a real send
        and shows nothing in the chat. Other routes can be up while that one is down.
        """
        await self._rejection(Post("", _key(post.key, "probe"), silent=True), suspected=False)

    async def _send_plain(self, post: Post, suspected: bool) -> None:
        first, *rest = self._plain(post)
        if reason := await self._rejection(first, suspected):
            if self._notice and self.failure is None:
                await self._call(Post(self._notice, _key(post.key, "notice")))
                if suspected:  # an outage may have ended just before the notice
                    reason = await self._rejection(first, suspected)
            if reason:
                self.failure = reason
        else:
            log.warning("%s: a piece was taken only as plain text", self._session_id)
        for other in rest:
            await self.send(other)

    def _plain(self, post: Post) -> list[Post]:
        """The same content with no styling or buttons, and a file apart from its caption."""
        text = with_link_targets(post.text, post.spans)
        is_split = not (post.file or self._queued.message.markdown)  # a second split escapes again
        bare = Post("", post.key, post.silent)
        posts = [replace(bare, file=post.file)] if post.file else []
        posts += (
            replace(bare, text=t) for t in ([text] if is_split else self._channel.split(text))
        )
        # The first post keeps the key, so that Discord drops it if a failed try did arrive.
        first, *rest = posts or [bare]
        return [first, *(replace(p, key=_key(p.key, n)) for n, p in enumerate(rest))]

    async def _rejection(self, post: Post, suspected: bool) -> str | None:
        """Try the post once. Returns why the platform rejects it, or None if it was sent."""
        try:
            await self._call(post)
        except ChatUnreachable:
            raise
        except SendRefused as error:
            if post.reply_to:  # pointing at a message takes a permission of its own
                return await self._rejection(replace(post, reply_to=""), suspected)
            return str(error) or "refused"
        except SendLater as error:
            if suspected and isinstance(error, SendFailed):
                return str(error) or "failed"
            raise
        except Exception as error:
            log.exception("%s: a send failed", self._session_id)
            return repr(error)
        return None

    async def _call(self, post: Post) -> None:
        try:
            await self._hand_over(post)
        except Exception as error:
            if post.text or post.file or isinstance(error, SendLater):  # a probe is to be refused
                self._health.failed(self._queued.id, error)
            raise
        self._health.succeeded()

    async def _hand_over(self, post: Post) -> None:
        channel, chat = self._channel, self._session_id
        if post.file:
            return await channel.send_file(chat, post.file, post.text, key=post.key)
        extras: dict[str, Any] = {
            name: value
            for name in ("spans", "buttons", "reply_to")
            if (value := getattr(post, name))
        }
        return await channel.send(chat, post.text, silent=post.silent, key=post.key, **extras)

    async def _pieces(self) -> list[Piece]:
        channel, message = self._channel, self._queued.message
        if message.file:
            return [Piece(message.text)]
        try:
            if message.mention and isinstance(channel, Mentioning):
                return await asyncio.to_thread(
                    channel.render_for, message.mention, message.text, message.markdown
                )
            if message.markdown and hasattr(channel, "render"):  # `render` is optional
                return await rendered(channel, message.text)
        except Exception:
            log.exception("%s: a reply cannot be rendered; sending it plain", self._session_id)
        return [Piece(text) for text in channel.split(message.text)]


def _key(*identity: object) -> str:
    return hashlib.blake2b(" ".join(map(str, identity)).encode(), digest_size=12).hexdigest()
