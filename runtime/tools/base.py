"""A tool, and the box that turns a model's call into a result."""

import json
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from runtime.context.estimate import estimate_tokens
from runtime.messages import ToolCall
from runtime.providers.base import ToolSpec
from runtime.tools.workspace import OutsideWorkspace, Workspace

log = logging.getLogger(__name__)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


A = TypeVar("A", bound=Arguments)


class ToolError(Exception):
    """A failure that the model can act on; it gets the text."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """All that a tool may know of its caller. It is passed, never shared between chats."""

    workspace: Workspace


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[str]]

    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        # Definitions are paid for on every call, and pydantic's titles say nothing.
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        return ToolSpec(self.name, self.description, schema)


class Toolbox:
    def __init__(self, tools: Iterable[Tool[Any]]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self.specs = tuple(tool.spec() for tool in self._tools.values())
        self.tokens = sum(
            estimate_tokens(spec.name, spec.description, json.dumps(spec.parameters))
            for spec in self.specs
        )

    async def run(self, call: ToolCall, context: ToolContext) -> ToolResult:
        """Whatever goes wrong becomes an error result, so that the turn goes on."""
        tool = self._tools.get(call.name)
        if tool is None:
            known = ", ".join(self._tools) or "none"
            return ToolResult(f"There is no tool named {call.name}. Tools: {known}.", True)
        try:
            arguments = tool.arguments.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            return ToolResult(f"Invalid arguments: {'; '.join(faults)}", True)
        try:
            return ToolResult(await tool.run(arguments, context))
        except (ToolError, OutsideWorkspace) as error:
            return ToolResult(str(error), True)
        except OSError as error:
            # The full text would name a path of the host.
            return ToolResult(f"{call.name} failed: {error.strerror}", True)
        except Exception as error:
            log.exception("The tool %s failed", call.name)
            return ToolResult(f"{call.name} failed with {type(error).__name__}.", True)
