"""Tools as a small model is taught them: a line for each, and a short example chat.

Given schemas, such a model calls a tool for every message; given rules alone, for none. It does
follow earlier turns. Calls and plain answers must not alternate here, or it continues the pattern.
`make real-servers` measures a change.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from runtime.messages import Entry, Kind, ToolCall
from runtime.providers.base import ToolSpec
from runtime.providers.guards.prompt_tools import markup

AFTER_RESULTS = "Now answer in plain words."
_GUIDE = "Answer in plain words. Call a tool only when someone asks for what it does. The tools:"
_STAMP = "On Monday, Sam wrote:\n"  # with no time, which the model would take for the present


@dataclass(frozen=True, slots=True)
class _Example:
    said: str
    answer: str = ""
    tool: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)
    result: str = ""
    stamp: str = _STAMP


_EXAMPLES = (
    _Example(
        "Remind me at 7:15 to leave",
        tool="schedule",
        arguments={"action": "add", "at": "07:15", "prompt": "Remind Sam to leave"},
    ),
    _Example(
        "Remind me in 4 hours to pack",
        tool="schedule",
        arguments={"action": "add", "delay": "4h", "prompt": "Remind Sam to pack"},
    ),
    _Example("Who wrote Hamlet?", "Shakespeare."),
    _Example("My uncle is a baker.", "Lucky you!"),
    _Example(
        "Open https://example.com", tool="web_fetch", arguments={"url": "https://example.com"}
    ),
    _Example("Remember that I sing", tool="remember", arguments={"note": "Sam sings"}),
    _Example(
        "Save 'tea' to a.txt", tool="write_file", arguments={"path": "a.txt", "content": "tea"}
    ),
    _Example("Write a line about cats", "Cats nap in the sun."),
    _Example(
        "What is in plan.md?",
        "It says: paint the door.",
        "read_file",
        {"path": "plan.md"},
        "paint the door",
    ),
    _Example("How many legs has a spider?", "Eight."),
    _Example("I bought a bike.", "Enjoy the ride!"),
    _Example(
        "Remind me in 15 minutes to stretch",
        "I will remind you in 15 minutes.",
        "schedule",
        {"action": "add", "delay": "15m", "prompt": "Remind Sam to stretch"},
        "Scheduled.",
    ),
    _Example("ok, great", "Glad to help!"),
    _Example("hi", "Hi! How can I help?", stamp="On Mon 04 Jan 2021 at 21:37 UTC, Lee wrote:\n"),
    _Example("Those were examples. The real chat begins now.", "Understood.", stamp=""),
)


def describe(tools: Sequence[ToolSpec]) -> str:
    lines = [_GUIDE, *(f"- {t.name}({_parameters(t)}): {t.description}" for t in tools)]
    if not {tool.name for tool in tools} & {example.tool for example in _EXAMPLES}:
        lines.append(f"A call looks like this: {markup.FORM}")
    return "\n".join(lines)


def _parameters(tool: ToolSpec) -> str:
    properties = tool.parameters.get("properties")
    named = properties.items() if isinstance(properties, Mapping) else ()
    return ", ".join(name + _kind(schema) for name, schema in named)


def _kind(schema: object) -> str:
    match schema:
        case {"enum": list(values)}:
            return ": " + "|".join(map(str, values))
        case {"type": "string"}:
            return ""
        case {"type": "integer" | "number" | "boolean" as kind}:
            return f": {kind}"
    return f": {json.dumps(schema, ensure_ascii=False)}"


def example_chat(tools: Sequence[ToolSpec]) -> list[Entry]:
    """It calls none but these tools."""
    usable, entries = {"", *(tool.name for tool in tools)}, []
    for example in (example for example in _EXAMPLES if example.tool in usable):
        entries.append(Entry(Kind.USER, example.stamp + example.said))
        if example.tool:
            call = ToolCall("", example.tool, json.dumps(example.arguments))
            entries.append(Entry(Kind.ASSISTANT, markup.write_call(call)))
        if example.result:
            result = Entry(Kind.TOOL_RESULT, example.result, tool_name=example.tool)
            entries.append(Entry(Kind.USER, write_results([result])))
        if example.answer:
            entries.append(Entry(Kind.ASSISTANT, example.answer))
    return entries


def write_results(results: Sequence[Entry]) -> str:
    """Without the closing line, a small model makes the same call again."""
    return f"{markup.write_results(results)}\n{AFTER_RESULTS}"
