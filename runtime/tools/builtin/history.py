"""The tools that reach what has left the view."""

from datetime import datetime

from pydantic import Field

from runtime.context.shorten import cut_to_chars
from runtime.messages import Entry, Kind
from runtime.store.transcript import Transcript
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError

HITS = 8
MOST_ENTRIES = 40
MOST_CHARS = 20_000


class SearchHistoryArguments(Arguments):
    query: str = Field(min_length=1)


class ReadHistoryArguments(Arguments):
    start: int = Field(ge=1, le=2**53)
    end: int = Field(ge=1, le=2**53)


def _transcript(context: ToolContext) -> Transcript:
    if context.transcript is None:
        raise ToolError("This run has no chat history.")
    return context.transcript


def _line(entry: Entry, text: str, transcript: Transcript) -> str:
    who = entry.tool_name if entry.kind is Kind.TOOL_RESULT else entry.speaker or entry.role
    when = datetime.fromtimestamp(entry.at, transcript.zone)
    # Indented, so that no text can pass for another entry.
    return f"#{entry.id} {when:%Y-%m-%d %H:%M} {who}: {text}".replace("\n", "\n  ")


async def _search(arguments: SearchHistoryArguments, context: ToolContext) -> str:
    transcript = _transcript(context)
    hits = await transcript.search(arguments.query, HITS)
    lines = (_line(hit.entry, hit.excerpt, transcript) for hit in hits)
    return "\n".join(lines) or "Nothing found. Try other words."


async def _read(arguments: ReadHistoryArguments, context: ToolContext) -> str:
    transcript, start = _transcript(context), arguments.start
    end = min(arguments.end, start + MOST_ENTRIES - 1)
    entries = await transcript.read(start, end)
    lines = [
        _line(entry, cut_to_chars(_said(entry), MOST_CHARS // len(entries)), transcript)
        for entry in entries
    ]
    if end < min(arguments.end, transcript.through):
        lines.append(f"(More from #{end + 1}.)")
    return "\n".join(lines) or f"Nothing there. The entries are #1 to #{transcript.through}."


def _said(entry: Entry) -> str:
    return " ".join([entry.text, *(f"(called {call.name})" for call in entry.tool_calls)]).strip()


HISTORY_TOOLS = (
    Tool(
        "search_history",
        "Search this whole chat by keywords, including turns that you no longer see.",
        SearchHistoryArguments,
        _search,
        READ_ONLY,
        needs_chat=True,
    ),
    Tool(
        "read_history",
        "Read this chat's entries by the numbers that search_history gives.",
        ReadHistoryArguments,
        _read,
        READ_ONLY,
        needs_chat=True,
    ),
)
