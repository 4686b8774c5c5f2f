"""Which files of a shared workspace came from one member, going by the transcript."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence, Set

from runtime.messages import Entry, Image, Kind, ToolCall

# In a stored message, what follows this came with the message that it replies to.
FROM_THE_QUOTE = "[Not from this message, but from the one that it replies to: "

_ATTACHMENT = re.compile(r"(?<= )attachments/[^\s,\]]+")
_WRITERS = ("write_file", "edit_file")


def own_files(person: str, theirs: Sequence[Entry], others: Sequence[Entry]) -> frozenset[str]:
    """The paths of what the person sent or had written, unless another member did so too."""
    sent, shared = set[str](), set(written_lines(others))
    for entry in (*theirs, *others):
        if entry.kind is Kind.USER:
            own, _, borrowed = entry.text.partition(FROM_THE_QUOTE)
            (sent if entry.source == person else shared).update(_saved(own))
            if entry.quoted_from:
                (sent if entry.quoted_from == person else shared).update(_saved(borrowed))
    created = (_path(c) for entry in theirs for c in entry.tool_calls if c.name == "write_file")
    return frozenset({*sent, *created} - shared - {""})


def written_lines(entries: Iterable[Entry]) -> dict[str, set[str]]:
    """By path, the lines that the entries' calls wrote."""
    lines: dict[str, set[str]] = {}
    for call in (call for entry in entries for call in entry.tool_calls):
        if call.name in _WRITERS and (path := _path(call)):
            text = _argument(call, "content") or _argument(call, "new_text")
            lines.setdefault(path, set()).update(text.splitlines())
    return lines


def own_images(entry: Entry) -> tuple[Image, ...]:
    """Those that did not come with the quotation. They are the first."""
    own, marker, borrowed = entry.text.partition(FROM_THE_QUOTE)
    files = (marker + borrowed).split(FROM_THE_QUOTE)[1:]
    if all(file.startswith("the photo") for file in files):
        return entry.images[: max(0, len(entry.images) - len(files))]
    return entry.images[: own.count("[Attached: the photo")]  # a document may give any number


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
    return posixpath.normpath(path) if (path := _argument(call, "path")) else ""


def _argument(call: ToolCall, name: str) -> str:
    try:
        return str(json.loads(call.arguments)[name])
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
