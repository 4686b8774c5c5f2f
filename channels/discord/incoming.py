"""Turns a Discord message into what the program needs to know about it."""

import re

import discord

from channels.base import Incoming
from channels.split import without_mention
from runtime.context.estimate import well_formed
from runtime.messages import Inbound

_MENTION = re.compile(r"<(@&|@|#)!?([0-9]{1,20})>")
_ADDRESSED_COMMAND = re.compile(r"(/\w+)(<@[!&]?[0-9]+>)")
_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
_MEDIA = (("image/", "photo"), ("video/", "video"), ("audio/", "audio"))


def read_message(message: discord.Message, me: int) -> Incoming | None:
    """Return None for all but a person's message, and for another bot's command."""
    author = message.author
    if author.bot or author.system or message.webhook_id or message.type not in _SPOKEN:
        return None
    # Discord offers the bot's managed role under the bot's own name, so people pick either.
    role = message.guild.self_role if message.guild else None
    names = [f"<@{me}>", f"<@!{me}>", *([role.mention] if role else [])]
    text = message.content
    for name in names:
        text = without_mention(text, name)
    if command := _ADDRESSED_COMMAND.match(text):
        if command[2] not in names:
            return None
        text = command[1] + text[command.end() :]
    attachment = _attachment(message)
    if not text and not attachment:
        return None

    in_group = not isinstance(message.channel, discord.DMChannel)
    by_role = role is not None and role in message.role_mentions
    mentioned = by_role or any(user.id == me for user in message.mentions)
    roles = author.roles if isinstance(author, discord.Member) else []
    quoted = _replied_to(message)
    inbound = Inbound(
        key=f"discord:{message.id}",
        session_id=f"discord:{message.channel.id}",
        sender=f"discord:{author.id}",
        speaker=well_formed(author.display_name),
        text=_with_names(text, message),
        at=message.created_at.timestamp(),
        addressed=not in_group or mentioned or (quoted is not None and quoted.author.id == me),
        in_group=in_group,
        quoted=_with_names(quoted.content, quoted) if quoted else "",
    )
    return Incoming(
        inbound,
        places=_places(message),
        roles=tuple(str(held.id) for held in roles if not held.is_default()),
        attachment=attachment,
    )


def _places(message: discord.Message) -> tuple[str, ...]:
    channel = message.channel
    parent = channel.parent_id if isinstance(channel, discord.Thread) else None
    server = message.guild.id if message.guild else None
    return tuple(str(place) for place in (channel.id, parent, server) if place)


def _replied_to(message: discord.Message) -> discord.Message | None:
    quoted = message.reference.resolved if message.reference else None
    return quoted if isinstance(quoted, discord.Message) else None


def _with_names(text: str, message: discord.Message) -> str:
    return well_formed(_MENTION.sub(lambda found: _readable(found, message), text))


def _readable(mention: re.Match[str], message: discord.Message) -> str:
    # `Message.clean_content` would also put invisible characters into what the person wrote.
    kind, number, guild = mention[1], int(mention[2]), message.guild
    if kind == "@":
        user = discord.utils.get(message.mentions, id=number)
        return f"@{user.display_name if user else number}"
    named = guild and (guild.get_role if kind == "@&" else guild.get_channel_or_thread)(number)
    return f"{kind[0]}{named.name if named else number}"


def _attachment(message: discord.Message) -> str:
    if message.flags.voice:
        return "voice message"
    if message.attachments:
        media_type = message.attachments[0].content_type or ""
        return next((name for prefix, name in _MEDIA if media_type.startswith(prefix)), "file")
    if message.stickers:
        return "sticker"
    if message.poll is not None:
        return "poll"
    return "forwarded message" if message.message_snapshots else ""
