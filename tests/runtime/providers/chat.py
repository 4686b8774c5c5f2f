"""The least of an agent loop that the provider tests need."""

import pytest

from runtime.context.history import MessageHistory
from runtime.providers.base import ProviderError, Request, ToolSpec
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.openai_api import FakeOpenAI

with_markers = pytest.mark.parametrize("model", [FakeOpenAI, FakeAnthropic], indirect=True)

READ = ToolSpec(
    "read_file", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)


def chat(text="hello", system="Be brief."):
    history = MessageHistory(system)
    history.add_user(text)
    return history


async def ask(provider, history=None, **options):
    return await provider.complete(Request(history or chat(), 100, **{"tools": (READ,)} | options))


async def step(provider, history, result="done"):
    """Make a call, then record the answer and a result for each of its tool calls."""
    answer = await ask(provider, history)
    history.set_cache_miss()
    history.add_assistant(answer.text, answer.tool_calls, reasoning=answer.reasoning)
    for call in answer.tool_calls:
        history.add_tool_result(call, result)
    return answer


async def failure(provider, history=None):
    with pytest.raises(ProviderError) as caught:
        await ask(provider, history)
    return caught.value
