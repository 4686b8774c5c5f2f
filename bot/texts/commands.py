"""The answers of the commands that have no module of their own here."""

from collections.abc import Iterable, Mapping

from bot.texts.language import gettext, lazy

GREETING = lazy(
    "Hello! Write to me as you would to anyone. This chat never needs a reset: when it grows long "
    "I summarise the older part, and tell you that I did. /help lists the commands."
)
COMMAND_DONE = lazy("Done.")
STOPPED = lazy("Stopped.")
NOTHING_TO_STOP = lazy("Nothing is running.")
NOT_YOURS_TO_STOP = lazy("Only an admin, or the person who asked, can stop this.")
NOTICES_USAGE = lazy("Send /notices on or /notices off.")
NOTICES_ON = lazy("I'll tell you when older turns are summarised or set aside.")
NOTICES_OFF = lazy("I'll summarise and trim without a notice. /context still shows what I see.")


def unknown_command(name: str) -> str:
    return gettext("I don't know /{name}. /help lists the commands.").format(name=name)


def admins_only(name: str, person: str) -> str:
    return gettext(
        "/{name} affects everyone here, so it is for the bot's admins. Your id is {person}."
    ).format(name=name, person=person)


def whoami(person: str, session_id: str) -> str:
    return gettext("You: {person}\nThis chat: {chat}").format(person=person, chat=session_id)


def models(offered: Mapping[str, str], current: str) -> str:
    lines = [
        f"{'●' if name == current else '○'} {name}: {model}" for name, model in offered.items()
    ]
    if len(offered) > 1:
        lines.append(gettext("Send /model with a name to switch."))
    return "\n".join(lines).strip()


def no_such_model(offered: Iterable[str]) -> str:
    return gettext("I have no such model. There is: {names}.").format(names=", ".join(offered))


def model_failed(name: str) -> str:
    return gettext(
        "{name} could not be started, so nothing has changed. The reason is in my log."
    ).format(name=name)


def model_chosen(name: str, model: str) -> str:
    return gettext("This chat now uses {name} ({model}). Its history stays.").format(
        name=name, model=model
    )
