"""Repairing a log's entries into a history that providers accept, with a note for each change."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from runtime.context.repair import repair
from runtime.messages import Entry, Kind, ToolCall

SOURCE = "import"  # of an entry whose author has no id
OPENING = "[The imported conversation starts here.]"


@dataclass(frozen=True, slots=True)
class ImportNote:
    """One change that an import made, and where in the file."""

    place: str
    what: str


@dataclass(frozen=True, slots=True)
class Placed:
    """An entry with its place in the imported file, such as "line 3"."""

    place: str
    entry: Entry


def mend(log: Iterable[Placed], notes: list[ImportNote]) -> list[Entry]:
    """The entries' ids are not final."""
    placed = [*_with_call_ids(_not_empty(log, notes), notes)]
    entries = repair([replace(item.entry, id=n) for n, item in enumerate(placed, 1)])
    kept = {entry.id: entry for entry in entries}
    for number, item in enumerate(placed, 1):
        notes += [ImportNote(item.place, what) for what in _losses(item.entry, kept.get(number))]
    for entry in entries:
        if not entry.id:
            what = f"gave the last call of {entry.tool_name!r} a result: its outcome is unknown"
            notes.append(ImportNote("the end", what))
    if entries and entries[0].kind is not Kind.USER:
        what = "put a user message before the assistant's opening one"
        notes.append(ImportNote(placed[entries[0].id - 1].place, what))
        entries.insert(0, Entry(Kind.USER, OPENING))
    return entries


def _not_empty(log: Iterable[Placed], notes: list[ImportNote]) -> Iterator[Placed]:
    """Runs before `repair`, which would drop a call and a result split by an empty message."""
    for item in log:
        if item.entry.text.strip() or item.entry.tool_calls or item.entry.kind is Kind.TOOL_RESULT:
            yield item
        else:
            notes.append(ImportNote(item.place, "dropped an empty message"))


def _with_call_ids(log: Iterable[Placed], notes: list[ImportNote]) -> Iterator[Placed]:
    """Give every call an id of its own, and each result the id of its call, or none."""
    taken: set[str] = set()
    numbers = itertools.count(1)
    waiting: list[tuple[str, ToolCall]] = []  # unanswered calls, each with its id in the log
    for item in log:
        entry = item.entry
        if entry.kind is Kind.TOOL_RESULT:
            call = _take_call(entry, waiting)
            if call and not entry.call_id:
                notes.append(ImportNote(item.place, "matched a result that had no id to its call"))
            entry = replace(
                entry, call_id=call.id if call else "", tool_name=call.name if call else ""
            )
        else:
            waiting = []
            for call in entry.tool_calls:
                unique = call.id
                while not unique or unique in taken:
                    unique = f"imported_{next(numbers)}"
                if unique != call.id:
                    why = "a repeated id" if call.id else "no id"
                    notes.append(ImportNote(item.place, f"gave a new id to a tool call with {why}"))
                taken.add(unique)
                waiting.append((call.id, replace(call, id=unique)))
            entry = replace(entry, tool_calls=tuple(call for _, call in waiting))
        yield Placed(item.place, entry)


def _take_call(result: Entry, waiting: list[tuple[str, ToolCall]]) -> ToolCall | None:
    """Remove and return the result's call: matched by id, else by tool name, else by order."""
    fitting = []
    for position, (given, call) in enumerate(waiting):
        by_id = bool(given and result.call_id)
        if given == result.call_id if by_id else result.tool_name in ("", call.name):
            fitting.append((not by_id, result.tool_name != call.name, position))
    if not fitting:
        return None
    *_, position = min(fitting)
    return waiting.pop(position)[1]


def _losses(before: Entry, after: Entry | None) -> Iterator[str]:
    if after is None and before.kind is Kind.TOOL_RESULT:
        yield "dropped a tool result that follows no unanswered call"
    answered = {call.id for call in after.tool_calls} if after else set()
    for call in before.tool_calls:
        if call.id not in answered:
            yield f"dropped a call of {call.name!r} that no result follows"
