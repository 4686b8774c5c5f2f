"""Turns a Discord message into what the program needs to know about it."""

import re

import discord

from channels.base import UNKNOWN_KIND, Incoming
from channels.discord.attachments import attachments_of, is_video
from channels.outbox.splitting import without_mention
from runtime.messages import Inbound, of_replied_to
from runtime.tokens import well_formed

_MENTION = re.compile(r"<(@&|@|#)!?([0-9]{1,20})>")
_ADDRESSED_COMMAND = re.compile(r"(/\w+)(<@[!&]?[0-9]+>)")
_STARTER = discord.MessageType.thread_starter_message  # it shows what a thread was started from
_SPOKEN = (discord.MessageType.default, discord.MessageType.reply, _STARTER)
# A type that the library does not know may be a new way to write, so it is not among these.
_SERVICE = frozenset(discord.MessageType).difference(_SPOKEN)
_EMOJI = re.compile(r"<a?(:\w+:)[0-9]{1,20}>")
_UNNAMED = "someone"  # Discord does not say who wrote a forwarded message


def read_message(message: discord.Message, me: int) -> Incoming | None:
    """None unless a person wrote the message. Also None for a command to another bot."""
    author = message.author
    if author.bot or author.system or message.webhook_id or message.type in _SERVICE:
        return None
    # Discord offers the bot's managed role under the bot's own name, so people pick either.
    role = message.guild.self_role if message.guild else None
    names = [f"<@{me}>", f"<@!{me}>", *([role.mention] if role else [])]
    forwarded = _forwarded_from(message)
    in_group = not isinstance(message.channel, discord.DMChannel)
    if forwarded or not message.content:
        text = _with_embeds(message)
    elif (own := _without_names(message.content, names)) is None and in_group:
        return None
    else:
        text = own or message.content
    text, unopened = _text(text, message), _unopened_kind(message)
    if not (text or unopened or message.attachments):
        unopened = "forwarded message" if forwarded else UNKNOWN_KIND

    by_role = role is not None and role in message.role_mentions
    mentioned = not forwarded and (by_role or any(user.id == me for user in message.mentions))
    roles = author.roles if isinstance(author, discord.Member) else []
    quoted = None if forwarded else _replied_to(message)
    inbound = Inbound(
        key=f"discord:{message.id}",
        session_id=f"discord:{message.channel.id}",
        sender=f"discord:{author.id}",
        speaker=well_formed(author.display_name),
        text=text,
        at=message.created_at.timestamp(),
        addressed=not in_group or mentioned or (quoted is not None and quoted.author.id == me),
        in_group=in_group,
        quoted=_text(_with_embeds(quoted), quoted) if quoted else "",
        quoted_from=f"discord:{quoted.author.id}" if quoted and not quoted.author.bot else "",
        attachments=(
            *attachments_of(message),
            *of_replied_to(attachments_of(quoted) if quoted else ()),
        ),
        ref=str(message.id),
        chat_title=_title(message),
    )
    return Incoming(
        inbound,
        places=_places(message),
        roles=tuple(str(held.id) for held in roles if not held.is_default()),
        attachment=unopened,
        quoted_attachment=_unopened_kind(quoted) if quoted else "",
        forwarded_from=forwarded,
        mentions=tuple(
            (_readable(found, message), f"discord:{found[2]}")
            for found in _MENTION.finditer(message.content)
            if found[1] == "@" and int(found[2]) != me
        ),
    )


def read_edit(message: discord.Message, me: int) -> Incoming | None:
    incoming = read_message(message, me)
    if incoming is None or message.edited_at is None:
        return None
    # A pin or an embed reports the edit again, with its time cut to milliseconds. The key is the
    # same then, so the inbox drops the repeat.
    when = message.edited_at.isoformat(timespec="milliseconds")
    return incoming.as_edit(f"{incoming.message.key}:{when}", message.edited_at.timestamp())


def _without_names(text: str, names: list[str]) -> str | None:
    """Remove the bot's name from the front or from a command. None for another bot's command."""
    for name in names:
        text = without_mention(text, name)
    if command := _ADDRESSED_COMMAND.match(text):
        return command[1] + text[command.end() :] if command[2] in names else None
    return text


def _places(message: discord.Message) -> tuple[str, ...]:
    channel = message.channel
    parent = channel.parent_id if isinstance(channel, discord.Thread) else None
    server = message.guild.id if message.guild else None
    return tuple(str(place) for place in (channel.id, parent, server) if place)


def _title(message: discord.Message) -> str:
    """Empty for a direct chat, and for a channel that is not in the library's cache."""
    name, guild = getattr(message.channel, "name", None), message.guild
    return well_formed(f"#{name} ({guild.name})") if name and guild else ""


def _replied_to(message: discord.Message) -> discord.Message | None:
    quoted = message.reference.resolved if message.reference else None
    return quoted if isinstance(quoted, discord.Message) else None


def _forwarded_from(message: discord.Message) -> str:
    if message.type is _STARTER:
        origin = _replied_to(message)
        return well_formed(origin.author.display_name) if origin else _UNNAMED
    return _UNNAMED if message.message_snapshots else ""


def _with_embeds(message: discord.Message) -> str:
    """Bots and webhooks often say everything in embeds."""
    lines = [message.content]
    for embed in (each for each in message.embeds if each.type == "rich"):
        lines += [embed.title or "", embed.description or ""]
        lines += [f"{field.name}: {field.value}" for field in embed.fields]
    return "\n".join(filter(None, lines))


def _text(content: str, message: discord.Message) -> str:
    content = _MENTION.sub(lambda found: _readable(found, message), _EMOJI.sub(r"\1", content))
    channel = message.channel
    # The first message of a forum post has the post's own id.
    title = channel.name if isinstance(channel, discord.Thread) and channel.id == message.id else ""
    stickers = [f"[sticker: {sticker.name}]" for sticker in message.stickers]
    return well_formed("\n\n".join(filter(None, [title, content, *stickers])))


def _readable(mention: re.Match[str], message: discord.Message) -> str:
    # `Message.clean_content` would also put invisible characters into what the person wrote.
    kind, number, guild = mention[1], int(mention[2]), message.guild
    if kind == "@":
        user = discord.utils.get(message.mentions, id=number)
        return f"@{user.display_name if user else number}"
    if kind == "@&":
        role = guild.get_role(number) if guild else None
        return f"@{role.name if role else number}"
    channel = guild.get_channel_or_thread(number) if guild else None
    return f"#{channel.name if channel else number}"


def _unopened_kind(message: discord.Message) -> str:
    if any(map(is_video, message.attachments)):
        return "video"
    return "poll" if message.poll is not None else ""
