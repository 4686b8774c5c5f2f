"""A reply while it is written: a draft in a private chat, and elsewhere a message that is edited.

A handle is `draft:<id>`, or `<chat>:<message>`, since message ids do not follow a group that moves.
"""

import random
from collections.abc import Awaitable, Callable, Container, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from telegram import Bot, LinkPreviewOptions, MessageEntity
from telegram.error import BadRequest

from channels.base import DRAFT, Piece
from channels.telegram.calls import Calls, entities
from channels.telegram.incoming import GENERAL_TOPIC
from channels.telegram.request import NoSuchMethod

_NO_CARDS = LinkPreviewOptions(is_disabled=True)  # Telegram would fetch every half-written address

_T = TypeVar("_T")


class Previewer:
    def __init__(self, bot: Bot, calls: Calls, forums: Container[int]) -> None:
        self._bot = bot
        self._calls = calls
        self._forums = forums
        self._has_drafts = True

    async def type(self, chat: int, topic: int | None) -> None:
        if topic is None and chat in self._forums:
            topic = GENERAL_TOPIC  # a send is refused with this id, and typing is unseen without
        if self._calls.spare():
            await self._bot.send_chat_action(chat, "typing", topic)

    async def show(
        self, piece: Piece, handle: str, lasting: bool, chat: int, topic: int | None
    ) -> str | None:
        if not self._calls.spare(chat):
            return None
        place, _, number = handle.partition(":")
        if place not in ("", DRAFT):
            await _styled(piece, partial(self._edit, int(place), int(number), piece.text))
            return handle
        if chat > 0 and self._has_drafts and not lasting:
            draft_id = int(number or random.randrange(1, 2**31))
            draft = partial(self._bot.send_message_draft, chat, draft_id, piece.text, topic)
            try:
                with suppress(BadRequest):  # some servers allow drafts in some chats only
                    await _styled(piece, lambda styles: draft(entities=styles))
                    return f"{DRAFT}:{draft_id}"
            except NoSuchMethod:
                self._has_drafts = False
        post = partial(self._bot.send_message, chat, piece.text, link_preview_options=_NO_CARDS)
        message = await _styled(
            piece,
            lambda styles: post(
                entities=styles, message_thread_id=topic, disable_notification=True
            ),
        )
        return f"{chat}:{message.message_id}"

    async def remove(self, handle: str) -> None:
        place, _, number = handle.partition(":")
        if place not in ("", DRAFT):  # a draft goes by itself
            await self._calls.turn(int(place))
            with suppress(BadRequest):  # it is gone, or too old to delete
                await self._bot.delete_message(int(place), int(number))

    async def _edit(
        self, chat: int, message: int, text: str, styles: Sequence[MessageEntity] | None
    ) -> None:
        try:
            await self._bot.edit_message_text(
                text, chat, message, entities=styles, link_preview_options=_NO_CARDS
            )
        except BadRequest as error:
            if "not modified" not in error.message.lower():
                raise


async def _styled(
    piece: Piece, call: Callable[[Sequence[MessageEntity] | None], Awaitable[_T]]
) -> _T:
    if piece.spans:
        with suppress(BadRequest):
            return await call(entities(piece.spans))
    return await call(None)
