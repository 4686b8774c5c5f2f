"""The rules that make a `Completion` of a finished stream, in any wire format."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from runtime.messages import Reasoning, ToolCall
from runtime.providers.base import Completion, Fault, ProviderError, Request, Usage
from runtime.tokens import well_formed


class Ending(Enum):
    """Why a streamed answer ended, in the same terms for every wire format."""

    COMPLETE = auto()
    OUTPUT_LIMIT = auto()
    WINDOW_FULL = auto()
    REFUSED = auto()
    ABORTED = auto()  # the server gave up
    GARBLED = auto()  # the server could not read the model's tool call


_WITHOUT_TEXT = {
    Ending.COMPLETE: (Fault.EMPTY, "the answer was empty"),
    Ending.OUTPUT_LIMIT: (Fault.EMPTY, "the answer reached max_output_tokens before any text"),
    Ending.WINDOW_FULL: (Fault.OVERFLOW, "the window was full before the answer had any text"),
    Ending.REFUSED: (Fault.REJECTED, "the model or its content filter declined to answer"),
}


@dataclass(slots=True)
class PartialCall:
    """A tool call while it is streamed. `fragments` are the pieces of its arguments."""

    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)


def conclude(
    request: Request,
    ending: Ending,
    text: str,
    calls: Sequence[PartialCall],
    usage: Usage,
    reasoning: Reasoning | None,
) -> Completion:
    """The result has text or tool calls, and no call id that the history already holds."""
    if ending is Ending.ABORTED:
        raise ProviderError(
            Fault.UNAVAILABLE, "the server gave up in the middle of the answer", usage=usage
        )
    if ending is Ending.GARBLED:
        raise ProviderError(Fault.EMPTY, "a tool call was malformed", usage=usage, garbled=True)
    cut_off, declined = ending is not Ending.COMPLETE, ending is Ending.REFUSED
    whole = () if cut_off or not calls else _whole_calls(request, calls)
    if not text.strip():
        if not whole:
            fault, detail = _WITHOUT_TEXT[ending]
            raise ProviderError(fault, detail, usage=usage, policy=declined, blank=not cut_off)
        text = ""
    return Completion(well_formed(text), whole, usage, cut_off, reasoning, declined=declined)


def reworded(
    request: Request, answer: Completion, text: str, calls: Sequence[PartialCall]
) -> Completion:
    """An answer with other text and calls, under the same rules."""
    ending = Ending.OUTPUT_LIMIT if answer.cut_off else Ending.COMPLETE
    ending = Ending.REFUSED if answer.declined else ending
    checked = conclude(request, ending, text, calls, answer.usage, answer.reasoning)
    return replace(answer, text=checked.text, tool_calls=checked.tool_calls)


def calls_of(answer: Completion) -> list[PartialCall]:
    return [PartialCall(call.id, call.name, [call.arguments]) for call in answer.tool_calls]


def _whole_calls(request: Request, calls: Sequence[PartialCall]) -> tuple[ToolCall, ...]:
    # Some servers send no ids, and some number every answer's calls from zero.
    history = request.history.to_runtime_entries()
    taken = {"", *(call.id for entry in history for call in entry.tool_calls)}
    whole = []
    for call in calls:
        call_id = well_formed(call.id)
        if call_id in taken:
            call_id = f"call_{secrets.token_hex(12)}"
        taken.add(call_id)
        arguments = well_formed("".join(call.fragments))
        name = well_formed(call.name)
        whole.append(ToolCall(call_id, name, arguments if arguments.strip() else "{}"))
    return tuple(whole)
