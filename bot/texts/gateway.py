"""The words of the gateway's chats."""

from bot.texts.forms import glimpse
from bot.texts.language import gettext
from runtime.tools.workspace import WorkspaceFull

# An error of the API, which is English like the command line.
NOT_READY = "The daemon is starting or stopping. Try again in a moment."


def file_not_kept(name: str, error: Exception) -> str:
    if isinstance(error, WorkspaceFull):
        text = gettext("I could not hand over {name}: this chat's workspace is full.")
    else:
        text = gettext("I could not hand over {name}: this chat's workspace cannot be written.")
    return text.format(name=glimpse(name))
