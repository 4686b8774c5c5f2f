"""Turns a Telegram update into what the program needs to know about it."""

import hashlib
import re
from collections.abc import Mapping

from telegram import CallbackQuery, Message, MessageEntity, Update, User

from channels.base import UNKNOWN_KIND, Incoming
from channels.outbox.splitting import label_of, units, without_mention
from channels.telegram import content
from channels.telegram.rich import nodes, rich_text
from runtime.address import Address
from runtime.messages import Inbound, of_replied_to
from runtime.tokens import well_formed

GENERAL_TOPIC = 1  # Telegram refuses this id on a send: General is the chat itself

# Every anonymous admin, channel sender and linked channel appears as one of these users.
_PLACEHOLDER_USERS = frozenset({1087968824, 136817688, 777000})
_ADDRESSED_COMMAND = re.compile(r"(/\w+)@(\w+)", re.ASCII)
_COMMAND = re.compile(r"/[A-Za-z]\w{0,31}(?: .*)?", re.ASCII)
# Apps cut a long paste into messages of up to 4,096 units, some at a paragraph well before that.
_SPLIT_PASTE_LENGTH = 3000


def read_update(
    update: Update, me: User, first_ids: Mapping[int, int] | None = None, now: float = 0.0
) -> Incoming | None:
    """None unless the update is a person's message, edit or button press.

    Also None for a command to another bot in a group. `first_ids` gives the id that a supergroup
    had as a group. A press carries no time, so it gets `now`.
    """
    first_ids = first_ids or {}
    if update.callback_query:
        return _read_press(update.callback_query, me, first_ids, now)
    message = update.message or update.edited_message
    if message is None or (sender := _sender(message)) is None:
        return None
    text, unopened = content.words(message), content.unopened(message)
    files = content.attachments(message)
    if not (files or unopened) and (message.caption or not text):
        if content.is_service(message):
            return None
        unopened = UNKNOWN_KIND
    in_group, mentioned = not _is_direct(message, sender[0]), False
    if not (origin := content.forwarded_from(message)):  # else the words are not the sender's
        text, mentioned = _without_our_name(text, message, me)
        if command := _ADDRESSED_COMMAND.match(text):
            if command[2].lower() == (me.username or "").lower():
                text, mentioned = command[1] + text[command.end() :], True
            elif in_group:
                return None

    sender_id, speaker = sender
    session_id, places = _session_and_places(message, first_ids)
    replied_to = _replied_to(message)
    long = units(well_formed(message.text or "")) >= _SPLIT_PASTE_LENGTH
    inbound = Inbound(
        # Update ids restart after a quiet week, and both kinds of id are counted per bot.
        key=f"telegram:{me.id}:{update.update_id}:{message.chat.id}:{message.message_id:d}",
        session_id=session_id,
        sender=f"telegram:{sender_id}",
        speaker=well_formed(speaker),
        text=text,
        at=message.date.timestamp(),
        addressed=not in_group or mentioned or _replies_to(message, me),
        in_group=in_group,
        quoted=_quoted(message),
        quoted_from=f"telegram:{author[0]}"
        if replied_to and (author := _sender(replied_to))
        else "",
        attachments=files + of_replied_to(content.attachments(replied_to) if replied_to else ()),
        continued=bool(message.media_group_id) or long,
        ref=f"{message.chat.id}:{message.message_id}",
        chat_title=well_formed(str(message.chat.title or "")) if in_group else "",
    )
    incoming = Incoming(
        inbound,
        places,
        attachment=unopened,
        quoted_attachment=content.unopened(replied_to) if replied_to else "",
        forwarded_from=origin,
        language=_language(message.from_user),
        mentions=tuple(
            (label_of(message.text or "", entity), f"telegram:{entity.user.id}")
            for entity in message.entities
            if entity.user and entity.user.id != me.id
        ),
    )
    return _as_edit(incoming, message, me) if update.edited_message else incoming


def _as_edit(incoming: Incoming, message: Message, me: User) -> Incoming | None:
    # Telegram also reports a live location's every step, and some reactions, as edits.
    if not message.edit_date or not (message.text or message.caption or content.rich(message)):
        return None
    at = message.edit_date.timestamp()
    # The key omits the update's id, so that the inbox drops an edit that is reported again.
    digest = hashlib.blake2b(incoming.message.text.encode(), digest_size=8).hexdigest()
    key = f"telegram:{me.id}:edit:{message.chat.id}:{message.message_id}:{at:.0f}:{digest}"
    return incoming.as_edit(key, at)


def _read_press(
    press: CallbackQuery, me: User, first_ids: Mapping[int, int], now: float
) -> Incoming | None:
    # A client can send any data. And a message that is gone no longer tells its topic.
    under, command, user = press.message, well_formed(press.data or ""), press.from_user
    if not isinstance(under, Message) or not under.is_accessible:
        return None
    if not _COMMAND.fullmatch(command) or not _is_person(user):
        return None
    session_id, places = _session_and_places(under, first_ids)
    inbound = Inbound(
        key=f"telegram:{me.id}:press:{press.id}",
        session_id=session_id,
        sender=f"telegram:{user.id}",
        speaker=well_formed(user.full_name),
        text=command,
        at=now,
        in_group=not _is_direct(under, user.id),
        pressed=True,
    )
    return Incoming(inbound, places, language=_language(user))


def _session_and_places(
    message: Message, first_ids: Mapping[int, int]
) -> tuple[str, tuple[str, ...]]:
    """The session's id, and every id that the chat has had."""
    chat, direct = int(message.chat.id), message.direct_messages_topic
    topic = int(direct.topic_id) if direct else _topic(message)
    first = first_ids.get(chat, chat)
    places = (str(chat),) if first == chat else (str(first), str(chat))
    return str(Address("telegram", str(first), str(topic or ""))), places


def _is_direct(message: Message, sender: int) -> bool:
    """Whether the chat is private. A channel's admins write to the person, not to the bot."""
    if topic := message.direct_messages_topic:
        return sender == topic.user.id if topic.user else sender > 0
    return message.chat.type == "private"


def _is_person(user: User) -> bool:
    return not user.is_bot and user.id not in _PLACEHOLDER_USERS


def _language(user: User | None) -> str:
    return str(user.language_code or "") if user and _is_person(user) else ""


def _sender(message: Message) -> tuple[int, str] | None:
    if chat := message.sender_chat:
        return chat.id, message.author_signature or chat.effective_name or str(chat.id)
    user = message.from_user
    return (user.id, user.full_name) if user and _is_person(user) else None


def _topic(message: Message) -> int | None:
    # A plain reply in a supergroup has a thread id too, but a send with that id fails.
    if message.is_topic_message and message.message_thread_id != GENERAL_TOPIC:
        return message.message_thread_id
    return None


def _replied_to(message: Message) -> Message | None:
    quoted = message.reply_to_message
    # In a topic, whatever is not a reply "replies" to the message that created the topic.
    return quoted if quoted and quoted.message_id != _topic(message) else None


def _replies_to(message: Message, me: User) -> bool:
    quoted = _replied_to(message)
    return quoted is not None and quoted.from_user is not None and quoted.from_user.id == me.id


def _quoted(message: Message) -> str:
    if message.quote:  # the part that the person selected
        return well_formed(message.quote.text)
    quoted = _replied_to(message)
    return content.words(quoted) if quoted else ""


def _without_our_name(text: str, message: Message, me: User) -> tuple[str, bool]:
    """The text without a leading mention of the bot, and whether the bot is mentioned at all."""
    for entity in message.entities or message.caption_entities:
        label = label_of(message.text or message.caption or "", entity)
        by_name = entity.type == MessageEntity.MENTION and label.lower() == me.name.lower()
        by_id = entity.user is not None and entity.user.id == me.id
        if by_name or by_id:
            rest = without_mention(text, label) if entity.offset == 0 else text
            return rest, True
    name = re.compile(rf"(?<![\w@]){re.escape(me.name)}\b", re.IGNORECASE)
    for node in nodes(content.rich(message), skipped=("code", "pre")):
        match node:
            case {"type": "text_mention", "user": {"id": me.id}}:
                return without_mention(text, rich_text(node.get("text"))), True
            case str() if found := name.search(node):
                return without_mention(text, found[0]), True
    return text, False
