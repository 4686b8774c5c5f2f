"""What the Bot API checks in a request's parameters. Each function returns what it has read."""

import json
import re
import struct
from urllib.parse import urlsplit

from aiohttp import web

_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link"}
_TYPES = _STYLES | {"blockquote", "expandable_blockquote", "url", "email", "text_mention"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


def _require(condition, fault):
    if not condition:
        raise Refusal(400, f"Bad Request: {fault}")


def units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def nested(params, name, default):
    value = params.get(name, default)
    return json.loads(value) if isinstance(value, str) else value


def text(params):
    words = params.get("text", "")
    _require(words.strip(), "message text is empty")
    _require(units(words) <= 4096, "message is too long")
    return words


def entities(params):
    _require("parse_mode" not in params, "can't parse entities: markup is not emulated")
    found = nested(params, "entities", [])
    # Telegram drops the rest in silence, which no test would notice.
    _require(len(found) <= 100, "ENTITIES_TOO_LONG")
    edges = [0]
    for character in params.get("text", "") if found else "":
        edges.append(edges[-1] + units(character))
    for entity in found:
        _require(entity["type"] in _TYPES, "can't parse MessageEntity: unsupported type")
        ends = {entity["offset"], entity["offset"] + entity["length"]}
        _require(entity["length"] > 0 and ends.issubset(edges), "ENTITY_BOUNDS_INVALID")
        if entity["type"] == "text_mention":
            _require(entity.get("user", {}).get("id", 0) > 0, "user not found")
        if entity["type"] == "text_link":
            url = entity.get("url", "")
            valid = re.match(r"https?://[^\s/]+\.[^\s/]|tg://|mailto:", url, re.IGNORECASE)
            _require(valid, f"entity URL '{url}' is invalid: wrong HTTP URL")
    return tuple(found)


def notified(words, found):
    """The ids and the @usernames that a message mentions. The server finds the latter itself."""
    opaque = [e for e in found if e["type"] in ("code", "pre", "text_link", "text_mention")]
    names = [
        match[1]
        for match in re.finditer(r"https?://\S+|\B(@[A-Za-z0-9_]{2,32})\b", words)
        if not any(0 <= units(words[: match.start()]) - e["offset"] < e["length"] for e in opaque)
    ]
    return [*(e["user"]["id"] for e in found if e["type"] == "text_mention"), *filter(None, names)]


def buttons(params):
    rows = nested(params, "reply_markup", {}).get("inline_keyboard", [])
    found = tuple((key["text"], key.get("callback_data", "")) for row in rows for key in row)
    _require(all(label and 0 < len(data.encode()) <= 64 for label, data in found), "BUTTON_INVALID")
    return found


def upload(params, field, limit):
    file, caption = params.get(field), params.get("caption", "")
    _require(isinstance(file, web.FileField), f"there is no {field} in the request")
    with file.file as stream:
        data = stream.read()
    _require(data, "file must be non-empty")
    if len(data) > limit:
        raise Refusal(413, "Request Entity Too Large")
    _require(units(caption) <= 1024, "message caption is too long")
    return file.filename, data, caption


def photo(data):
    if not data.startswith(b"\xff\xd8\xff"):
        _require(data.startswith(b"\x89PNG") and data[12:16] == b"IHDR", "IMAGE_PROCESS_FAILED")
        short, long = sorted(struct.unpack(">II", data[16:24]))
        _require(short + long <= 10_000 and long <= 20 * short, "PHOTO_INVALID_DIMENSIONS")


def is_voice(data):
    """Ogg Opus, MP3 or M4A."""
    is_opus = data.startswith(b"OggS") and data[28:36] == b"OpusHead"
    return (
        is_opus or data.startswith((b"ID3", b"\xff\xfb", b"\xff\xf3")) or data[4:11] == b"ftypM4A"
    )


def commands(params):
    menu = [(item["command"], item["description"]) for item in nested(params, "commands", [])]
    _require(len(menu) <= 100, "BOT_COMMANDS_TOO_MUCH")
    for name, description in menu:
        _require(re.fullmatch(r"[a-z0-9_]{1,32}", name), "BOT_COMMAND_INVALID")
        _require(0 < len(description) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
    return menu


def audience(params):
    """A menu's chat and language code."""
    scope, code = nested(params, "scope", {"type": "default"}), params.get("language_code", "")
    _require(scope["type"] in ("default", "chat"), "BOT_COMMAND_SCOPE_INVALID")
    _require(re.fullmatch("(?:[a-z]{2})?", code), "invalid language code specified")
    return int(scope["chat_id"]) if scope["type"] == "chat" else None, code


def webhook(params):
    """Like a self-hosted server it takes plain HTTP, but it posts to loopback alone."""
    url = urlsplit(params.get("url", ""))
    _require(url.hostname == "127.0.0.1", "bad webhook: the address is not allowed")
    secret = params.get("secret_token", "")
    _require(re.fullmatch(r"[\w-]{0,256}", secret, re.ASCII), "secret token is invalid")


def passes_privacy(message, me):
    """Whether a bot in privacy mode gets this message of a group."""
    words = message.get("text") or ""
    quoted = message.get("reply_to_message") or {}
    return (
        bool(re.match(rf"/\w+@{me['username']}\b", words))
        or (quoted.get("from") == me and "forum_topic_created" not in quoted)
        or any(field.startswith("migrate_") for field in message)
    )
