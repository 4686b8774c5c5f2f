"""The chat commands. A new one is a function, a line here and a line of help in `texts`."""

import re
from difflib import get_close_matches
from functools import partial

from bot import texts
from bot.commands import (
    access,
    approval,
    control,
    history,
    info,
    jobs,
    language,
    link,
    memory,
    model,
    pins,
    records,
    usage,
    voice,
    why,
)
from bot.commands.base import Command, CommandCall
from bot.texts.language import ENGLISH
from bot.texts.menu import described
from channels.base import MenuItem


async def _help(call: CommandCall) -> str:
    return texts.command_list(COMMANDS)


COMMANDS = {
    "start": Command(info.start, at_once=True),
    "help": Command(_help, at_once=True),
    "whoami": Command(info.whoami, at_once=True),
    "status": Command(info.status, at_once=True),
    "usage": Command(usage.usage, at_once=True),
    "context": Command(info.context, at_once=True, takes_words=True),
    "search": Command(records.search, at_once=True, takes_words=True),
    "why": Command(why.why),
    "stop": Command(control.stop, at_once=True),
    "retry": Command(control.retry),
    "undo": Command(history.undo, shared=True),
    "compact": Command(control.compact, shared=True, takes_words=True),
    "summary": Command(history.summary, takes_words=True),
    "pin": Command(pins.pin, shared=True, takes_words=True),
    "pins": Command(pins.pins),
    "unpin": Command(pins.unpin, shared=True, takes_words=True),
    "checkpoint": Command(history.checkpoint, shared=True, takes_words=True),
    "rewind": Command(history.rewind, shared=True, takes_words=True),
    "new": Command(history.new, shared=True),
    "memory": Command(memory.memory, takes_words=True),
    "link": Command(link.link, takes_words=True),
    "unlink": Command(link.unlink),
    "jobs": Command(jobs.jobs, at_once=True, takes_words=True),
    "snooze": Command(jobs.snooze, at_once=True, takes_words=True),
    "tz": Command(jobs.tz, takes_words=True),
    "language": Command(language.language, takes_words=True),
    "model": Command(model.model, takes_words=True),
    "notices": Command(control.notices, shared=True, takes_words=True),
    "voice": Command(voice.voice, takes_words=True),
    "export": Command(records.export, shared=True),
    "forget": Command(records.forget, takes_words=True),
    "approve": Command(approval.approve, at_once=True, takes_words=True),
    "deny": Command(approval.deny, at_once=True, takes_words=True),
    "allow": Command(access.allow, at_once=True, takes_words=True),
    "ban": Command(access.ban, at_once=True, takes_words=True),
    "unban": Command(access.unban, at_once=True, takes_words=True),
    "claim": Command(access.claim, at_once=True, takes_words=True),
}


def menu(default: str = ENGLISH) -> list[MenuItem]:
    """`default` is the language for those whose own is not shipped."""
    return [
        MenuItem(
            name, described(name, default), command.takes_words, partial(described, name, default)
        )
        for name, command in COMMANDS.items()
    ]


def parse_command(text: str) -> tuple[str, str]:
    """The name and the words after it.

    The name is "" for other text, such as "/etc/hosts" or "/tmp is full". A lone unknown name, or
    a slip in a known one, still counts as a command.
    """
    if match := re.fullmatch(r"/([A-Za-z]\w{0,31})(?:\s+(.*))?", text.strip(), re.DOTALL):
        name, words = match[1].lower(), match[2] or ""
        if name in COMMANDS or not words or get_close_matches(name, COMMANDS, 1, 0.8):
            return name, words
    return "", ""
