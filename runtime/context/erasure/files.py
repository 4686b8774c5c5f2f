"""Which files of a shared workspace came from one member, going by the transcript."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence, Set

from runtime.messages import Entry, Kind, ToolCall

# In a stored message, what follows this came with the message that it replies to.
FROM_THE_QUOTE = "[Not from this message, but from the one that it replies to: "

_ATTACHMENT = re.compile(r"(?<= )attachments/[^\s,\]]+")
_WRITERS = ("write_file", "edit_file")


def own_files(person: str, theirs: Sequence[Entry], others: Sequence[Entry]) -> frozenset[str]:
    """The paths of what the person sent or had written, unless another member did so too."""
    sent, shared = set[str](), set(written(others))
    for entry in (*theirs, *others):
        if entry.kind is Kind.USER:
            own, _, borrowed = entry.text.partition(FROM_THE_QUOTE)
            (sent if entry.source == person else shared).update(_saved(own))
            if entry.quoted_from:
                (sent if entry.quoted_from == person else shared).update(_saved(borrowed))
    return frozenset({*sent, *written(theirs, ("write_file",))} - shared)


def written(entries: Iterable[Entry], tools: Sequence[str] = _WRITERS) -> Iterator[str]:
    calls = (call for entry in entries for call in entry.tool_calls if call.name in tools)
    return filter(None, map(_path, calls))


def readings(entries: Iterable[Entry], paths: Set[str]) -> Iterator[Entry]:
    """The results of the calls that opened one of these files."""
    calls: set[str] = set()
    for entry in entries:
        if entry.tool_calls:
            calls = {c.id for c in entry.tool_calls if c.name == "read_file" and _path(c) in paths}
        elif entry.kind is Kind.TOOL_RESULT and entry.call_id in calls:
            yield entry


def _saved(text: str) -> Iterator[str]:
    """The paths in the bracketed lines that announce a message's attachments."""
    for line in text.split("\n"):
        if line.startswith("[") and " saved as " in line:
            yield from (path.rstrip(".") for path in _ATTACHMENT.findall(line))


def _path(call: ToolCall) -> str:
    try:
        return posixpath.normpath(str(json.loads(call.arguments)["path"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
