"""Calling the Bot API for a chat: its current id, the pacing, and what each failure means."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic_core import to_json
from telegram import Bot
from telegram.error import BadRequest, ChatMigrated, Forbidden, InvalidToken, TelegramError

from channels.base import ChatUnreachable, Piece, SendFailed, SendLater, SendRefused, Span
from channels.outbox.pacing import Pacer, Rate
from channels.telegram.direct_messages import DirectMessageChats
from channels.telegram.incoming import GENERAL_TOPIC
from channels.telegram.migrations import ChatMigrations
from channels.telegram.request import FloodWait
from runtime.store.base import StoreError
from runtime.system.clock import Clock

_SESSION_ID = re.compile(r"telegram:(-?[0-9]{1,20})(?::([0-9]{1,20}))?")
# Telegram allows about one message a second in a chat, 20 a minute in a group, 30 a second in all.
_PRIVATE_RATE = Rate(interval=1, burst=3)
_GROUP_RATE = Rate(interval=4, burst=5)
_OVERALL_RATE = Rate(interval=1 / 25, burst=5)
_NEEDS_DIRECT_TOPIC = "direct messages topic"

_T = TypeVar("_T")


class BotApi:
    """Turns a session id into a chat and topic, paces calls, and converts Telegram's errors.

    `TelegramChannel` and `Previewer` make their calls to a chat through this class.
    """

    def __init__(
        self,
        clock: Clock,
        moves: ChatMigrations,
        *,
        paced: bool,
        direct_chats: DirectMessageChats | None = None,
    ) -> None:
        self.direct_chats = direct_chats or DirectMessageChats()
        self._pacer = Pacer(clock, _OVERALL_RATE, enabled=paced)
        self._migrations = moves

    async def make(self, session_id: str, call: Callable[[int, int | None], Awaitable[_T]]) -> _T:
        """`call` is given the chat and its topic. Raises `SendLater` or `SendRefused`."""
        address = _SESSION_ID.fullmatch(session_id)
        if address is None:
            raise SendRefused(f"{session_id} is not the id of a Telegram chat")
        chat, thread = int(address[1]), int(address[2]) if address[2] else None
        with _as_send_errors():
            await self._migrations.load()
            await self.direct_chats.load()
            topic = None if thread == GENERAL_TOPIC and chat not in self.direct_chats else thread
            try:
                return await call(self._migrations.present_id(chat), topic)
            except ChatMigrated as moved:
                await self._migrations.learn(chat, moved.new_chat_id)
                return await call(moved.new_chat_id, topic)
            except BadRequest as error:  # a job may post there before anyone has written
                if chat in self.direct_chats or _NEEDS_DIRECT_TOPIC not in error.message.lower():
                    raise
                await self.direct_chats.learn(chat)
                return await call(chat, thread)

    def in_topic(self, chat: int, topic: int | None) -> dict[str, Any]:
        """The parameter that puts a new message into this topic."""
        name = "direct_messages_topic_id" if chat in self.direct_chats else "message_thread_id"
        return {name: topic}

    async def pace(self, chat: int) -> None:
        await self._pacer.wait(chat, _rate(chat))

    def has_spare(self, session_id: str) -> bool:
        address = _SESSION_ID.fullmatch(session_id)
        chat = self._migrations.present_id(int(address[1])) if address else 0
        return self._pacer.has_spare(chat, _rate(chat))

    def spare(self, chat: int | None = None) -> bool:
        """Book a call if the rate has room to spare.

        Without a chat, only the overall rate counts.
        """
        return self._pacer.spare(chat, _rate(chat)) if chat else self._pacer.spare(0, _OVERALL_RATE)


async def send_text(bot: Bot, chat: int, piece: Piece, **more: object) -> int:
    """Returns the message's id.

    Raw, because the library's objects for the entities and the answer cost more than the request.
    """
    sent = await bot.do_api_request("send_Message", {"chat_id": chat, **text_fields(piece), **more})
    return int(sent.get("message_id", 0)) if isinstance(sent, dict) else 0


def text_fields(piece: Piece) -> dict[str, Any]:
    entities = to_json([entity_fields(span) for span in piece.spans]).decode()
    return {"text": piece.text, "entities": entities if piece.spans else None}


def entity_fields(span: Span) -> dict[str, Any]:
    fields: dict[str, Any] = {"type": span.type, "offset": span.offset, "length": span.length}
    if span.url:
        fields["url"] = span.url
    if span.user:  # only the id counts
        fields["user"] = {"id": int(span.user), "first_name": span.user, "is_bot": False}
    if span.language:
        fields["language"] = span.language
    return fields


def _rate(chat: int) -> Rate:
    return _GROUP_RATE if chat < 0 else _PRIVATE_RATE


@contextmanager
def _as_send_errors() -> Iterator[None]:
    try:
        yield
    except FloodWait as error:
        raise SendLater(str(error), error.seconds) from error
    except InvalidToken as error:
        raise SendLater("Telegram rejected the bot's token") from error
    except (Forbidden, ChatMigrated) as error:
        raise ChatUnreachable(str(error)) from error
    except BadRequest as error:
        raise SendRefused(str(error)) from error
    except TelegramError as error:
        raise SendFailed(str(error)) from error
    except StoreError as error:
        raise SendLater(str(error)) from error
