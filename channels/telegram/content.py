"""What a Telegram message holds: its words, its files, and whatever else."""

from telegram import (
    Message,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
)

from channels.split import label_of as label_of
from channels.split import with_link_targets as with_link_targets
from runtime.context.estimate import well_formed
from runtime.messages import Attachment, Media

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


def words(message: Message) -> str:
    """The text or caption, or a line in place of what is as good as text."""
    if text := message.text or message.caption:
        return with_link_targets(text, message.entities or message.caption_entities)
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
    """The name of what came with it that nothing here can open."""
    if message.live_photo and not message.photo:
        return "live photo"
    return next((name for field, name in _UNOPENED if getattr(message, field)), "")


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
