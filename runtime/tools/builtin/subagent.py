"""The tool that hands a task to a run with a history of its own."""

from pydantic import Field

from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, always
from runtime.tools.scheduler import Tags


class SubagentArguments(Arguments):
    task: str = Field(min_length=1)


async def _delegate(arguments: SubagentArguments, context: ToolContext) -> str:
    if context.delegate is None:
        raise ToolError("This run cannot start a subagent.")
    return await context.delegate(arguments.task)


SUBAGENT = Tool(
    "subagent",
    "Have a helper do a many-step task and report. It has your files, but sees only the task.",
    SubagentArguments,
    _delegate,
    # Alone, because it may do whatever any tool does, and has only its parent's slot.
    always(Tags(concurrent_safe=False)),
    times_itself=True,
)
