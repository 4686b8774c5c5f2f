"""The tool that keeps a long-term note."""

from pydantic import Field

from runtime.context.notes import NOTE_CHARS, TOOL, one_line
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, always
from runtime.tools.scheduler import Tags


class RememberArguments(Arguments):
    note: str
    replaces: str = Field("", description="words of an outdated note")


async def _remember(arguments: RememberArguments, context: ToolContext) -> str:
    if context.remember is None:
        raise ToolError("This run has no chat to keep notes for.")
    if not 0 < len(one_line(arguments.note)) <= NOTE_CHARS:
        raise ToolError(f"A note takes 1 to {NOTE_CHARS} characters.")
    return context.remember(arguments.note, arguments.replaces)


REMEMBER = Tool(
    TOOL,
    "Keep one short, lasting fact or preference for this chat. Name whom it is about.",
    RememberArguments,
    _remember,
    always(Tags(side_effect_scope="notes")),
    needs_chat=True,
)
