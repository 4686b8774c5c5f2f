"""/why: what the last answer rested on."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, tzinfo

from bot.texts.forms import day, glimpse, moment
from bot.texts.language import gettext, lazy, ngettext
from bot.texts.pins_and_notes import described
from runtime.chats.grounds import Grounds
from runtime.context.authorship import subjects
from runtime.context.notes import one_line
from runtime.messages import Entry, ToolCall
from runtime.search.passages import HISTORY_TOOL_NAMES

NO_ANSWER = lazy("There is no answer of mine to explain yet.")
MOST_LINES = 12  # in each list
FOUND_LINES = 3  # of what a history tool returned
LINE_CHARS = 300
ARGUMENT_CHARS = 120

# The transcript keeps a recalled block and a tool's result only as the text that the model read.
_HEADING = re.compile(r"(\w{3} \d\d \w{3} \d{4})(?:, in the linked (\S+) chat)?:")
_FOUND = re.compile(
    r"^(?:#\d+|\(In the linked (\S+) chat\)) (\d{4}-\d\d-\d\d) \d\d:\d\d (.*)$", re.MULTILINE
)


def why(grounds: Grounds, documents: Sequence[str], zone: tzinfo) -> str:
    asked = grounds.asked
    opening = gettext("When I answered {message} of {when}, this is what I had.").format(
        message=glimpse(asked.text), when=moment(asked.at, zone)
    )
    calls = [_call(call, result, zone) for call, result in grounds.calls]
    lists = [
        _list(gettext("Recalled passages:"), _closest_first(asked.recalled, grounds.topic)),
        _notes(grounds),
        _list(gettext("Documents:"), documents),
        _list(gettext("Tool calls:"), calls),
    ]
    none = gettext("No recalled passage, note, document or tool call.")
    in_view = _list(gettext("In view:"), [*_in_view(grounds, zone)])
    return "\n\n".join(filter(None, [opening, *(lists if any(lists) else [none]), in_view]))


def _list(title: str, items: Sequence[str]) -> str:
    lines = [f"• {item}" for item in items[:MOST_LINES]]
    if more := len(items[MOST_LINES:]):
        lines.append(ngettext("And {count} more.", "And {count} more.", more).format(count=more))
    return "\n".join([title, *lines]) if lines else ""


def _shortened(text: str, most: int = LINE_CHARS) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _passage(when: date, platform: str | None, quoted: str) -> str:
    where = f" ({platform.title()})" if platform else ""
    return f"{day(when, year=True)}{where}, {_shortened(quoted)}"


def _closest_first(block: str, topic: set[str]) -> list[str]:
    """A group's block is mostly the talk around its matches, and only the list's start is shown."""
    lines = sorted(_recalled(block), key=lambda line: -len(topic & subjects(line[2])))
    return [_passage(*line) for line in lines]


def _recalled(block: str) -> Iterator[tuple[date, str | None, str]]:
    """The quoted lines, each with the day and the platform of the heading that it is under."""
    heading = None
    for line in block.splitlines():
        heading = _HEADING.fullmatch(line) or heading
        if heading and line.startswith(">"):
            when = datetime.strptime(f"{heading[1]} Z", "%a %d %b %Y %z")
            yield when, heading[2], line[1:]


def _found(result: str) -> Iterator[str]:
    for platform, when, quoted in _FOUND.findall(result)[:FOUND_LINES]:
        yield _passage(date.fromisoformat(when), platform, quoted)


def _notes(grounds: Grounds) -> str:
    lines = [f"#{number} {described(note)}" for number, note in grounds.notes.items()]
    if count := grounds.changed_notes:
        changed = ngettext(
            "{count} note that has since been changed or deleted",
            "{count} notes that have since been changed or deleted",
            count,
        )
        lines.append(changed.format(count=count))
    return _list(gettext("Notes:"), lines)


def _call(call: ToolCall, result: Entry, zone: tzinfo) -> str:
    what = _shortened(f"{call.name}({_arguments(call)})")
    line = gettext("{when}: {call}, which failed") if result.is_error else "{when}: {call}"
    found = _found(result.text) if call.name in HISTORY_TOOL_NAMES else ()
    head = line.format(when=moment(result.at, zone), call=what)
    return "\n   – ".join([head, *found])


def _arguments(call: ToolCall) -> str:
    """Each is cut apart, so that a file's long content does not hide its path."""
    try:
        given = json.loads(call.arguments).items()
    except (ValueError, AttributeError, RecursionError):
        return call.arguments
    shown = ((name, str(value)) for name, value in given if value not in (None, ""))
    return ", ".join(f"{name}: {_shortened(text, ARGUMENT_CHARS)}" for name, text in shown)


def _in_view(grounds: Grounds, zone: tzinfo) -> Iterator[str]:
    if grounds.since is not None:
        talk = (
            gettext("This conversation since {when}, with the passages recalled for it")
            if grounds.recalled_earlier
            else gettext("This conversation since {when}")
        )
        yield talk.format(when=moment(grounds.since, zone))
    if grounds.overheard:
        yield gettext("What was posted here just before, and not addressed to me")
    if grounds.asked.quoted:
        yield gettext("The message that it replied to: {message}").format(
            message=glimpse(grounds.asked.quoted)
        )
    if grounds.summary:
        yield gettext("The /summary of {when}").format(when=moment(grounds.summary.at, zone))
    if count := grounds.pins:
        yield ngettext("{count} pin", "{count} pins", count).format(count=count)
