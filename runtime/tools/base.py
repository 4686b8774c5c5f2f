"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from runtime.providers.base import ToolSpec
from runtime.tools.scheduler import Tags
from runtime.tools.workspace import Workspace
from runtime.transcript import Transcript


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


A = TypeVar("A", bound=Arguments)


class ToolError(Exception):
    """A failure that the model can act on; it gets the text."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """All that a tool may know of its caller. It is passed, never shared between chats."""

    workspace: Workspace
    transcript: Transcript | None = None  # a one-shot run has none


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
    tags: Callable[[A], Tags] = field(default=lambda _: Tags())
    needs_chat: bool = False

    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        # Definitions are paid for on every call, and pydantic's titles say nothing.
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        return ToolSpec(self.name, self.description, schema)
