"""Repairing a history so that any provider accepts it: every tool call has one result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from runtime.messages import Entry, Kind, ToolCall

OUTCOME_UNKNOWN = (
    "This call was interrupted and its outcome is unknown. Check before you repeat it."
)


def _rounds(entries: Sequence[Entry]) -> list[tuple[Entry, list[Entry]]]:
    """Each message, with the tool results that directly follow it."""
    rounds: list[tuple[Entry, list[Entry]]] = []
    for entry in entries:
        if entry.kind is not Kind.TOOL_RESULT:
            rounds.append((entry, []))
        elif rounds:
            rounds[-1][1].append(entry)
    return rounds


def open_calls(entries: Sequence[Entry]) -> list[ToolCall]:
    """The calls at the very end that have no result: a stop or a crash cut them off."""
    if not (rounds := _rounds(entries)):
        return []
    message, results = rounds[-1]
    answered = {result.call_id for result in results}
    return [call for call in message.tool_calls if call.id not in answered]


def repair(entries: Sequence[Entry]) -> list[Entry]:
    """Pair every call with one result and drop what is empty. A healthy history is unchanged."""
    unknown = [
        Entry(
            Kind.TOOL_RESULT, OUTCOME_UNKNOWN, call_id=call.id, tool_name=call.name, is_error=True
        )
        for call in open_calls(entries)
    ]
    rounds = _rounds([*entries, *unknown])
    return [entry for message, results in rounds for entry in _paired(message, results)]


def _paired(message: Entry, results: list[Entry]) -> Iterator[Entry]:
    calls = {call.id: call for call in message.tool_calls}
    answers: dict[str, Entry] = {}
    for result in results:
        if result.call_id in calls:
            answers.setdefault(result.call_id, result)
    if len(answers) != len(message.tool_calls):
        answered = tuple(call for call in calls.values() if call.id in answers)
        message = replace(message, tool_calls=answered)
    if message.tool_calls or message.images or message.content.strip():
        yield message
        yield from answers.values()
