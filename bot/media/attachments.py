"""Opening a message's attachments."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.media.isolation import IsolatedConverter
from bot.media.opening import OpenedAttachments
from bot.texts import media as texts
from channels.base import Channel, FetchFailed, Fetching, TooLarge
from runtime.chats.chat import Chat
from runtime.errors import Unreadable
from runtime.messages import Attachment, Inbound, Outbound
from runtime.system.clock import Backoff

log = logging.getLogger(__name__)

MOST_ATTACHMENTS = 30
TRIES = 4


class AttachmentReader(Configured):
    """Fetches and opens a message's files when its turn comes."""

    def __init__(self, settings: Settings | Config, channels: Sequence[Channel]) -> None:
        super().__init__(settings)
        self._channels = channels
        self._converter = IsolatedConverter()

    async def prepare(self, message: Inbound, chat: Chat) -> Inbound:
        """The message as the model gets it. Raises `Unreadable` if nothing of it is left."""
        if not message.attachments:
            return message
        opened = OpenedAttachments(message, chat, self.settings, self._converter)
        usable = bool(message.text.strip() or message.images)
        # One at a time, so that a turn holds one large file in memory at most.
        for attachment in message.attachments[:MOST_ATTACHMENTS]:
            try:
                await opened.check(attachment)
                await opened.add(attachment, await self._fetch(attachment, chat))
                usable = True
            except Unreadable as cause:
                opened.report(texts.unopened(texts.label(attachment), str(cause)))
        if excess := len(message.attachments[MOST_ATTACHMENTS:]):
            opened.report(texts.too_many(excess, MOST_ATTACHMENTS))
        problems = "\n".join(dict.fromkeys(opened.problems))
        if not usable:
            raise Unreadable(problems)
        if problems:
            await chat.services.outbox.post(Outbound(chat.id, problems))
        return replace(message, text=opened.text, images=tuple(opened.images), attachments=())

    async def _fetch(self, attachment: Attachment, chat: Chat) -> bytes:
        channel = next((channel for channel in self._channels if channel.owns(chat.id)), None)
        limit, backoff = self.settings.media.max_file_mb * 1_000_000, Backoff(chat.services.clock)
        if attachment.size > limit:
            raise Unreadable(texts.too_large(limit))
        if not isinstance(channel, Fetching):
            raise Unreadable(texts.NOT_DOWNLOADED)
        for tries_left in reversed(range(TRIES)):
            try:
                return await channel.fetch(attachment, limit)
            except TooLarge:  # a size within our limit means that the platform's is lower
                cause = texts.WITHHELD if attachment.size else texts.too_large(limit)
                raise Unreadable(cause) from None
            except FetchFailed as error:
                log.warning("%s: an attachment was not downloaded: %s", chat.id, error)
                if tries_left:
                    await backoff.pause()
        raise Unreadable(texts.NOT_DOWNLOADED)
