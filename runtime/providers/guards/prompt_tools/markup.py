"""Tools, calls and results as text.

We ask for `<use_tool>`, because `<tool_call>` is a control token in many chat templates, and
because a name outside the JSON survives broken arguments. Models that were trained on
`<tool_call>` write it regardless, so it is read too.
"""

import json
import re
from collections.abc import Sequence

from runtime.messages import Entry, ToolCall
from runtime.providers.base import OnText, ToolSpec
from runtime.providers.wire.answer import PartialCall

RESULTS = "[Tool results]"
NO_CALLS = "Do not call a tool now. Answer in plain text."
MALFORMED = "malformed_call"  # stands in for a name that cannot be read; no tool has it

FORM = '<use_tool name="TOOL_NAME">{"parameter": "value"}</use_tool>'
_GUIDE = f"""# Tools

To call a tool, write this, with its arguments as one JSON object:

{FORM}

You may write several calls. Then stop: the results come in the next message, which begins with
{RESULTS}. Never write results yourself. If you need no tool, just answer.

The tools, each with the JSON Schema of its arguments:"""

_TAGS = "(?:use_tool|tool_call)"
_OPEN = re.compile(rf"(?:```\w*\s*)?<{_TAGS}(?![\w-])([^<>{{\n]*)>?", re.IGNORECASE)
_CLOSE = re.compile(rf"</{_TAGS}\s*>", re.IGNORECASE)
_BODY_END = re.compile(rf"{_CLOSE.pattern}|(?=<{_TAGS}[\s>])|\Z", re.IGNORECASE)
_FENCE_START = re.compile(r"\s*(?:```\w*\s*)?")
_FENCE_END = re.compile(r"\s*```")
_NAME = re.compile(r"""name["']?\s*[=:]\s*["']?([\w.-]+)""")
_INVENTED = re.compile(rf"{re.escape(RESULTS)}|<tool_res(?:ult|ponse)")
_LOOKALIKE = re.compile(
    rf"<(?=/?(?:{_TAGS}|tool_result)(?![\w-]))|\[(?=Tool results\])", re.IGNORECASE
)
_ANY_TAG = re.compile(rf"(?:```\w*\s*)?</?{_TAGS}[^\w-]", re.IGNORECASE)
_TAG_SO_FAR = re.compile(r"(?:```\w*\s*(?:</?\w{0,9})?|``?|</?\w{0,9})\Z")


class BeforeMarkup:
    """Shows a stream up to its first tag, holding back an end that may yet become one."""

    def __init__(self, show: OnText) -> None:
        self._show = show
        self._held: str | None = ""  # none: a tag has come

    def feed(self, text: str) -> None:
        if self._held is None:
            return
        text, self._held = self._held + text, ""
        if "<" in text or "`" in text:
            if tag := _ANY_TAG.search(text):
                text, self._held = text[: tag.start()], None
            elif tag := _TAG_SO_FAR.search(text):
                text, self._held = text[: tag.start()], tag[0]
        if text:
            self._show(text)


def describe(tools: Sequence[ToolSpec]) -> str:
    sections = (
        f"## {tool.name}\n{tool.description}\n{json.dumps({**tool.parameters}, ensure_ascii=False)}"
        for tool in tools
    )
    return "\n\n".join([_GUIDE, *sections])


def defuse(text: str) -> str:
    """Break up markup with a zero-width space, so that it forges nothing, even if repeated."""
    return _LOOKALIKE.sub("\\g<0>\u200b", text)


def write_call(call: ToolCall) -> str:
    return f"<use_tool name={json.dumps(call.name)}>{call.arguments}</use_tool>"


def write_results(results: Sequence[Entry]) -> str:
    return "\n".join([RESULTS, *map(_write_result, results)])


def _write_result(result: Entry) -> str:
    text = defuse(result.content)
    if result.tool_name == MALFORMED:
        text = f"This call could not be read. Write it again in this form: {FORM}"
    error = ' error="true"' if result.is_error else ""
    return f"<tool_result name={json.dumps(result.tool_name)}{error}>\n{text}\n</tool_result>"


def read_answer(answer: str) -> tuple[str, list[PartialCall]]:
    """The text without its markup, and the calls."""
    prose: list[str] = []
    calls: list[PartialCall] = []
    position = 0
    while True:
        opening = _OPEN.search(answer, position)
        between = answer[position : opening.start() if opening else None]
        # A model that does not stop goes on to invent results, and then builds on them.
        invented = _INVENTED.search(between) if calls else None
        prose.append(_CLOSE.sub("", between[: invented.start()] if invented else between))
        if invented or not opening:
            break
        body, position = _body(answer, opening.end())
        calls.append(_call(opening[1], body))
        if opening[0].startswith("`") and (fence := _FENCE_END.match(answer, position)):
            position = fence.end()
    if not calls:
        return prose[0], []
    # The fence after the last of several fenced calls has no partner left.
    parts = (part.strip() for part in prose)
    return "\n\n".join(part for part in parts if part not in ("", "```")), calls


def _body(answer: str, start: int) -> tuple[str, int]:
    """A call's content and its end. A tag inside a JSON string does not end it."""
    if fence := _FENCE_START.match(answer, start):
        start = fence.end()
    try:
        _, past_json = json.JSONDecoder().raw_decode(answer, start)
    except (ValueError, RecursionError):
        past_json = start
    end = next(_BODY_END.finditer(answer, past_json))
    return answer[start : end.start()].strip().removesuffix("```").strip(), end.end()


def _call(attributes: str, body: str) -> PartialCall:
    """Broken arguments stay as written, so that the call fails as a native one would."""
    if named := _NAME.search(attributes):
        return PartialCall(name=named[1], fragments=[body])
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    match value:
        case {"name": str(name), **rest} if name:
            arguments = rest.get("arguments", rest.get("parameters", rest))
            if not isinstance(arguments, str):
                arguments = json.dumps(arguments, ensure_ascii=False)
            return PartialCall(name=name, fragments=[arguments])
    return PartialCall(name=MALFORMED, fragments=[body])
