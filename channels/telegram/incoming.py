"""Turns a Telegram update into what the program needs to know about it."""

import re

from telegram import Message, MessageEntity, Update, User

from channels.base import Incoming
from channels.split import without_mention
from runtime.context.estimate import well_formed
from runtime.messages import Inbound

GENERAL_TOPIC = 1  # Telegram refuses this id on a send: General is the chat itself

# Every anonymous admin, channel sender and linked channel appears as one of these users.
_PLACEHOLDER_USERS = frozenset({1087968824, 136817688, 777000})
_ADDRESSED_COMMAND = re.compile(r"(/\w+)@(\w+)", re.ASCII)
# The more specific first: an animation also has `document`, and a venue has `location`.
_ATTACHMENTS = (
    ("animation", "animation"),
    ("live_photo", "photo"),
    ("photo", "photo"),
    ("video", "video"),
    ("video_note", "video"),
    ("voice", "voice message"),
    ("audio", "audio"),
    ("document", "file"),
    ("sticker", "sticker"),
    ("location", "location"),
    ("contact", "contact"),
    ("poll", "poll"),
    ("checklist", "checklist"),
    ("dice", "dice"),
    ("game", "game"),
    ("story", "story"),
    ("paid_media", "paid media"),
)


def read_update(update: Update, me: User) -> Incoming | None:
    """Return None for all but a person's new message, and for another bot's command."""
    message = update.message
    if message is None or (sender := _sender(message)) is None:
        return None
    text, mentioned = _text(message, me)
    attachment = next((name for field, name in _ATTACHMENTS if getattr(message, field)), "")
    if not text and not attachment:  # a service message
        return None
    if command := _ADDRESSED_COMMAND.match(text):
        if command[2].lower() != (me.username or "").lower():
            return None
        text, mentioned = command[1] + text[command.end() :], True

    chat = message.chat.id
    in_group = message.chat.type != "private"
    topic = _topic(message)
    sender_id, speaker = sender
    inbound = Inbound(
        # Update ids restart after a quiet week, and both kinds of id are counted per bot.
        key=f"telegram:{me.id}:{update.update_id}:{chat}:{message.message_id}",
        session_id=f"telegram:{chat}:{topic}" if topic else f"telegram:{chat}",
        sender=f"telegram:{sender_id}",
        speaker=well_formed(speaker),
        text=text,
        at=message.date.timestamp(),
        addressed=not in_group or mentioned or _replies_to(message, me),
        in_group=in_group,
        quoted=well_formed(_quoted(message)),
    )
    return Incoming(inbound, places=(str(chat),), attachment=attachment)


def _sender(message: Message) -> tuple[int, str] | None:
    if chat := message.sender_chat:
        return chat.id, message.author_signature or chat.effective_name or str(chat.id)
    user = message.from_user
    if user is None or user.is_bot or user.id in _PLACEHOLDER_USERS:
        return None
    return user.id, user.full_name


def _topic(message: Message) -> int | None:
    # A plain reply in a supergroup has a thread id too, and sending that one back fails.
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
        return message.quote.text
    quoted = _replied_to(message)
    return (quoted.text or quoted.caption or "") if quoted else ""


def _text(message: Message, me: User) -> tuple[str, bool]:
    """The text or caption without a leading mention of the bot, and whether it has any."""
    text = well_formed(message.text or message.caption or "")
    units = text.encode("utf-16-le")
    for entity in message.entities or message.caption_entities:
        span = units[2 * entity.offset : 2 * (entity.offset + entity.length)]
        label = span.decode("utf-16-le", "replace")
        by_name = entity.type == MessageEntity.MENTION and label.lower() == me.name.lower()
        by_id = entity.user is not None and entity.user.id == me.id
        if by_name or by_id:
            return without_mention(text, label) if entity.offset == 0 else text, True
    return text, False
