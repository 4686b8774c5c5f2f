"""What a tool is."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from runtime.context.limits import Limits
from runtime.messages import File, Image
from runtime.providers.base import ToolSpec
from runtime.store.transcript import Transcript
from runtime.tokens import BYTES_PER_TOKEN, MESSAGE_OVERHEAD
from runtime.tools.scheduler import Tags
from runtime.tools.workspace import Workspace


# The base of every tool's arguments. A docstring on one would be sent to the model in its schema.
class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Drop nulls, which models send for omitted arguments. An MCP tool's nulls are kept."""
        if not isinstance(given, dict) or cls.model_config["extra"] == "allow":
            return {} if given is None else given
        return {key: value for key, value in given.items() if value is not None}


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
    name: str = ""  # as the chat shows the person; known only in a turn


class Host(Protocol):
    """What a tool can have the program do in its caller's chat."""

    async def send_file(self, caller: Caller, file: File, caption: str) -> None:
        """Returns once the file is in the outbox."""

    async def approve(self, caller: Caller, command: str) -> None:
        """Show an admin the command and wait. Raises `ToolError` unless they allow it."""


@dataclass(frozen=True, slots=True)
class ResultRoom:
    """How large a result may be and still reach the model uncut. Paging tools use this size."""

    chars: int = 50_000  # 0 means no limit
    tokens: int = 16_000  # as estimated

    @classmethod
    def of(cls, limits: Limits) -> "ResultRoom":
        """For a whole round of calls. A quarter of the free budget is left for the turn itself."""
        free = limits.room(limits.budget) * 3 // 4
        tokens = min(limits.round_room, max(free, limits.round_room // 2))
        return cls(limits.profile.max_tool_result_chars, tokens)

    def fitting(self, text: str, spare: int = 0) -> str:
        """The front of the text that fits, with `spare` bytes left over."""
        size = max(0, (self.tokens - MESSAGE_OVERHEAD) * BYTES_PER_TOKEN - spare)
        front = text[: max(0, self.chars - spare)] if self.chars else text
        return front[:size].encode(errors="replace")[:size].decode(errors="ignore")


@dataclass(frozen=True, slots=True)
class ToolContext:
    """All that a tool may know of its caller. It is passed, never shared between chats."""

    workspace: Workspace
    transcript: Transcript | None = None  # a one-shot run has none
    caller: Caller = field(default_factory=Caller)
    host: Host | None = None  # `longthread ask` has none
    remember: Callable[[str, str], str] | None = None  # only a chat has notes
    delegate: Callable[[str], Awaitable[str]] | None = None  # runs a subagent
    room: ResultRoom = field(default_factory=ResultRoom)


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A function that a model can call, with its name, its description and its arguments' type.

    A `Toolbox` declares the tool, validates the arguments, and awaits `run`.
    """

    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, ToolContext], Awaitable[str | ToolResult]]
    tags: Callable[[A], Tags] = field(default=lambda _: Tags())
    needs_chat: bool = False
    times_itself: bool = False  # the tool has its own time limit, in place of `tools.timeout`
    schema: Mapping[str, object] | None = None  # declared in place of the schema of `arguments`

    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.schema or _compact_schema(self.arguments))


def always(tags: Tags) -> Callable[[Arguments], Tags]:
    """For a tool whose tags do not depend on its arguments."""
    return lambda _: tags


READ_ONLY = always(Tags(read_only=True))


@lru_cache(256)  # each job and subagent gets a toolbox of its own
def _compact_schema(arguments: type[Arguments]) -> Mapping[str, object]:
    """The schema without needless keywords, which cost tokens on every call.

    All is still checked.
    """
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        for key in ("title", "additionalProperties", "minLength", "minimum", "maximum"):
            part.pop(key, None)
        if not part.get("default"):
            part.pop("default", None)
        if part.get("anyOf", [])[1:] == [{"type": "null"}]:
            part.update(part.pop("anyOf")[0])
    return schema
