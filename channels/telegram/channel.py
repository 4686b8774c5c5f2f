"""The Telegram channel."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, ReplyParameters
from telegram.error import BadRequest, TelegramError

from channels.base import FetchFailed, InLanguageOf, MenuItem, Piece, Receive, Span, TooLarge
from channels.files import check_size, opus_seconds, plain_name
from channels.markdown import for_telegram, mentions
from channels.outbox.splitting import first_piece, split_text, with_link_targets
from channels.settings import TelegramSettings
from channels.telegram.calls import BotApi, send_text
from channels.telegram.direct_messages import DirectMessageChats
from channels.telegram.menus import Audience, LocalMenus
from channels.telegram.migrations import ChatMigrations
from channels.telegram.poller import Poller
from channels.telegram.previews import Previewer
from channels.telegram.request import AiohttpRequest
from channels.telegram.updates import UpdateReceiver
from channels.telegram.webhook import Webhook
from runtime.address import Address
from runtime.messages import Attachment, Button, File, Mention
from runtime.store.base import Store
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

_LIMIT = 4096
_CAPTION_LIMIT = 1024
_ROW_LIMIT = 30  # characters of labels that fit side by side on a phone
_PHOTO_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n")


class TelegramChannel:
    """The `Channel` for Telegram. It owns the HTTP session, and the poller or the webhook."""

    name = "telegram"

    def __init__(
        self,
        settings: TelegramSettings,
        clock: Clock,
        store: Store | None = None,
        menu: Sequence[MenuItem] = (),
        *,
        stale_button: str = "",
        in_language_of: InLanguageOf = nullcontext,
    ) -> None:
        self._request = AiohttpRequest(settings)
        self._bot = bot = self._request.bot()
        migrations, direct = ChatMigrations(store), DirectMessageChats(store)
        self._api = BotApi(clock, migrations, paced=settings.rate_limit, direct_chats=direct)
        self._updates = UpdateReceiver(
            bot,
            clock,
            migrations,
            menu,
            direct_chats=direct,
            stale_button=stale_button,
            in_language_of=in_language_of,
        )
        self._migrations = migrations
        self._menus = LocalMenus(bot, menu, store) if store else None
        self._previewer = Previewer(bot, self._api, self._updates.forums)
        self._source = (
            Webhook(settings.webhook, bot, clock, self._updates, store)
            if settings.webhook
            else Poller(bot, clock, self._updates, store)
        )

    @property
    def problem(self) -> str | None:
        return self._source.problem

    @property
    def bot_name(self) -> str:
        return self._updates.bot_name

    def owns(self, session_id: str) -> bool:
        return Address.parse(session_id).platform == self.name

    async def run(self, receive: Receive) -> None:
        await self._source.run(receive)

    def split(self, text: str) -> list[str]:
        return split_text(text, _LIMIT)

    def render(self, markdown: str) -> list[Piece]:
        return for_telegram(markdown)

    def render_for(self, mention: Mention, text: str, markdown: bool) -> list[Piece]:
        return mentions.for_telegram(mention, text, markdown)

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
        reply_to: str = "",
    ) -> None:
        """`key` goes unused: Telegram has no way to recognise a repeated send."""

        async def post(chat: int, topic: int | None) -> None:
            try:
                await self._send_piece(
                    chat, topic, Piece(text, tuple(spans)), buttons, silent, reply_to
                )
            except BadRequest as error:
                if not spans or not text.strip():
                    raise
                log.info("%s: sending plain text instead: %s", session_id, error)
                *earlier, last = self.split(with_link_targets(text, spans))
                for plain in earlier:
                    await self._send_piece(chat, topic, Piece(plain), (), silent)
                await self._send_piece(chat, topic, Piece(last), buttons, silent)

        await self._api.make(session_id, post)

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        name, words = plain_name(file.name), first_piece(caption, _CAPTION_LIMIT) or None

        async def post(chat: int, topic: int | None) -> None:
            if file.data.startswith(_PHOTO_SIGNATURES):
                await self._api.pace(chat)
                with suppress(BadRequest):  # too large or too narrow for a photo, or damaged
                    await self._bot.send_photo(
                        chat, file.data, words, filename=name, **self._api.in_topic(chat, topic)
                    )
                    return
            await self._api.pace(chat)
            await self._bot.send_document(
                chat, file.data, words, filename=name, **self._api.in_topic(chat, topic)
            )

        await self._api.make(session_id, post)

    async def send_voice(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        async def post(chat: int, topic: int | None) -> bool:
            await self._api.pace(chat)
            with suppress(BadRequest):  # a person's or a group's settings may forbid voice notes
                await self._bot.send_voice(
                    chat,
                    file.data,
                    opus_seconds(file.data),
                    caption or None,
                    filename=file.name,
                    **self._api.in_topic(chat, topic),
                )
                return True
            return False

        if not await self._api.make(session_id, post):
            await self.send_file(session_id, file, caption, key=key)

    async def show_typing(self, session_id: str) -> None:
        await self._api.make(session_id, self._previewer.show_typing)

    def has_room_for_preview(self, session_id: str) -> bool:
        return self._api.has_spare(session_id)

    async def preview(
        self, session_id: str, piece: Piece, handle: str, *, lasting: bool = False
    ) -> str | None:
        show = partial(self._previewer.show, piece, handle, lasting)
        return await self._api.make(session_id, show)

    async def withdraw(self, session_id: str, handle: str) -> None:
        await self._api.make(session_id, lambda chat, topic: self._previewer.remove(handle))

    def localise_menu(self, session_id: str, of_chat: str, of_person: str) -> None:
        if self._menus:
            chat = self._migrations.present_id(int(Address.parse(session_id).chat))
            self._menus.show(Audience(chat=chat), of_chat)
            if of_person:
                self._menus.show(Audience(language_code=of_person), of_person)

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        try:
            # Raw, because `get_file` looks the server's path up on our own disk.
            found = await self._bot.do_api_request("get_File", {"file_id": attachment.ref})
        except TelegramError as error:
            failure = TooLarge if "too big" in error.message.lower() else FetchFailed
            raise failure(f"Telegram does not hand the file over: {error}") from None
        match found:
            case {"file_path": str(path)}:
                return await self._request.download(path, limit)
        raise FetchFailed("Telegram gave no path for the file")

    async def close(self) -> None:
        await self._updates.close()
        if self._menus:
            await self._menus.close()
        await self._request.shutdown()

    async def _send_piece(
        self,
        chat: int,
        topic: int | None,
        piece: Piece,
        buttons: Sequence[Button],
        silent: bool,
        reply_to: str = "",
    ) -> None:
        replied_chat, _, number = reply_to.rpartition(":")  # a supergroup numbers its messages anew
        question = (
            ReplyParameters(int(number), allow_sending_without_reply=True)
            if replied_chat == str(chat)
            else None
        )
        await self._api.pace(chat)
        await send_text(
            self._bot,
            chat,
            piece,
            reply_markup=_keyboard(buttons),
            reply_parameters=question,
            disable_notification=silent or None,
            **self._api.in_topic(chat, topic),
        )


def _keyboard(buttons: Sequence[Button]) -> InlineKeyboardMarkup | None:
    # One command that is too long would have Telegram refuse the whole message.
    keys = [
        InlineKeyboardButton(button.label, callback_data=button.command)
        for button in buttons
        if len(button.command.encode()) <= InlineKeyboardButton.MAX_CALLBACK_DATA
    ]
    if len(keys) > 3 or sum(len(key.text) for key in keys) > _ROW_LIMIT:
        return InlineKeyboardMarkup.from_column(keys)
    return InlineKeyboardMarkup.from_row(keys) if keys else None
