"""The `rules` strategy: a summary made without a model."""

from collections.abc import Iterable, Iterator

from runtime.context.summary import TRUNCATED, bounded
from runtime.messages import Entry

LINE_CHARS = 220


def digest(earlier: str, entries: Iterable[Entry], max_chars: int) -> str:
    """The earlier summary plus one line per message. Over the limit, the middle is dropped."""
    old = earlier.removesuffix(TRUNCATED).splitlines()
    lines = [*old, *(line for entry in entries for line in _lines(entry))]
    whole = "\n".join([*lines, TRUNCATED] if earlier.endswith(TRUNCATED) else lines)
    if len(whole) <= max_chars:
        return whole
    opening, *rest = lines
    room = max_chars - len(opening) - len(TRUNCATED) - 1
    newest: list[str] = []
    while rest and len(rest[-1]) < room:
        newest.append(rest.pop())
        room -= len(newest[-1]) + 1
    return bounded("\n".join([opening, *reversed(newest), TRUNCATED]), max_chars)


def _lines(entry: Entry) -> Iterator[str]:
    if text := " ".join(entry.text.split()):
        yield f"- {entry.role}: {text[:LINE_CHARS]}"
    if entry.tool_calls:
        yield f"- assistant requested tools: {', '.join(call.name for call in entry.tool_calls)}"
