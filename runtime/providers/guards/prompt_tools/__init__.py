"""`tool_mode = "prompt"`: tools for a model without native calls.

Only the request and the answer are translated. The history keeps ordinary calls and results,
and calls are read from nothing but the model's newest answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from runtime.messages import Entry, Kind, Role
from runtime.providers.base import Completion, ModelInfo, Request, ToolSpec
from runtime.providers.guards.prompt_tools import examples, markup
from runtime.providers.guards.wrapper import Wrapper, with_messages
from runtime.providers.wire.answer import calls_of, reworded


class PromptTools(Wrapper):
    _small = False

    async def start(self) -> ModelInfo:
        info = await self._inner.start()
        self._small = info.small
        return replace(info, supports_tools=True)

    async def complete(self, request: Request) -> Completion:
        if request.on_text:
            request = replace(request, on_text=markup.BeforeMarkup(request.on_text).feed)
        answer = await self._inner.complete((_by_example if self._small else _as_text)(request))
        text, calls = markup.read_answer(answer.text)
        # A server may recognise a call itself, although it was told of no tools.
        calls += calls_of(answer)
        if not (request.tools and request.allow_tool_calls):
            calls = []
        return reworded(request, answer, text, calls)


def _by_example(request: Request) -> Request:
    # An instruction asks for words about the chat, and the examples would end up among them.
    tools = () if request.instruction else request.tools
    sent = _as_text(replace(request, tools=tools), examples.describe, examples.write_results)
    if tools:
        entries = sent.history.to_runtime_entries()
        sent.history.replace_messages([*examples.example_chat(tools), *entries])
    return sent


def _as_text(
    request: Request,
    describe: Callable[[Sequence[ToolSpec]], str] = markup.describe,
    write_results: Callable[[Sequence[Entry]], str] = markup.write_results,
) -> Request:
    system, *entries = request.history.to_model_messages()
    prompt = system.content
    if request.tools:
        prompt = f"{prompt}\n\n{describe(request.tools)}".lstrip()
    messages: list[Entry | None] = [Entry(Kind.SYSTEM, prompt)]
    results: list[Entry] = []
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        if entry.role is not Role.TOOL:
            messages.append(_message(entry))
            continue
        results.append(entry)
        if following and following.role is Role.TOOL:
            messages.append(None)
        else:
            images = tuple(image for result in results for image in result.images)
            messages.append(Entry(Kind.USER, write_results(results), images=images))
            results = []
    return replace(with_messages(request, messages), tools=(), instruction=_instruction(request))


def _message(entry: Entry) -> Entry:
    text = markup.defuse(entry.content)
    if entry.tool_calls:
        text = "\n".join([text, *map(markup.write_call, entry.tool_calls)]).lstrip()
    if text == entry.content:
        return entry
    return Entry(entry.kind, text, reasoning=entry.reasoning, images=entry.images)


def _instruction(request: Request) -> Entry | None:
    """The ban on calls goes last, since a changed system prompt would void the cache."""
    parts = [markup.defuse(request.instruction.content)] if request.instruction else []
    if request.tools and not request.allow_tool_calls:
        parts.append(markup.NO_CALLS)
    return Entry(Kind.INSTRUCTION, "\n\n".join(parts)) if parts else None
