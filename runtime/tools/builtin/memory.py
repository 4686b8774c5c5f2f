"""The tool that keeps a long-term note."""

from pydantic import Field, field_validator

from runtime.context.notes import NOTE_CHARS, TOOL, without_label
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, always
from runtime.tools.scheduler import Tags


class RememberArguments(Arguments):
    note: str
    replaces: str = Field("", description="the number of an outdated note; 2,5 merges two")

    @field_validator("replaces", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> object:
        """Models also send a number, or a list of numbers."""
        if isinstance(given, list):
            return ",".join(str(cls._as_text(item)) for item in given)
        return f"{given:g}" if type(given) in (int, float) else given


async def _remember(arguments: RememberArguments, context: ToolContext) -> str:
    if context.remember is None:
        raise ToolError("This run has no chat to keep notes for.")
    if not 0 < len(without_label(arguments.note)) <= NOTE_CHARS:
        raise ToolError(f"A note takes 1 to {NOTE_CHARS} characters.")
    return context.remember(arguments.note, arguments.replaces)


REMEMBER = Tool(
    TOOL,
    "Keep one short, lasting fact or preference for this chat. Name whom it is about, and keep to "
    "their own words.",
    RememberArguments,
    _remember,
    always(Tags(side_effect_scope="notes")),
    needs_chat=True,
)
