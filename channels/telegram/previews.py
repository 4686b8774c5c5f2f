"""A reply while it is written: a draft in a private chat, and elsewhere a message that is edited.

A handle is `draft:<id>`, or `<chat>:<message>`, since a migrated group numbers its messages anew.
"""

import random
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from functools import partial
from typing import TypeVar

from telegram import Bot, LinkPreviewOptions
from telegram.error import BadRequest

from channels.base import DRAFT, Piece
from channels.telegram.calls import BotApi, send_text, text_fields
from channels.telegram.incoming import GENERAL_TOPIC
from channels.telegram.request import NoSuchMethod

# Otherwise Telegram would fetch every half-written address.
_NO_LINK_PREVIEW = LinkPreviewOptions(is_disabled=True)

_T = TypeVar("_T")


class Previewer:
    """Makes the Bot API calls for `TelegramChannel`'s typing status and previews."""

    def __init__(self, bot: Bot, calls: BotApi, forums: Container[int]) -> None:
        self._bot = bot
        self._api = calls
        self._forums = forums
        self._has_drafts = True

    async def show_typing(self, chat: int, topic: int | None) -> None:
        if chat in self._api.direct_chats:  # Telegram has no typing status there
            return
        if topic is None and chat in self._forums:
            topic = GENERAL_TOPIC  # typing shows only with this id, though sends refuse it
        if self._api.spare():
            await self._bot.send_chat_action(chat, "typing", topic)

    async def show(
        self, piece: Piece, handle: str, lasting: bool, chat: int, topic: int | None
    ) -> str | None:
        if not self._api.spare(chat):
            return None
        if message := _message_of(handle):
            await _styled(piece, partial(self._edit, *message))
            return handle
        if chat > 0 and self._has_drafts and not lasting:
            draft_id = int(handle.partition(":")[2] or random.randrange(1, 2**31))
            try:
                await _styled(piece, partial(self._draft, chat, topic, draft_id))
                return f"{DRAFT}:{draft_id}"
            except NoSuchMethod:
                self._has_drafts = False
            except BadRequest:
                pass  # some servers allow drafts in some chats only
        post = partial(
            send_text,
            self._bot,
            chat,
            link_preview_options=_NO_LINK_PREVIEW,
            disable_notification=True,
            **self._api.in_topic(chat, topic),
        )
        return f"{chat}:{await _styled(piece, post)}"

    async def remove(self, handle: str) -> None:
        if message := _message_of(handle):  # a draft expires by itself
            chat, number = message
            await self._api.pace(chat)
            with suppress(BadRequest):  # the message is gone, or too old to delete
                await self._bot.delete_message(chat, number)

    async def _draft(self, chat: int, topic: int | None, draft_id: int, piece: Piece) -> None:
        await self._bot.send_message_draft(
            chat, draft_id, piece.text, topic, api_kwargs=text_fields(piece)
        )

    async def _edit(self, chat: int, message: int, piece: Piece) -> None:
        fields = {"chat_id": chat, "message_id": message, "link_preview_options": _NO_LINK_PREVIEW}
        try:
            await self._bot.do_api_request("edit_Message_Text", fields | text_fields(piece))
        except BadRequest as error:
            if "not modified" not in error.message.lower():
                raise


def _message_of(handle: str) -> tuple[int, int] | None:
    """The chat and the message that a handle names, unless it is empty or a draft's."""
    chat, _, number = handle.partition(":")
    return None if chat in ("", DRAFT) else (int(chat), int(number))


async def _styled(piece: Piece, call: Callable[[Piece], Awaitable[_T]]) -> _T:
    """Make the call with the piece's styling and, if Telegram refuses that, without."""
    if piece.spans:
        with suppress(BadRequest):
            return await call(piece)
    return await call(Piece(piece.text))
