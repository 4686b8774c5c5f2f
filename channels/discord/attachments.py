"""A message's files: recorded when the message arrives, and downloaded when its turn starts."""

import discord

from channels.base import FetchFailed
from channels.discord.client import OUTAGES, Client, describe
from channels.files import check_size, read_capped
from runtime.messages import Attachment, Media
from runtime.tokens import well_formed

_PHOTOS = ("image/jpeg", "image/png", "image/gif", "image/webp")
_EXPIRED = (403, 404)
_TIMEOUT = 120


def is_video(file: discord.Attachment) -> bool:
    return (file.content_type or "").startswith("video/")


def attachments_of(message: discord.Message) -> list[Attachment]:
    return [_to_attachment(file, message) for file in message.attachments if not is_video(file)]


def _to_attachment(file: discord.Attachment, message: discord.Message) -> Attachment:
    media_type = (file.content_type or "").partition(";")[0]
    kind = Media.PHOTO if media_type in _PHOTOS else Media.FILE
    return Attachment(
        Media.VOICE if message.flags.voice or file.is_voice_message() else kind,
        ref=f"{message.channel.id} {message.id} {file.id} {file.url}",
        name=well_formed(file.filename),
        media_type=media_type,
        size=file.size,
    )


async def download(client: Client, attachment: Attachment, limit: int) -> bytes:
    """A file's link expires in about a day. Then the message is fetched again for a new link."""
    check_size(attachment.size, limit)
    try:
        channel, message, file, url = attachment.ref.split(" ", 3)
        data = await _read(client, url, limit)
        if data is None:
            raw = await client.http.get_message(channel, message)
            renewed = discord.utils.get(client.parse_message(raw).attachments, id=int(file))
            data = await _read(client, renewed.url, limit) if renewed else None
    except OUTAGES as error:
        # A link's query is its signature, which would open the file to whoever reads the log.
        raise FetchFailed(describe(error).partition("?")[0]) from None
    if data is None:
        raise FetchFailed("Discord no longer has the file")
    return data


async def _read(client: Client, url: str, limit: int) -> bytes | None:
    """None if the link has expired."""
    async with client.anonymous(_TIMEOUT) as http, http.get(url, allow_redirects=False) as response:
        if response.status in _EXPIRED:
            return None
        if response.status != 200:
            raise FetchFailed(f"Discord's file server answered {response.status}")
        return await read_capped(response.content.iter_any(), limit)
