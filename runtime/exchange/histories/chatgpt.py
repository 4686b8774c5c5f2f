"""The conversations of ChatGPT's data export."""

import re
from typing import Any

from pydantic import Field

from runtime.exchange.histories.conversations import OTHER_BRANCHES, branch, conversations
from runtime.exchange.histories.shapes import Exported, Reading, joined, tag
from runtime.exchange.histories.spool import Line
from runtime.exchange.histories.stream import JsonStream
from runtime.exchange.mend import SOURCE
from runtime.exchange.times import Moment
from runtime.messages import Kind

# The app draws these as citations and widgets. Only an entity's second item is part of the text.
_MARKUP = re.compile(
    r'\ue200(?:entity\ue202\["[^"]*", ?"([^"]*)")?[^\ue200\ue201]*\ue201'
    r"|[\ue203\ue204\ue206]|【\d+(?::\d+)?†[^【】]*】"
)


class _Author(Exported):
    role: str


class _Content(Exported):
    content_type: str = "text"
    parts: tuple[Any, ...] = ()


class _Attachment(Exported):
    name: str = ""


class _Metadata(Exported):
    is_visually_hidden_from_conversation: bool = False
    attachments: tuple[_Attachment, ...] = ()


class _Message(Exported):
    author: _Author
    create_time: Moment | None = None
    content: _Content = Field(default_factory=_Content)
    recipient: str = "all"  # or the tool that it calls
    metadata: _Metadata = Field(default_factory=_Metadata)

    @property
    def is_shown(self) -> bool:
        return (
            self.author.role in ("user", "assistant")
            and self.recipient == "all"
            and self.content.content_type in ("text", "multimodal_text")
            and not self.metadata.is_visually_hidden_from_conversation
        )


class _Node(Exported):
    parent: str = ""
    message: _Message | None = None


class _Conversation(Exported):
    id: str = ""
    title: str = ""
    create_time: Moment | None = None
    update_time: Moment | None = None
    mapping: dict[str, _Node]
    current_node: str = ""


def read(stream: JsonStream, reading: Reading) -> None:
    for conversation in conversations(stream, _Conversation):
        chat, nodes = reading.spool.new_chat(), conversation.mapping
        chat.title, chat.id = conversation.title, conversation.id
        parents = {name: node.parent for name, node in nodes.items()}
        path = branch(parents, _leaf(conversation, reading))
        others = (nodes[name].message for name in nodes.keys() - path)
        chat.notes[OTHER_BRANCHES] = sum(bool(message and message.is_shown) for message in others)
        messages = [message for name in path if (message := nodes[name].message)]
        times = (conversation.create_time, *(message.create_time for message in messages))
        moment = next(filter(None, times), conversation.update_time)
        for message in messages:
            if not message.is_shown:
                chat.notes["with instructions, reasoning, or a tool's call or result"] += 1
                continue
            moment, is_user = message.create_time or moment, message.author.role == "user"
            at = reading.seconds(moment) if moment else reading.now
            kind, speaker = (Kind.USER, "") if is_user else (Kind.ASSISTANT, "ChatGPT")
            reading.spool.add(chat, Line(kind, _text(message), at, SOURCE, speaker))


def _leaf(conversation: _Conversation, reading: Reading) -> str:
    """The end of the branch that was open, or else of the newest."""
    nodes = conversation.mapping
    if conversation.current_node in nodes:
        return conversation.current_node

    def written(name: str) -> float:
        message = nodes[name].message
        return reading.seconds(message.create_time) if message and message.create_time else 0.0

    leaves = nodes.keys() - {node.parent for node in nodes.values()}
    return max(sorted(leaves), key=written, default="")


def _text(message: _Message) -> str:
    parts = [_MARKUP.sub(r"\1", _part(part)) for part in message.content.parts]
    return joined(*parts, *(tag("file", file.name) for file in message.metadata.attachments))


def _part(part: object) -> str:
    match part:
        case str(text) | {"text": str(text)}:  # the latter: what was said aloud
            return text
        case {"content_type": "image_asset_pointer"}:
            return tag("image")
    return ""
