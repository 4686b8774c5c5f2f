"""The interface that every provider implements, and the values and errors that cross it."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from runtime.context.history import MessageHistory
from runtime.messages import Entry, Reasoning, ToolCall
from runtime.providers.form import USUAL, Form
from runtime.tokens import estimate_tokens

OnText = Callable[[str], None]
SMALL_PARAMETERS = 3_000_000_000


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, object]  # a JSON Schema
    tokens: int = field(init=False, compare=False, repr=False)  # every request adds them up

    def __post_init__(self) -> None:
        tokens = estimate_tokens(self.name, self.description, json.dumps(self.parameters))
        object.__setattr__(self, "tokens", tokens)


@dataclass(frozen=True, slots=True)
class Request:
    """One call to a model, in no particular wire format."""

    history: MessageHistory
    max_output_tokens: int
    tools: tuple[ToolSpec, ...] = ()
    allow_tool_calls: bool = True  # false: the tools stay declared, but the answer must be text
    instruction: Entry | None = None  # follows the history in this request alone; never cached
    on_text: OnText | None = None  # gets the answer bit by bit; never reasoning
    form: Form = USUAL  # the simplifications that this request is sent with
    chat: str = ""  # the same in all requests of one chat or job

    @property
    def tokens(self) -> int:
        """The estimated tokens of the request's tools and history."""
        messages = self.history.to_model_messages()
        return sum(tool.tokens for tool in self.tools) + sum(entry.tokens for entry in messages)


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0  # the whole prompt, cached or not; 0 when the server did not say
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Completion:
    """A model's finished answer to one `Request`."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = field(default_factory=Usage)
    cut_off: bool = False  # the answer stopped early, as at the output limit; it has no tool calls
    reasoning: Reasoning | None = None
    stale_reasoning: bool = False  # the server refused the reasoning stored in the history
    declined: bool = False  # the model or a filter cut it off, on grounds of safety or policy
    remarks: tuple[str, ...] = ()  # in a one-shot run: earlier text that came with tool calls

    @property
    def whole_text(self) -> str:
        return "\n\n".join(filter(None, [*self.remarks, self.text.strip()]))


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What `Provider.start` found out about the model and its server."""

    model: str
    window: int | None  # as configured, else as the server reports or the model is known to have
    max_output_tokens: int | None  # as configured
    supports_tools: bool = True
    summary_slots: int = 16  # summaries that may run at once without holding up a turn
    summary_timeout: float = 90.0  # seconds, where the profile sets none
    vision: bool = True
    parameters: int | None = None  # as the server reports, or as the model's name says
    server: str = ""  # the server's address
    form: Form = USUAL  # the simplifications that every request to this server needs
    self_hosted: bool = False  # llama.cpp or Ollama, which may well run on a CPU
    # The server may silently truncate a request that exceeds the window.
    may_drop_input: bool = False
    # Asks a server that fixes its window only when it loads the model; 0 means unknown.
    ask_window: Callable[[], Awaitable[int]] | None = None

    @property
    def small(self) -> bool:
        return self.parameters is not None and self.parameters < SMALL_PARAMETERS


class Fault(StrEnum):
    """The kind of a `ProviderError`, which decides how the caller recovers."""

    UNAVAILABLE = "unavailable"  # network, 429, 5xx, a stream that broke off: worth a retry
    OVERFLOW = "overflow"  # the request exceeds the window
    DENIED = "denied"  # a bad key, no credit, a spend limit
    REJECTED = "rejected"  # any other refusal of the request
    EMPTY = "empty"  # a finished answer with nothing in it


class ProviderError(Exception):
    """A failed call. Its text is for the log, not for a chat."""

    def __init__(
        self,
        fault: Fault,
        detail: str,
        *,
        retry_after: float | None = None,
        window: int | None = None,
        usage: Usage | None = None,
        status: int | None = None,
        policy: bool = False,
        cure: Form = USUAL,
        garbled: bool = False,
        blank: bool = False,
        summary: str = "",
    ) -> None:
        super().__init__(detail)
        self.summary = summary or detail  # for an admin: the server's message without its wrapping
        self.fault = fault
        self.retry_after = retry_after
        self.window = window  # the real window, where an overflow error names it
        self.usage = usage  # of a call that the provider answered, and so bills
        self.status = status  # the HTTP status; 200 for an error inside a stream
        self.policy = policy  # the server cites safety or policy
        self.cure = cure  # the simplifications that the error's text asks for
        self.garbled = garbled  # the model wrote a call that the server could not read
        self.blank = blank  # the model ended its turn of its own accord, with nothing to say


class Provider(Protocol):
    """A model behind any wire format. `build_provider` makes one for each configured provider."""

    async def start(self) -> ModelInfo:
        """Get ready for calls. Raises `StartError` if that cannot be done."""

    async def complete(self, request: Request) -> Completion:
        """Make one streamed call, with no retry. Raises `ProviderError`."""

    async def close(self) -> None:
        """Release everything; safe after a failed or cancelled `start`."""
