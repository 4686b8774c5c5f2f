"""What a Telegram message holds: its words, its files, and whatever else."""

from contextlib import suppress
from typing import Any

from telegram import (
    Message,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
)

from channels.outbox.splitting import with_link_targets
from channels.telegram.rich import MEDIA, nodes, rich_text
from runtime.messages import Attachment, Media
from runtime.tokens import well_formed

_WIDEST_PHOTO = 1600  # pixels; models scale larger ones down
_UNOPENED = (
    ("animation", "animation"),
    ("video", "video"),
    ("video_note", "video"),
    ("poll", "poll"),
    ("checklist", "checklist"),
    ("dice", "dice"),
    ("game", "game"),
    ("story", "story"),
    ("paid_media", "paid media"),
    ("invoice", "invoice"),
    ("giveaway", "giveaway"),
)
# The fields of a message that tells of an event, and holds nothing that a person has said.
SERVICE = frozenset(
    """
    boost_added channel_chat_created chat_background_set chat_owner_changed chat_owner_left
    chat_shared checklist_tasks_added checklist_tasks_done community_chat_added
    community_chat_joined community_chat_removed connected_website delete_chat_photo
    direct_message_price_changed forum_topic_closed forum_topic_created forum_topic_edited
    forum_topic_reopened general_forum_topic_hidden general_forum_topic_unhidden gift
    gift_upgrade_sent giveaway_completed giveaway_created giveaway_winners group_chat_created
    left_chat_member managed_bot_created message_auto_delete_timer_changed migrate_from_chat_id
    migrate_to_chat_id new_chat_members new_chat_photo new_chat_title paid_message_price_changed
    pinned_message poll_option_added poll_option_deleted proximity_alert_triggered
    refunded_payment successful_payment suggested_post_approval_failed suggested_post_approved
    suggested_post_declined suggested_post_paid suggested_post_refunded supergroup_chat_created
    unique_gift users_shared video_chat_ended video_chat_participants_invited
    video_chat_scheduled video_chat_started write_access_allowed
    """.split()  # noqa: SIM905 - as a list it would fill a page
)


def is_service(message: Message) -> bool:
    return any(getattr(message, field, None) or field in message.api_kwargs for field in SERVICE)


def rich(message: Message) -> object:
    """The message's `rich_message` field as JSON, or None."""
    return message.api_kwargs.get("rich_message")


def words(message: Message) -> str:
    """The text or caption, or a line that describes a sticker, a location or a contact."""
    if text := message.text or message.caption:
        return with_link_targets(text, message.entities or message.caption_entities)
    if text := rich_text(rich(message)):
        return text
    if sticker := message.sticker:
        kind, details = "sticker", [sticker.emoji]
    elif place := message.location:
        venue = [message.venue.title, message.venue.address] if message.venue else []
        kind, details = "location", [*venue, f"{place.latitude:.5f}, {place.longitude:.5f}"]
    elif contact := message.contact:
        name = f"{contact.first_name} {contact.last_name or ''}".strip()
        kind, details = "contact", [name, contact.phone_number]
    else:
        return ""
    known = ", ".join(filter(None, details))
    return well_formed(f"[{kind}: {known}]" if known else f"[{kind}]")


def attachments(message: Message) -> tuple[Attachment, ...]:
    return tuple(file for part in (message, *_media_blocks(message)) for file in _file(part))


def _file(message: Message) -> tuple[Attachment, ...]:
    if message.photo:
        sizes = sorted(message.photo, key=lambda size: size.width * size.height)
        fitting = [size for size in sizes if max(size.width, size.height) <= _WIDEST_PHOTO]
        photo = fitting[-1] if fitting else sizes[0]
        return (Attachment(Media.PHOTO, photo.file_id, "", "image/jpeg", photo.file_size or 0),)
    file = message.voice or message.audio or message.document
    if file is None or message.animation:  # an animation has `document` too
        return ()
    kind = Media.FILE if message.document else Media.VOICE
    name = well_formed(getattr(file, "file_name", None) or "")
    media_type = well_formed(file.mime_type or ("audio/ogg" if message.voice else ""))
    return (Attachment(kind, file.file_id, name, media_type, file.file_size or 0),)


def unopened(message: Message) -> str:
    """The kind of an attachment that cannot be opened, such as "video", or "" if there is none."""
    if message.live_photo and not message.photo:
        return "live photo"
    parts = message, *_media_blocks(message)
    return next((name for part in parts for field, name in _UNOPENED if getattr(part, field)), "")


def _media_blocks(message: Message) -> list[Message]:
    """Each file of a rich message, as if it had come in a message of its own."""
    found = []
    for node in nodes(rich(message)):
        if isinstance(node, dict) and (kind := node.get("type")) in MEDIA:
            file: dict[str, Any] = {kind.removesuffix("_note"): node.get(kind)}
            # A block of another shape than expected must not cost the message its words.
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                found.append(Message.de_json({"message_id": 0, "date": 1, "chat": None} | file))
    return found


def forwarded_from(message: Message) -> str:
    name: str | None
    match message.forward_origin:
        case None:
            return ""
        case MessageOriginUser(sender_user=user):
            name = user.full_name
        case MessageOriginHiddenUser(sender_user_name=hidden):
            name = hidden
        case MessageOriginChat(sender_chat=chat) | MessageOriginChannel(chat=chat):
            name = chat.effective_name
        case _:
            name = None
    return well_formed(name or "someone")
