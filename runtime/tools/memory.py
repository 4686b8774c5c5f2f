"""The tool that keeps a long-term note."""

from pydantic import Field

from runtime.tools.base import Arguments, Tool, ToolContext, ToolError
from runtime.tools.scheduler import Tags


class Remember(Arguments):
    note: str = Field(min_length=1)


async def _remember(arguments: Remember, context: ToolContext) -> str:
    if context.remember is None:
        raise ToolError("This run has no chat to keep notes for.")
    return context.remember(arguments.note)


REMEMBER = Tool(
    "remember",
    "Keep one short, lasting fact or preference for this chat. Name whom it is about.",
    *(Remember, _remember, lambda _: Tags(side_effect_scope="notes")),
    needs_chat=True,
)
