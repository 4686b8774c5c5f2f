"""The tools that reach what has left the view."""

from dataclasses import replace
from datetime import date, datetime, tzinfo

from pydantic import Field

from runtime.context.parts import replied_to
from runtime.context.shorten import cut_to_chars
from runtime.messages import Entry
from runtime.search.lookup import ANY_TIME, Results, Wanted
from runtime.search.passages import author, excerpt
from runtime.search.periods import span
from runtime.store.transcript import Transcript
from runtime.tools.base import READ_ONLY, Arguments, ResultRoom, Tool, ToolContext, ToolError

HITS = 8  # for a query
MOST_LISTED = 100  # without one
MOST_ENTRIES = 200
MOST_CHARS = 20_000
SHORTEST_ENTRY = 500  # characters that an entry keeps, however many are read with it
MOST_SPEAKERS = 30
REPLIED_TO_BYTES = 100
_FOOTER_BYTES = 150


class SearchHistoryArguments(Arguments):
    query: str = ""
    since: str = Field("", description="YYYY-MM-DD")
    until: str = ""
    speaker: str = ""
    offset: int = Field(0, ge=0, le=2**53)


class ReadHistoryArguments(Arguments):
    start: int = Field(ge=1, le=2**53)
    end: int = Field(ge=1, le=2**53)


def _transcript(context: ToolContext) -> Transcript:
    if context.transcript is None:
        raise ToolError("This run has no chat history.")
    # The days that a person names are those of their own time zone.
    is_a_person = context.caller.person
    return (
        replace(context.transcript, zone=context.caller.zone) if is_a_person else context.transcript
    )


def _line(entry: Entry, text: str, zone: tzinfo, place: str = "") -> str:
    who = entry.tool_name or author(entry.kind, entry.speaker)
    # A linked chat's entry gets no number, since read_history cannot go there.
    where = f"(In the linked {place} chat)" if place else f"#{entry.id}"
    when = datetime.fromtimestamp(entry.at, zone)
    # Indented, so that no text can pass for another entry.
    return f"{where} {when:%Y-%m-%d %H:%M} {who}: " + "\n  ".join(text.splitlines())


def _fitting(lines: list[str], room: ResultRoom) -> list[str]:
    """As many as reach the model uncut, and one at least."""
    left = len(room.fitting("\n".join(lines)[:MOST_CHARS], _FOOTER_BYTES)) + 1
    return [line for line in lines if (left := left - len(line) - 1) >= 0] or lines[:1]


def _day(name: str, text: str) -> date:
    """Models often add a time of day, which is ignored."""
    try:
        day = date.fromisoformat(text.strip()[:10])
    except ValueError:
        raise ToolError(f"`{name}` must be a date such as 2027-03-28, not {text[:40]!r}.") from None
    return min(max(day, date(1970, 1, 2)), date(9998, 12, 31))


def _times(arguments: SearchHistoryArguments, zone: tzinfo) -> tuple[float, float]:
    start, end = ANY_TIME
    if arguments.since.strip():
        day = _day("since", arguments.since)
        start = span(day, day, zone)[0]
    if arguments.until.strip():
        day = _day("until", arguments.until)
        end = span(day, day, zone)[1]
    if start >= end:
        raise ToolError("`since` is after `until`.")
    return start, end


async def _search(arguments: SearchHistoryArguments, context: ToolContext) -> str:
    transcript, query, offset = _transcript(context), arguments.query.strip(), arguments.offset
    wanted = Wanted(query, _times(arguments, transcript.zone), arguments.speaker.strip())
    results = await transcript.look_up(wanted, offset, HITS if query else MOST_LISTED)
    if not results.hits:
        return _nothing(wanted, results)
    lines = [_line(hit.entry, hit.excerpt, transcript.zone, hit.place) for hit in results.hits]
    lines = _fitting(lines, context.room)
    order = "best" if query else "oldest" if wanted.oldest_first else "newest"
    end = offset + len(lines)
    more = f" For more, repeat with offset={end}." if end < results.total else ""
    return "\n".join([*lines, f"({offset + 1} to {end} of {results.total}, {order} first.{more})"])


def _nothing(wanted: Wanted, results: Results) -> str:
    if results.total:
        return f"Nothing at that offset. The total is {results.total}."
    if wanted.speaker and results.speakers:
        names = ", ".join(results.speakers[:MOST_SPEAKERS])
        return f"Nothing found (0 in total). Those who spoke are: {names}."
    other = " or ".join(["words"] * bool(wanted.query) + ["dates"] * (wanted.times != ANY_TIME))
    return "Nothing found (0 in total)." + (f" Try other {other}." if other else "")


async def _read(arguments: ReadHistoryArguments, context: ToolContext) -> str:
    transcript, start = _transcript(context), arguments.start
    end = min(arguments.end, start + MOST_ENTRIES - 1)
    entries = await transcript.read(start, end)
    size = max(SHORTEST_ENTRY, MOST_CHARS // max(1, len(entries)) - 100)  # less each one's label
    lines = [_line(entry, cut_to_chars(_said(entry), size), transcript.zone) for entry in entries]
    if len(lines := _fitting(lines, context.room)) < len(entries):
        end = entries[len(lines)].id - 1
    if end < min(arguments.end, await transcript.end_of(start)):
        lines.append(f"(More from #{end + 1}.)")
    return "\n".join(lines) or f"Nothing there. The entries are #1 to #{transcript.through}."


def _said(entry: Entry) -> str:
    """In a group, a reply such as "me" means nothing without its question."""
    question = excerpt(replied_to(entry), {}, REPLIED_TO_BYTES)
    reply = f"(in reply to: {question})" if question else ""
    calls = (f"(called {call.name})" for call in entry.tool_calls)
    return " ".join([reply, entry.text, *calls]).strip()


HISTORY_TOOLS = (
    Tool(
        "search_history",
        "Search this whole chat, including what you no longer see. Each argument is optional: "
        "without a query it lists the messages of those days (both included) or of that speaker.",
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
