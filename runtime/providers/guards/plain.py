"""The wrappers that apply the parts of a request's `form` which no wire format has to know."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from runtime.messages import Entry, Kind
from runtime.providers.base import Completion, ModelInfo, Provider, Request, ToolSpec
from runtime.providers.form import SHORT_ANSWER_TOKENS, Plain, described
from runtime.providers.guards.prompt_tools import PromptTools
from runtime.providers.guards.wrapper import Wrapper, with_messages

log = logging.getLogger(__name__)

FEWEST_PARAMETERS = 500_000_000  # a smaller model garbles tools described in a prompt
_DEEPEST = 5
_TYPES = ("string", "number", "integer", "boolean", "array", "object")


class Simplifier(Wrapper):
    """Leaves out reasoning, schema keywords, output allowance or the system role, as asked."""

    async def complete(self, request: Request) -> Completion:
        form = request.form
        if Plain.SHORT_ANSWERS in form:
            tokens = min(request.max_output_tokens, SHORT_ANSWER_TOKENS)
            request = replace(request, max_output_tokens=tokens)
        if Plain.SIMPLE_SCHEMAS in form:
            request = replace(request, tools=tuple(map(simple_tool, request.tools)))
        if Plain.NO_SYSTEM_ROLE in form:
            request = _without_system_role(request)
        if Plain.NO_REASONING not in form:
            return await self._inner.complete(request)
        messages = [replace(e, reasoning=None) for e in request.history.to_model_messages()]
        answer = await self._inner.complete(with_messages(request, messages))
        return replace(answer, reasoning=None, stale_reasoning=True)


class ToolMode(Wrapper):
    """Puts the tools in the prompt when the settings, the server or the request's form say so."""

    def __init__(self, inner: Provider, *, in_prompt: bool) -> None:
        super().__init__(inner)
        self._server = _InfoRecorder(inner)
        self._prompted = PromptTools(self._server)
        self._in_prompt = in_prompt

    async def start(self) -> ModelInfo:
        prompted, native = await self._prompted.start(), self._server.info
        if self._in_prompt:
            return replace(prompted, form=frozenset({Plain.TOOLS_IN_PROMPT}))
        if native.supports_tools or (native.parameters or FEWEST_PARAMETERS) < FEWEST_PARAMETERS:
            return native
        self._in_prompt, form = True, frozenset({Plain.TOOLS_IN_PROMPT})
        log.info("%s has no tool calls of its own, so it gets %s", native.model, described(form))
        return replace(prompted, form=form)

    async def complete(self, request: Request) -> Completion:
        in_prompt = self._in_prompt or Plain.TOOLS_IN_PROMPT in request.form
        return await (self._prompted if in_prompt else self._inner).complete(request)


class _InfoRecorder(Wrapper):
    """Keeps the server's own `ModelInfo`, before `PromptTools` changes it."""

    async def start(self) -> ModelInfo:
        self.info = await self._inner.start()
        return self.info


def _without_system_role(request: Request) -> Request:
    system, first, *rest = request.history.to_model_messages()
    text = f"{system.content}\n\n{first.content}".lstrip()
    return with_messages(request, [None, Entry(Kind.USER, text, images=first.images), *rest])


def simple_tool(tool: ToolSpec) -> ToolSpec:
    return replace(tool, parameters=_simple({**tool.parameters, "type": "object"}, _DEEPEST))


def _simple(schema: object, depth: int) -> dict[str, object]:
    """One type, and beside it only the keywords that every server knows."""
    given = dict(schema) if isinstance(schema, Mapping) else {}
    for key in ("anyOf", "oneOf", "allOf"):
        if isinstance(members := given.get(key), list):
            typed = (m for m in members if isinstance(m, Mapping) and m.get("type") != "null")
            given = {**next(typed, {}), **given}
    named = given.get("type", "object" if "properties" in given else "string")
    kinds = named if isinstance(named, list) else [named]
    kind = next((kind for kind in kinds if kind in _TYPES and depth), "string")
    simple: dict[str, object] = {"type": kind}
    if isinstance(description := given.get("description"), str):
        simple["description"] = description
    if kind == "string" and isinstance(values := given.get("enum"), list):
        simple |= {"enum": values} if values and all(isinstance(v, str) for v in values) else {}
    elif kind == "array":
        simple["items"] = _simple(given.get("items"), depth - 1)
    elif kind == "object":
        parts = given.get("properties")
        parts = parts if isinstance(parts, Mapping) else {}
        simple["properties"] = {name: _simple(part, depth - 1) for name, part in parts.items()}
        if isinstance(required := given.get("required"), list):
            simple["required"] = [name for name in required if name in parts]
    return simple
