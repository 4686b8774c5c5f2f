"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict

from runtime.messages import File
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
class Caller:
    """Whose rights a run has, and which chat it works for."""

    session_id: str = ""
    person: str = ""  # nobody, for a configured job or `longthread ask`
    admin: bool = False
    zone: tzinfo = UTC
    in_group: bool = False


class Host(Protocol):
    """What a tool can have the program do in its caller's chat."""

    async def send_file(self, caller: Caller, file: File, caption: str) -> None:
        """Returns once the file is in the outbox."""

    async def approve(self, caller: Caller, command: str) -> None:
        """Show an admin the command and wait. Raises `ToolError` unless they allow it."""


@dataclass(frozen=True, slots=True)
class ToolContext:
    """All that a tool may know of its caller. It is passed, never shared between chats."""

    workspace: Workspace
    transcript: Transcript | None = None  # a one-shot run has none
    caller: Caller = field(default_factory=Caller)
    host: Host | None = None  # `longthread ask` has none
    remember: Callable[[str], str] | None = None  # only a chat has notes
    delegate: Callable[[str], Awaitable[str]] | None = None  # a subagent has none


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
    times_itself: bool = False  # it has limits of its own, in place of `tools.timeout`

    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        # Definitions are paid for on every call, and pydantic's titles say nothing.
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        return ToolSpec(self.name, self.description, schema)
