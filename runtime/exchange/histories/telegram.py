"""Telegram Desktop's `result.json`: one chat, or a whole account."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from runtime.exchange.histories.shapes import Exported, Reading, forwarded, joined, tag
from runtime.exchange.histories.spool import FoundChat, Line
from runtime.exchange.histories.stream import JsonStream
from runtime.exchange.mend import SOURCE
from runtime.exchange.times import Moment
from runtime.messages import Kind

_PEER = re.compile(r"(user|chat|channel)?(-?[0-9]{1,19})")
_CHANNELS = 10**12  # the Bot API's id of a supergroup or channel is minus this, less its own
_OLD_SHIFT = 2**32  # until 2021, exports added this to a person's id, and twice it to a group's
_GROUPS = {"private_group": "chat", "private_supergroup": "channel", "public_supergroup": "channel"}
_Number = Annotated[int, Field(gt=-(2**63), lt=2**63)]
_Peer = Annotated[str, Field(pattern=f"^{_PEER.pattern}$")]


class _Chat(Exported):
    name: str = ""
    type: str = ""
    id: _Number = 0


class _Message(Exported):
    id: _Number = 0
    type: str = "message"
    action: str = ""
    date: Moment | None = None  # in the time zone of the computer that exported it
    date_unixtime: Moment | None = None
    sender: str = Field("", alias="from")
    from_id: _Peer = ""
    author: str = ""  # an admin's signature
    forwarded_from: str = ""
    forwarded_from_id: _Peer = ""
    reply_to_message_id: _Number = 0
    reply_to_peer_id: str = ""
    text: str | list[str | dict[str, Any]] = ""
    rich_message: dict[str, Any] | None = None
    photo: str = ""
    file: str = ""
    file_name: str = ""
    media_type: str = "file"
    sticker_emoji: str = ""
    place_name: str = ""
    address: str = ""
    location_information: dict[str, Any] | None = None
    contact_information: dict[str, Any] | None = None
    poll: dict[str, Any] | None = None
    todo_list: dict[str, Any] | None = None


def read(stream: JsonStream, reading: Reading, within: str = "") -> None:
    """An account is an object like a chat's, with lists of chats in place of messages."""
    header: dict[str, object] = {}
    messages = _Messages(reading)
    for key in stream.fields():
        if key == "messages":
            for number in stream.items("messages"):
                stream.place = f"{within}message {number}"
                messages.add(stream, stream.shaped(_Message, stream.value()))
            stream.place = within.removesuffix(", ")
        elif key in ("chats", "left_chats") and not within:
            _read_chats(stream, reading, key)
        elif key in _Chat.model_fields:
            header[key] = stream.value()
        else:
            stream.skip()
    messages.belong_to(stream.shaped(_Chat, header))


def _read_chats(stream: JsonStream, reading: Reading, name: str) -> None:
    for key in stream.fields(name):
        if key != "list":
            stream.skip()
            continue
        for number in stream.items(f"{name}.list"):
            stream.place = f"{name.removesuffix('s').replace('_', ' ')} {number}"
            read(stream, reading, f"{stream.place}, ")
    stream.place = ""


class _Messages:
    """One chat's messages. What the chat is may be told only after them."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._chat: FoundChat = reading.spool.new_chat()
        self._first_senders: set[str] = set()
        self._is_forum = False
        self._is_old = False

    def add(self, stream: JsonStream, message: _Message) -> None:
        spool, chat = self._reading.spool, self._chat
        topic = self._topic(message)
        if message.type != "message":
            chat.notes["about the chat itself, such as joins and pins"] += 1
            return
        if not (moment := message.date_unixtime or message.date):
            raise stream.fault("date is missing")
        source, text = self._source(message), joined(_words(message), *_media(message))
        if len(self._first_senders) < 2:
            self._first_senders.add(source)
        if message.forwarded_from or message.forwarded_from_id:
            text = forwarded(text, message.forwarded_from)
        speaker = message.author or message.sender or "Deleted Account"
        at, author = self._reading.seconds(moment), _person(message.forwarded_from_id)
        spool.add(chat, Line(Kind.CONTEXT, text, at, source, speaker, author), topic)

    def belong_to(self, header: _Chat) -> None:
        chat = self._chat
        chat.title = header.name or header.type.replace("_", " ")
        number = header.id % _OLD_SHIFT if self._is_old else header.id
        chat.id, chat.is_group = str(number or ""), header.type in _GROUPS
        chat.bots.update(self._reading.bots)
        if chat.is_group and number:
            chat.session_id = _person(f"{_GROUPS[header.type]}{number}")
        elif header.type == "bot_chat":  # a bot knows such a chat by the person's id
            chat.bots.add(_person(chat.id))
            chat.session_id = min(self._first_senders - chat.bots - {SOURCE}, default="")

    def _source(self, message: _Message) -> str:
        peer = message.from_id
        if peer.isdigit() and int(peer) > _OLD_SHIFT and not message.date_unixtime:
            kind, number = divmod(int(peer), _OLD_SHIFT)
            self._is_old, peer = True, f"{'user' if kind == 1 else 'channel'}{number}"
        return _person(peer) or SOURCE

    def _topic(self, message: _Message) -> int:
        """Only replies tell the topic: to its first message, or to another that is in it."""
        spool, topic = self._reading.spool, 0
        if message.action == "topic_created":
            self._is_forum, topic = True, message.id
        elif self._is_forum and message.reply_to_message_id and not message.reply_to_peer_id:
            topic = spool.topic_of(self._chat, message.reply_to_message_id)
        if topic > 1:  # General, which is the chat itself, has the id 1
            spool.note_topic(self._chat, message.id, topic)
        return topic


def _person(peer: str) -> str:
    """The id that the Bot API has for a peer such as `user1001` or `channel500`."""
    if not (found := _PEER.fullmatch(peer)):
        return ""
    kind, number = found[1], int(found[2])
    if number > 0 and kind in ("chat", "channel"):
        number = -number - _CHANNELS * (kind == "channel")
    return f"telegram:{number}"


def _words(message: _Message) -> str:
    return _text(message.rich_message or message.text)


def _text(node: object) -> str:
    """Of a text with entities, or of a rich message's blocks."""
    if isinstance(node, list):
        return "".join(map(_text, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    text = _text(node.get("text") or node.get("source"))
    if (link := node.get("href")) and link != text:
        text = f"{text} ({link})"
    nested = (_texts(node.get(name)) for name in ("blocks", "items", "rows", "answers"))
    cells = " | ".join(_texts(node.get("cells")))
    return joined(text, cells, *(line for lines in nested for line in lines)) or text


def _texts(nodes: object) -> list[str]:
    return [*map(_text, nodes)] if isinstance(nodes, list) else []


def _media(message: _Message) -> Iterator[str]:
    if message.photo:
        yield tag("photo")
    elif message.media_type == "sticker":
        yield tag("sticker", message.sticker_emoji)
    elif message.file:
        yield tag(message.media_type.replace("_", " "), message.file_name)
    if (point := message.location_information) or message.place_name:
        coordinates = (point.get("latitude"), point.get("longitude")) if point else ()
        yield tag("location", message.place_name, message.address, *coordinates)
    if contact := message.contact_information:
        name = f"{contact.get('first_name') or ''} {contact.get('last_name') or ''}".strip()
        yield tag("contact", name, contact.get("phone_number"))
    for kind, items in (("poll", message.poll), ("checklist", message.todo_list)):
        if items:
            title = _text(items.get("question") or items.get("title"))
            yield tag(kind, title, *_texts(items.get("answers")))
