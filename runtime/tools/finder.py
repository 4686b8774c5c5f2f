"""Which tools are declared when not all of them fit, and how a model finds the rest."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from runtime.messages import Entry
from runtime.providers.base import ToolSpec
from runtime.search.terms import terms
from runtime.tools.base import Arguments, ResultRoom

FIND_TOOLS = "find_tools"
MOST_DECLARED = 127  # OpenAI refuses a request with more than 128
MOST_FOUND = 16  # the places among those that are reserved for found tools
MOST_MATCHES = 5
# The built-in tools, the most useful first. A small budget holds back the last ones.
USEFULNESS = (
    *("schedule", "search_history", "remember", "search_knowledge", "load_skill"),
    *("web_search", "web_fetch"),
    *("read_file", "write_file", "exec", "list_files", "send_file", "read_history"),
    *("edit_file", "chart", "delete_file", "subagent"),
)
_FOUND = "Found: "
_HINT_CHARS = 200
_OUTLINE_CHARS = 200
_NAME_WEIGHT = 3


class FindToolsArguments(Arguments):
    query: str = Field(min_length=1)


@dataclass(frozen=True)
class Selection:
    """One toolbox's tools, divided into those always declared and those held back."""

    declared: tuple[ToolSpec, ...]
    held_back: Mapping[str, ToolSpec]
    reserve: int = 0  # the tokens that found tools may add to `declared`

    def specs_for(self, entries: Sequence[Entry]) -> tuple[ToolSpec, ...]:
        """`declared`, then the held-back tools that the entries found or used most recently."""
        if not self.held_back:
            return self.declared
        found = self.fitting(_mentioned(entries))
        if not found:
            return self.declared
        # By name, so that finding or using the same tools again leaves the prompt cache whole.
        return (*self.declared, *(found[name] for name in sorted(found)))

    def fitting(self, names: Iterable[str]) -> dict[str, ToolSpec]:
        """As many of these held-back tools as the reserve takes, the first ones first."""
        room, taken = self.reserve, dict[str, ToolSpec]()
        for name in dict.fromkeys(names):
            if name in self.held_back and len(taken) < MOST_FOUND:
                spec = self.held_back[name]
                spec = spec if spec.tokens <= self.reserve else _outline(spec)
                if spec.tokens <= room:
                    taken[name], room = spec, room - spec.tokens
        return taken


def select(specs: Sequence[ToolSpec], tokens: int | None, *, findable: bool = True) -> Selection:
    """Declare what fits `tokens` and the providers' limit on the number, in the given order."""
    sizes = {spec.name: spec.tokens for spec in specs}
    share = sum(sizes.values()) if tokens is None else tokens
    if len(specs) <= MOST_DECLARED and sum(sizes.values()) <= share:
        return Selection(tuple(specs), {})
    # The description of `find_tools` shrinks as tools are declared, so this is its largest size.
    room = share - (_finder([], _HINT_CHARS).tokens if findable else 0)
    if room < 0:
        return Selection((), {spec.name: spec for spec in specs})
    built_in = sum(size for name, size in sizes.items() if name in USEFULNESS)
    reserve = min(room // 2, room - built_in) if built_in <= room * 3 // 4 else room // 4
    left, kept = room - (reserve if findable else 0), set[str]()
    for name in _by_usefulness(sizes):
        if sizes[name] <= left and len(kept) < MOST_DECLARED - MOST_FOUND - 1:
            kept.add(name)
            left -= sizes[name]
    held_back = {spec.name: spec for spec in specs if spec.name not in kept}
    declared = [spec for spec in specs if spec.name in kept]
    if not findable:
        return Selection(tuple(declared), held_back)
    return Selection((*declared, _finder(held_back)), held_back, reserve + left)


def _by_usefulness(names: Iterable[str]) -> list[str]:
    """MCP servers take turns, so that a large one does not crowd out a small one."""
    seen, ranks = Counter[str](), dict[str, int]()
    for name in names:
        seen[_server(name)] += 1
        built_in = name in USEFULNESS
        ranks[name] = USEFULNESS.index(name) if built_in else len(USEFULNESS) + seen[_server(name)]
    return sorted(ranks, key=ranks.__getitem__)


def _server(name: str) -> str:
    """The part that an MCP server's tools share. For any other tool it is the whole name."""
    return name.partition("__")[0]


def _finder(held_back: Iterable[str], padding: int = 0) -> ToolSpec:
    hint = overview(held_back).ljust(padding)
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    return ToolSpec(FIND_TOOLS, f"Find more tools by keywords, then call one. Has: {hint}", schema)


def overview(names: Iterable[str]) -> str:
    """A short line, such as `subagent, mcp_tracker (94 tools)`."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_server(name), []).append(name)
    line = ", ".join(f"{key} ({len(of)} tools)" if of[1:] else of[0] for key, of in groups.items())
    return (
        line if len(line) <= _HINT_CHARS else line[: _HINT_CHARS - 5].rpartition(",")[0] + ", ..."
    )


def _mentioned(entries: Sequence[Entry]) -> Iterator[str]:
    """The tools that were found or called, the newest first."""
    for entry in reversed(entries):
        if entry.tool_name == FIND_TOOLS and entry.text.startswith(_FOUND):
            yield from entry.text.partition("\n")[0].removeprefix(_FOUND).split(", ")
        yield from (call.name for call in entry.tool_calls)


def _outline(spec: ToolSpec) -> ToolSpec:
    """A shortened spec, for a tool larger than the reserve. `find_tools` has shown the details."""

    def bare(schema: object) -> dict[str, object]:
        given = schema if isinstance(schema, dict) else {}
        if "anyOf" in given:
            return bare(given["anyOf"][0])
        items = {"items": bare(given["items"])} if "items" in given else {}
        return {"type": given.get("type", "string"), **items}

    properties = spec.parameters.get("properties")
    named = properties.items() if isinstance(properties, dict) else ()
    schema = {"type": "object", "properties": {name: bare(part) for name, part in named}}
    required = {"required": spec.parameters["required"]} if "required" in spec.parameters else {}
    return ToolSpec(spec.name, spec.description[:_OUTLINE_CHARS], schema | required)


class ToolIndex:
    """Ranks a toolbox's tools by the words of their names, descriptions and parameters."""

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self._specs = specs

    @cached_property
    def _weights(self) -> list[dict[str, int]]:
        weights = []
        for spec in self._specs:
            properties = spec.parameters.get("properties")
            parameters = " ".join(properties) if isinstance(properties, dict) else ""
            words = dict.fromkeys(_terms(f"{spec.description} {parameters}"), 1)
            weights.append(words | dict.fromkeys(_terms(spec.name), _NAME_WEIGHT))
        return weights

    def search(self, query: str) -> list[ToolSpec]:
        """The best first, and none that matches far worse than the best."""
        scores, weights = Counter[int](), self._weights
        for term in sorted(_terms(query)):
            places = [place for place, weight in enumerate(weights) if term in weight]
            for place in places:
                scores[place] += round(100 * weights[place][term] * _rarity(places, weights))
        best, named = max(scores.values(), default=1), set(re.findall(r"[\w-]+", query.lower()))
        for place, spec in enumerate(self._specs):
            name = spec.name.lower()
            if name in named or name.partition("__")[2] == query.strip().lower():
                scores[place] += best
        ranked = sorted(scores, key=lambda place: (-scores[place], place))
        return [self._specs[place] for place in ranked if scores[place] * 3 >= best]


def _rarity(having: Sequence[object], of: Sequence[object]) -> float:
    return math.log(1 + len(of) / len(having))


def _terms(text: str) -> set[str]:
    return set(terms(f"{text} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', text)}"))


def describe(matches: Sequence[ToolSpec], selection: Selection, room: ResultRoom) -> str:
    """The result of `find_tools`. `Selection.specs_for` reads its first line."""
    if not matches:
        return f"No tool matches. Try other words. Not yet shown: {overview(selection.held_back)}."
    best = matches[:MOST_MATCHES]
    fitting = selection.fitting(spec.name for spec in best)
    # The model is shown only tools that it can then call, and the best match in any case.
    usable = [s for s in best[1:] if s.name in fitting or s.name not in selection.held_back]
    shown = [best[0], *usable]
    while True:
        blocks = [_FOUND + ", ".join(spec.name for spec in shown), *map(_definition, shown)]
        if others := [spec.name for spec in matches if spec not in shown]:
            listed = ", ".join(others[: 2 * MOST_MATCHES])
            blocks.append(f"{len(others)} more match; search for one by name: {listed}")
        text = "\n\n".join(blocks)
        if len(shown) == 1 or room.fitting(text) == text:
            return text
        shown.pop()


def _definition(spec: ToolSpec) -> str:
    schema = json.dumps(spec.parameters, ensure_ascii=False, separators=(",", ":"))
    return f"{spec.name}: {spec.description}\nParameters: {schema}"
