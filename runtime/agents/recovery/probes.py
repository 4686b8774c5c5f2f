"""Small test requests. Only those that hold no chat text may teach us about a provider."""

import secrets
from dataclasses import replace

from runtime.context.history import MessageHistory
from runtime.context.view import split_turns
from runtime.messages import Entry, ToolCall
from runtime.providers.base import Request
from runtime.providers.guards.wrapper import with_messages
from runtime.tokens import BYTES_PER_TOKEN

_ASK = "Answer with the word OK."
_FILLER = "The boat left at nine, and by noon we had put the nets out by the far rocks. "
_ANSWER_TOKENS = 16


def _blank(entry: Entry) -> Entry:
    # The calls get new ids, or a server would expect the reasoning that it sent with the real ones.
    calls = tuple(ToolCall(f"probe_{call.id}", "tool", "{}") for call in entry.tool_calls)
    call_id = entry.call_id and f"probe_{entry.call_id}"
    return Entry(entry.kind, _ASK, tool_calls=calls, call_id=call_id, tool_name="tool")


def blanked(request: Request) -> Request:
    """The request with the same roles, tool calls and options, but none of its text."""
    messages = [_blank(entry) for entry in request.history.to_model_messages()]
    instruction = request.instruction and _blank(request.instruction)
    return replace(with_messages(request, messages), instruction=instruction, on_text=None)


def harmless(request: Request, tokens: int = 0) -> Request:
    """A one-line request in this request's form, padded to an estimate of about `tokens`."""
    filler = _FILLER * (tokens * BYTES_PER_TOKEN // len(_FILLER))
    history = MessageHistory("")
    # The random start defeats the prompt cache: a server may count only uncached tokens.
    history.add_user(f"{secrets.token_hex(4)} {filler}\n{_ASK}" if filler else _ASK)
    return Request(history, _ANSWER_TOKENS, form=request.form)


def text_alone(text: str) -> Request:
    """A request that shows whether this text is refused. It says nothing about the provider."""
    history = MessageHistory("")
    history.add_user(f"{text}\n{_ASK}")
    return Request(history, _ANSWER_TOKENS)


def past_alone(request: Request) -> Request:
    """The earlier turns, with a harmless message in place of the newest turn."""
    messages, entries = request.history.to_model_messages(), request.history.to_runtime_entries()
    turn = split_turns(entries)[-1]
    kept = [*messages[: -len(turn)], _blank(turn[0])]
    return replace(
        with_messages(request, kept),
        max_output_tokens=_ANSWER_TOKENS,
        instruction=None,
        on_text=None,
    )
