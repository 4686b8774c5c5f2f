"""DiscordChatExporter's JSON: one channel or thread."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from runtime.exchange.histories.shapes import Exported, Reading, forwarded, joined, tag
from runtime.exchange.histories.spool import Line
from runtime.exchange.histories.stream import JsonStream
from runtime.exchange.times import Moment
from runtime.messages import Kind

# The exporter makes up a sentence for these. It writes a type that it has no name for as a number.
_NOTIFICATIONS = frozenset(
    {"RecipientAdd", "RecipientRemove", "Call", "ChannelNameChange", "ChannelIconChange"}
    | {"ChannelPinnedMessage", "GuildMemberJoin", "ThreadCreated", *map(str, range(1, 19))}
)
_Id = Annotated[str, Field(pattern="^[0-9]{1,20}$")]


class _Channel(Exported):
    id: _Id
    type: str = ""
    name: str = ""


class _Header(Exported):
    channel: _Channel


class _User(Exported):
    id: _Id
    name: str = ""
    nickname: str = ""
    is_bot: bool = Field(False, alias="isBot")


class _Named(Exported):
    """An attachment, a sticker, or a field of an embed."""

    name: str = ""
    file_name: str = Field("", alias="fileName")
    value: str = ""


class _Embed(Exported):
    title: str = ""
    description: str = ""
    fields: tuple[_Named, ...] = ()


class _Body(Exported):
    content: str = ""
    attachments: tuple[_Named, ...] = ()
    stickers: tuple[_Named, ...] = ()
    embeds: tuple[_Embed, ...] = ()


class _Message(_Body):
    type: str = "Default"
    timestamp: Moment
    author: _User
    mentions: tuple[_User, ...] = ()
    forward: _Body | None = Field(None, alias="forwardedMessage")


def read(stream: JsonStream, reading: Reading) -> None:
    chat, header = reading.spool.new_chat(), {}
    for key in stream.fields():
        if key == "channel":
            header[key] = stream.value()
        elif key != "messages":
            stream.skip()
        else:
            for number in stream.items("messages"):
                stream.place = f"message {number}"
                message = stream.shaped(_Message, stream.value())
                if message.type in _NOTIFICATIONS:
                    chat.notes["about the chat itself, such as joins and pins"] += 1
                else:
                    reading.spool.add(chat, _line(message, reading))
            stream.place = ""
    channel = stream.shaped(_Header, header).channel
    chat.title, chat.id, chat.session_id = channel.name, channel.id, f"discord:{channel.id}"
    chat.is_group = channel.type != "DirectTextChat"


def _line(message: _Message, reading: Reading) -> Line:
    author, text = message.author, message.content
    for user in message.mentions:  # a running bot drops the mention that addresses it
        for mention in (f"@{user.nickname or user.name} ", f"<@{user.id}> ") * user.is_bot:
            text = text.removeprefix(mention)
    parts = [text, *_extras(message, embeds=author.is_bot)]
    if body := message.forward:
        parts.append(forwarded(joined(body.content, *_extras(body, embeds=True))))
    kind, at = Kind.ASSISTANT if author.is_bot else Kind.CONTEXT, reading.seconds(message.timestamp)
    return Line(kind, joined(*parts), at, f"discord:{author.id}", author.nickname or author.name)


def _extras(body: _Body, *, embeds: bool) -> Iterator[str]:
    """A person's embeds are only previews of their links."""
    yield from (tag("file", file.file_name) for file in body.attachments)
    yield from (tag("sticker", sticker.name) for sticker in body.stickers)
    for embed in body.embeds * embeds:
        yield joined(
            embed.title, embed.description, *(f"{f.name}: {f.value}" for f in embed.fields)
        )
