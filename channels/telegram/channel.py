"""The Telegram channel."""

import re
from collections.abc import Awaitable, Callable, Sequence

from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, TelegramError

from channels.base import MenuItem, Piece, Receive, SendLater, SendRefused, Span
from channels.files import plain_name
from channels.markdown import for_telegram
from channels.pacing import Pacer, Rate
from channels.settings import TelegramSettings
from channels.split import first_piece, split_text
from channels.telegram.incoming import GENERAL_TOPIC
from channels.telegram.poller import Poller
from channels.telegram.request import AiohttpRequest, FloodWait
from runtime.clock import Clock
from runtime.messages import Button, File
from runtime.store.base import Store

_LIMIT = 4096
_CAPTION_LIMIT = 1024
_SESSION_ID = re.compile(r"telegram:(-?[0-9]{1,20})(?::([0-9]{1,20}))?")
# Telegram allows about one message a second in a chat, 20 a minute in a group, 30 a second in all.
_PRIVATE = Rate(interval=1, burst=3)
_GROUP = Rate(interval=4, burst=5)
_OVERALL = Rate(interval=1 / 25, burst=5)

_Post = Callable[[int, int | None], Awaitable[object]]  # given a chat and its topic


class TelegramChannel:
    name = "telegram"

    def __init__(
        self,
        settings: TelegramSettings,
        clock: Clock,
        store: Store | None = None,
        menu: Sequence[MenuItem] = (),
    ) -> None:
        self._request = AiohttpRequest(settings)
        self._bot = self._request.bot()
        self._poller = Poller(self._bot, clock)
        self._pacer = Pacer(clock, _OVERALL) if settings.rate_limit else None

    @property
    def problem(self) -> str | None:
        return self._poller.problem

    def owns(self, session_id: str) -> bool:
        return session_id.startswith(f"{self.name}:")

    async def run(self, receive: Receive) -> None:
        await self._poller.run(receive)

    def split(self, text: str) -> list[str]:
        return split_text(text, _LIMIT)

    def render(self, markdown: str) -> list[Piece]:
        return for_telegram(markdown)

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
    ) -> None:
        """`key` goes unused: Telegram has no way to recognise a repeated send."""
        await self._deliver(
            session_id,
            lambda chat, topic: self._bot.send_message(
                chat, text, message_thread_id=topic, disable_notification=silent or None
            ),
        )

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        await self._deliver(
            session_id,
            lambda chat, topic: self._bot.send_document(
                chat,
                file.data,
                filename=plain_name(file.name),
                caption=first_piece(caption, _CAPTION_LIMIT) or None,
                message_thread_id=topic,
            ),
        )

    async def close(self) -> None:
        await self._request.shutdown()

    async def _deliver(self, session_id: str, post: _Post) -> None:
        address = _SESSION_ID.fullmatch(session_id)
        if address is None:
            raise SendRefused(f"{session_id} is not the id of a Telegram chat")
        chat, topic = int(address[1]), int(address[2] or GENERAL_TOPIC)
        try:
            try:
                await self._paced(chat, topic, post)
            except ChatMigrated as moved:
                await self._paced(moved.new_chat_id, topic, post)
        except FloodWait as error:
            raise SendLater(str(error), error.seconds) from error
        except InvalidToken as error:
            raise SendLater("Telegram rejected the bot's token") from error
        except (BadRequest, Forbidden) as error:
            raise SendRefused(str(error)) from error
        except TelegramError as error:
            raise SendLater(str(error)) from error

    async def _paced(self, chat: int, topic: int, post: _Post) -> None:
        if self._pacer:
            await self._pacer.wait(chat, _GROUP if chat < 0 else _PRIVATE)
        await post(chat, None if topic == GENERAL_TOPIC else topic)
