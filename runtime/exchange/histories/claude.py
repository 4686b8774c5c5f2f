"""The conversations of Claude's data export."""

from collections.abc import Sequence
from typing import Any

from runtime.exchange.histories.conversations import OTHER_BRANCHES, branch, conversations
from runtime.exchange.histories.shapes import Exported, Reading, joined, tag
from runtime.exchange.histories.spool import Line
from runtime.exchange.histories.stream import JsonStream
from runtime.exchange.mend import SOURCE
from runtime.exchange.times import Moment
from runtime.messages import Kind


class _File(Exported):
    file_name: str = ""
    extracted_content: str = ""  # a long paste is stored so too


class _Message(Exported):
    uuid: str = ""
    parent_message_uuid: str = ""
    sender: str
    created_at: Moment
    text: str = ""
    content: tuple[dict[str, Any], ...] = ()
    attachments: tuple[_File, ...] = ()
    files: tuple[_File, ...] = ()


class _Account(Exported):
    uuid: str = ""


class _Conversation(Exported):
    uuid: str = ""
    account: _Account | None = None
    name: str = ""
    chat_messages: tuple[_Message, ...]
    current_leaf_message_uuid: str = ""


def read(stream: JsonStream, reading: Reading) -> None:
    for conversation in conversations(stream, _Conversation):
        chat, messages = reading.spool.new_chat(), _shown(conversation, reading)
        chat.title, chat.id = conversation.name, conversation.uuid
        chat.owner = conversation.account.uuid if conversation.account else ""
        chat.notes[OTHER_BRANCHES] = len(conversation.chat_messages) - len(messages)
        for message in messages:
            is_user, at = message.sender != "assistant", reading.seconds(message.created_at)
            kind, speaker = (Kind.USER, "") if is_user else (Kind.ASSISTANT, "Claude")
            reading.spool.add(chat, Line(kind, _text(message), at, SOURCE, speaker))


def refuse_links(stream: JsonStream, _: Reading) -> None:
    """For the manifest, which is the file that Claude's email leads to."""
    raise stream.fault("it holds only links; download conversations-000.zip, and import that")


def _shown(conversation: _Conversation, reading: Reading) -> Sequence[_Message]:
    """The open or else the newest branch. Older exports name no parents, and are kept whole."""
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages}
    parents = {message.uuid: message.parent_message_uuid for message in messages}
    answers = [message for message in messages if message.sender == "assistant"]
    if len(by_id) < len(messages) or not answers:
        return messages
    if not all(answer.parent_message_uuid in by_id for answer in answers):
        return messages
    newest = max(reversed(messages), key=lambda message: reading.seconds(message.created_at))
    leaf = by_id.get(conversation.current_leaf_message_uuid, newest)
    return [by_id[name] for name in branch(parents, leaf.uuid)]


def _text(message: _Message) -> str:
    """Where there are blocks, `text` holds the reasoning and placeholders for tools too."""
    said = joined(*map(_block, message.content)) if message.content else message.text
    files = [file.file_name for file in message.files]
    attached = [(file.file_name, file.extracted_content) for file in message.attachments]
    attached += [(name, "") for name in files if name not in dict(attached)]
    return joined(said, *(joined(tag("file", name), content) for name, content in attached))


def _block(block: dict[str, Any]) -> str:
    match block:
        case {"type": "text" | "voice_note", "text": str(text)}:
            return text
        case {"type": "tool_use", "name": "artifacts", "input": {"content": str(text)} as made}:
            return joined(tag("artifact", made.get("title")), text)
        case {"type": "tool_use", "name": "create_file", "input": {"file_text": str(text)} as made}:
            return joined(tag("file", str(made.get("path", "")).rpartition("/")[2]), text)
    return ""
