"""Following a chat's replies with their audio."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence

from bot.config.media import SpeechSettings
from bot.speech.synthesis import SpeechFailed, Synthesiser
from bot.speech.words import first_part, spoken_words
from bot.texts import speech as texts
from bot.texts.language import speaking
from channels.base import Channel, SendLater, SendRefused, Speaking
from channels.files import is_voice_note
from channels.outbox.delivery import Delivery
from runtime.messages import File, Outbound
from runtime.store.base import Queued, Store
from runtime.store.outbox import Outbox
from runtime.system.clock import Backoff, Clock
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

AT_ONCE = 4  # replies being synthesised, in all chats together
MOST_WAITING = 5  # in one chat; beyond that, the oldest go unspoken
SEND_TRIES = 4


class SpokenReplies:
    """Watches the outbox, and speaks the model's words in the chats that have sent `/voice on`.

    The audio goes straight to the channel. In the outbox, an upload that is slow or keeps failing
    would hold up the chat's next text.
    """

    def __init__(
        self,
        settings: SpeechSettings,
        channels: Sequence[Channel],
        delivery: Delivery,
        store: Store,
        clock: Clock,
        language_of: Callable[[str], str],
    ) -> None:
        self.most_chars = settings.max_chars
        self.workers: KeyedWorkers[tuple[Channel, Outbound]] = KeyedWorkers(self._speak)
        self._synthesiser = Synthesiser(settings, clock)
        self._channels = channels
        self._delivery = delivery
        self._store = store
        self._clock = clock
        self._language_of = language_of
        self._outbox = Outbox(store, clock)
        self._failing: set[str] = set()  # the chats that have been told so
        self._slots = asyncio.Semaphore(AT_ONCE)

    def start(self) -> None:
        self._store.watch_outbox(self._submit)

    async def close(self) -> None:
        await self.workers.close()

    async def _is_on(self, chat: str) -> bool:
        return (await self._store.archive.state(chat)).voice

    def _submit(self, queued: Queued) -> None:
        message, chat = queued.message, queued.message.session_id
        if not message.markdown or message.silent or message.file:
            return
        if channel := next((channel for channel in self._channels if channel.owns(chat)), None):
            self.workers.submit(chat, (channel, message))

    async def _speak(self, item: tuple[Channel, Outbound]) -> None:
        channel, message = item
        chat = message.session_id
        if self.workers.waiting(chat) > MOST_WAITING or not await self._is_on(chat):
            return
        if not (words := await asyncio.to_thread(spoken_words, message.text)):
            return
        part = first_part(words, self.most_chars)
        try:
            with speaking(self._language_of(chat)):
                async with self._slots:
                    audio = await self._synthesiser.speak(part)
                caption = "" if part == words else texts.only_the_start()
            await self._send(channel, chat, audio, caption)
        except (SpeechFailed, SendLater, SendRefused) as error:
            log.warning("%s: a reply was not spoken: %s", chat, error)
            await self._tell_of_failure(chat)
        else:
            self._failing.discard(chat)

    async def _send(self, channel: Channel, chat: str, audio: File, caption: str) -> None:
        send = channel.send_file
        if isinstance(channel, Speaking) and is_voice_note(audio.data):
            send = channel.send_voice
        key, backoff = secrets.token_hex(12), Backoff(self._clock)
        for tries_left in reversed(range(SEND_TRIES)):
            await self._delivery.settled(chat)  # the text comes first
            try:
                if await self._is_on(chat):
                    await send(chat, audio, caption, key=key)
                return
            except SendLater as error:
                if not tries_left:
                    raise
                await backoff.pause(error.retry_after or 0)

    async def _tell_of_failure(self, chat: str) -> None:
        """Once, until speech has worked again."""
        if chat not in self._failing and await self._is_on(chat):
            self._failing.add(chat)
            with speaking(self._language_of(chat)):
                notice = Outbound(chat, texts.failed(), silent=True)
            await self._outbox.post(notice)
