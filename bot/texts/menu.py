"""Each command's line in /help and in the platforms' menus, of at most 100 characters."""

from collections.abc import Iterable

from bot.texts.language import lazy, speaking
from bot.texts.language_names import language_of_tag

COMMAND_HELP = {
    "start": lazy("say hello"),
    "help": lazy("this list"),
    "whoami": lazy("your id and this chat's"),
    "status": lazy("the model, and how full its context is"),
    "usage": lazy("today's tokens and cost, against the caps"),
    "context": lazy("what fills my context; add a phrase to learn whether I still see it"),
    "search": lazy("find words anywhere in this chat"),
    "why": lazy("what my last answer rested on"),
    "stop": lazy("cancel what I am doing"),
    "retry": lazy("answer the last message again"),
    "undo": lazy("take back the last turn"),
    "compact": lazy("summarise the older turns now; add words to say what matters most"),
    "summary": lazy("read the summary; /summary undo takes it back"),
    "pin": lazy("keep a text, or the message you reply to, always in view"),
    "pins": lazy("list the pins"),
    "unpin": lazy("remove a pin by its number"),
    "checkpoint": lazy("mark this point, with a name if you like"),
    "rewind": lazy("go back to a checkpoint"),
    "new": lazy("start afresh"),
    "memory": lazy("show my long-term notes; add edit or delete and a number to change one"),
    "link": lazy("share my notes and our history with your direct chat on another platform"),
    "unlink": lazy("stop sharing with your other direct chats"),
    "jobs": lazy("list this chat's schedules; add pause, resume or delete and an id"),
    "snooze": lazy("repeat the last reminder later, as in /snooze 30m"),
    "tz": lazy("show or set your time zone"),
    "language": lazy("show or set the language of my notices and commands"),
    "model": lazy("show the models, or switch to one"),
    "notices": lazy("turn the notices about trims and summaries on or off"),
    "voice": lazy("turn spoken replies on or off"),
    "export": lazy("this chat as a file"),
    "forget": lazy("erase this chat; /forget me erases only your own words"),
    "approve": lazy("admins: accept a pairing request or a command, by its code"),
    "deny": lazy("admins: refuse a pairing request or a command, by its code"),
    "allow": lazy("admins: let a person in, by their id or as a reply"),
    "ban": lazy("admins: shut a person out, by their id or as a reply"),
    "unban": lazy("admins: lift a ban, or list the bans"),
    "claim": lazy("become my first admin, with the code from my log"),
}


def described(name: str, default: str, tag: str = "") -> str:
    """A command's line in the language of a platform's `tag`, or else in `default`."""
    with speaking(language_of_tag(tag) or default):
        return str(COMMAND_HELP[name])


def command_list(names: Iterable[str]) -> str:
    return "\n".join(f"/{name} – {COMMAND_HELP[name]}" for name in names)
