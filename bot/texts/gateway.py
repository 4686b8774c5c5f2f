"""The words of the gateway's chats."""

from bot.texts.forms import glimpse
from runtime.tools.workspace import WorkspaceFull

NOT_READY = "The daemon is starting or stopping. Try again in a moment."


def file_not_kept(name: str, error: Exception) -> str:
    why = "is full" if isinstance(error, WorkspaceFull) else "cannot be written"
    return f"I could not hand over {glimpse(name)}: this chat's workspace {why}."
