"""The words of the gateway's chats, and of the dashboard's account of a view."""

from bot.texts.forms import glimpse
from runtime.chat import Chat
from runtime.context.estimate import estimate_tokens
from runtime.context.limits import total
from runtime.messages import Kind
from runtime.tools.workspace import WorkspaceFull


def file_not_kept(name: str, error: Exception) -> str:
    why = "is full" if isinstance(error, WorkspaceFull) else "cannot be written"
    return f"I could not hand over {glimpse(name)}: this chat's workspace {why}."


def view_parts(chat: Chat) -> dict[str, int]:
    """What fills the view, in real tokens."""
    view, limits = chat.view, chat.limits

    def size(*kinds: Kind) -> int:
        return total(entry for entry in view.messages if entry.kind in kinds)

    recalled = sum(estimate_tokens(e.recalled) for e in view.entries if e.recalled)
    parts = {
        "Instructions and tools": limits.floor + size(Kind.HOOK, Kind.BREADCRUMB),
        "Notes": size(Kind.NOTES),
        "Summary": size(Kind.SUMMARY),
        "Pins": size(Kind.PINS),
        "Conversation": size(Kind.USER, Kind.ASSISTANT) - recalled,
        "Recalled passages": recalled,
        "Tool results": size(Kind.TOOL_RESULT),
    }
    return {name: limits.scaled(tokens) for name, tokens in parts.items()}
