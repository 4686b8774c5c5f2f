"""From an update's JSON to the library's types. A damaged update is read as far as possible."""

import logging
from collections.abc import Callable
from typing import Any

from telegram import Bot, Update

from channels.base import Incoming
from channels.salvage import salvaged
from channels.telegram.content import SERVICE

log = logging.getLogger(__name__)


def parse_update(
    raw: dict[str, Any], bot: Bot, read: Callable[[Update], Incoming | None]
) -> tuple[Update, Incoming | None] | None:
    """The update and what `read` makes of it. None if not even its sender and chat are clear."""

    def parse(**fields: Any) -> tuple[Update, Incoming | None]:
        update = Update.de_json(raw | fields, bot)
        return update, read(update)  # the parser checks no field's type, so this may fail too

    try:
        return parse()
    except Exception as error:  # the parser has no error type of its own
        flaw = repr(error)
    try:
        if press := raw.get(Update.CALLBACK_QUERY):
            under = press["message"]
            parsed = salvaged(
                _minimal_message(under),
                under,
                lambda m: parse(callback_query=press | {"message": m}),
            )
        else:
            kind = Update.EDITED_MESSAGE if Update.EDITED_MESSAGE in raw else Update.MESSAGE
            parsed = salvaged(_minimal_message(raw[kind]), raw[kind], lambda m: parse(**{kind: m}))
    except Exception:
        log.warning("Telegram: skipped update %s, unreadable: %s", raw["update_id"], flaw)
        return None
    log.warning("Telegram: read only a part of update %s: %s", raw["update_id"], flaw)
    return parsed


def _minimal_message(message: Any) -> dict[str, Any]:
    chat, person = message["chat"], message["from"]
    core = {
        "message_id": int(message["message_id"]),
        "date": 1,  # in case the real date is unreadable; 0 would mean a deleted message
        "chat": {"id": int(chat["id"]), "type": chat["type"]},
        "from": {"id": int(person["id"]), "is_bot": bool(person.get("is_bot")), "first_name": "?"},
    }
    if topic := message.get("direct_messages_topic"):  # or all people would share one session
        core["direct_messages_topic"] = {"topic_id": int(topic["topic_id"])}
    # Without these, a forward would pass for the sender's own words, and an event for a message.
    if "forward_origin" in message:
        core["forward_origin"] = {"type": "unknown", "date": 1}
    if not SERVICE.isdisjoint(message):
        core["delete_chat_photo"] = True  # the one service field that has no shape to get wrong
    return core
