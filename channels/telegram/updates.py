"""From raw updates to the inbox, whether they were polled or pushed."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from telegram import Bot, CallbackQuery, Chat, DirectMessagesTopic, Message, Update, User
from telegram.error import TelegramError

from channels.base import Incoming, InLanguageOf, MenuItem, Receive
from channels.telegram.direct_messages import DirectMessageChats
from channels.telegram.incoming import read_update
from channels.telegram.menus import commands
from channels.telegram.migrations import ChatMigrations
from channels.telegram.parsing import parse_update
from runtime.system.clock import Clock
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

WANTED = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY)
_REMEMBERED = 1000  # messages whose hash is kept, to detect an edit that changes nothing

_BackgroundCall = tuple[str, Callable[[], Awaitable[object]]]  # what it is for, and the call
_Fingerprints = dict[tuple[int, int], int]  # by chat and message, a hash of what it says


class UpdateReceiver:
    """Parses the updates that `Poller` or `Webhook` got, and hands their messages to the inbox."""

    def __init__(
        self,
        bot: Bot,
        clock: Clock,
        moves: ChatMigrations | None = None,
        menu: Sequence[MenuItem] = (),
        *,
        direct_chats: DirectMessageChats | None = None,
        stale_button: str = "",
        in_language_of: InLanguageOf = nullcontext,
    ) -> None:
        """`stale_button` is shown to whoever presses a button that cannot be read."""
        self.forums: set[int] = set()  # the groups that had topics at their last message
        self._bot = bot
        self._clock = clock
        self._migrations = moves or ChatMigrations()
        self._direct_chats = direct_chats or DirectMessageChats()
        self._stale_button = stale_button
        self._in_language_of = in_language_of
        self._menu = commands(menu)
        self._me: User | None = None
        self._stored: _Fingerprints = {}  # oldest first
        # Calls that no message should wait for.
        self._background: KeyedWorkers[_BackgroundCall] = KeyedWorkers(_call_or_log)

    @property
    def bot_name(self) -> str:
        return f"{self._me.full_name} ({self._me.name})" if self._me else ""

    async def log_in(self) -> User:
        if self._me is None:
            self._me = await self._bot.get_me()
            if self._menu:
                set_menu = partial(self._bot.set_my_commands, self._menu)
                self._background.submit("menu", ("set the command menu", set_menu))
        return self._me

    async def take(self, raws: Sequence[dict[str, Any]], receive: Receive) -> None:
        """Return once the updates are stored. After a `StoreError` they may be offered again."""
        me = await self.log_in()
        await self._migrations.load()
        first_ids = dict(self._migrations.first_ids)
        read = partial(
            read_update, me=me, first_ids=self._migrations.first_ids, now=self._clock.now()
        )
        updates = [parsed for raw in raws if (parsed := parse_update(raw, self._bot, read))]
        await self._learn_chats([update for update, _ in updates])
        if self._migrations.first_ids != first_ids:  # a group has moved within this batch
            updates = [(update, read(update)) for update, _ in updates]
        seen: _Fingerprints = {}
        if batch := [new for update, new in updates if new and self._is_news(update, new, seen)]:
            await receive(batch)
        self._stored |= seen  # only once stored, or a retried edit would look unchanged
        while len(self._stored) > _REMEMBERED:
            del self._stored[next(iter(self._stored))]
        for update, incoming in updates:
            if update.callback_query:
                self._acknowledge(update.callback_query, taken=bool(incoming))

    async def close(self) -> None:
        await self._background.close()

    async def _learn_chats(self, updates: Sequence[Update]) -> None:
        for update in updates:
            match update.message or update.edited_message:
                case Message(chat=Chat(id=int(chat)), direct_messages_topic=DirectMessagesTopic()):
                    await self._direct_chats.learn(chat)
            match update.message:  # the group and the supergroup each tell of the move
                case Message(chat=Chat(id=int(old)), migrate_to_chat_id=int(new)):
                    await self._migrations.learn(old, new)
                case Message(chat=Chat(id=int(new)), migrate_from_chat_id=int(old)):
                    await self._migrations.learn(old, new)

    def _is_news(self, update: Update, incoming: Incoming, seen: _Fingerprints) -> bool:
        """False for an edit that changes nothing. The message is noted in `seen`."""
        if message := update.message or update.edited_message:
            if message.chat.is_forum:
                self.forums.add(message.chat.id)
            else:
                self.forums.discard(message.chat.id)
            which = message.chat.id, message.message_id
            before = seen.get(which, self._stored.get(which))
            seen[which] = hash((incoming.message.text, incoming.message.addressed))
            if update.edited_message and seen[which] == before:
                return False
        return True

    def _acknowledge(self, press: CallbackQuery, *, taken: bool) -> None:
        key = f"press {press.id}"
        # Only whoever pressed sees the answer, so it is in the language of their own chat.
        with (
            self._in_language_of(f"telegram:{press.from_user.id}")
            if press.from_user
            else nullcontext()
        ):
            answer = partial(press.answer, None if taken else str(self._stale_button) or None)
        self._background.submit(key, ("answer a press", answer))
        # In a group the buttons stay: whoever pressed may have no right to the command.
        if (under := press.message) and under.chat and under.chat.type == "private":
            clear = partial(self._bot.edit_message_reply_markup, under.chat.id, under.message_id)
            self._background.submit(key, ("remove the buttons", clear))


def is_numbered(raw: object) -> bool:
    return isinstance(raw, dict) and isinstance(raw.get("update_id"), int)


async def _call_or_log(item: _BackgroundCall) -> None:
    purpose, call = item
    try:
        await call()
    except TelegramError as error:
        log.info("Telegram: could not %s: %s", purpose, error)
