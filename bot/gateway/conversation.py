"""An `api:` chat as the web chat shows it. The daemon is the judge of what is live in it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.commands import parse_command
from bot.commands.questions import ASKING, split_tag
from bot.gateway.updates import Update

if TYPE_CHECKING:
    from bot.app.app import App
    from bot.gateway.markdown import Node


async def is_running(backend: "App", session_id: str, newest: Sequence[Update]) -> bool:
    """Whether a turn is under way, or one of the newest messages is about to start one."""
    keys = [message["key"] for message in newest if message["role"] == "user"]
    waiting = await backend.services.store.unfinished(keys=keys)
    with backend.sessions.use(session_id) as session:
        is_answering = session.answering is not None
    return is_answering or any(parse_command(m.text)[0] in ("", "retry") for m in waiting)


def tree(markdown: str) -> "list[Node]":
    from bot.gateway.markdown import tree  # not at the start: it loads the parser

    return tree(markdown)


def presented(page: Sequence[Update], open_tags: set[str], *, is_newest: bool) -> list[Update]:
    """The messages, with their Markdown as a `tree`, and whether their buttons are `answered`."""
    said_later: set[str] = set()
    shown = []
    for message in reversed(page):
        commands = [button["command"] for button in message["buttons"]]
        tags = {tag for command in commands if (tag := split_tag(command)[1])}
        asks = any(parse_command(command)[0] in ASKING for command in commands)
        is_open = tags <= open_tags if tags else is_newest and not asks
        answered = bool(commands) and not (is_open and said_later.isdisjoint(commands))
        # A release did not record which messages are a model's.
        is_markdown = message.get("markdown", message["role"] == "bot" and not commands)
        nodes = tree(message["text"]) if is_markdown else []
        shown.append(message | {"answered": answered, "tree": nodes})
        if message["role"] == "user":
            said_later.add(message["text"])
    return shown[::-1]
