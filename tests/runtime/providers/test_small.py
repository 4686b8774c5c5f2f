"""What a small model is sent."""

import pytest

from bot.jobs.tool import job_tools
from runtime.messages import Entry, Kind
from runtime.providers.base import ToolSpec
from runtime.providers.guards.prompt_tools.examples import describe, example_chat
from runtime.providers.guards.prompt_tools.markup import FORM, read_answer
from runtime.providers.guards.small import WITHHELD, few_tools
from runtime.tools import default_tools
from runtime.tools.settings import ToolAccess
from tests.fakes.openai_api import FakeOpenAI
from tests.runtime.providers.chat import READ, ask, chat, step

SPECS = default_tools().for_agent(job_tools(None), ToolAccess()).specs
NAMES = {spec.name for spec in SPECS}
PARTS = {"ids": {"type": "array", "items": {"type": "integer"}}, "hard": {"type": "boolean"}}
OF_A_SERVER = ToolSpec("mcp_desk__close", "Close tickets.", {"type": "object", "properties": PARTS})


@pytest.fixture
def serving(stack, connect):
    async def serving(name, **keys):
        model = await stack.enter_async_context(FakeOpenAI())
        model.model = name
        provider = connect(model, **keys)
        await provider.start()
        return model, provider

    return serving


@pytest.mark.parametrize(("name", "withheld"), [("qwen3:1.7b", WITHHELD), ("qwen3:8b", ())])
async def test_only_a_small_model_gets_fewer_tools(serving, name, withheld):
    model, provider = await serving(name)
    await ask(provider, tools=(*SPECS, OF_A_SERVER))
    sent = {tool["function"]["name"] for tool in model.requests[0].body["tools"]}
    assert (NAMES | {OF_A_SERVER.name}) - sent == set(withheld)


def test_a_short_list_stays_whole():
    chosen = tuple(spec for spec in SPECS if spec.name in WITHHELD)
    assert few_tools(chosen) == chosen


async def test_each_request_of_a_chat_begins_with_the_one_before(serving):
    model, provider = await serving("smol:1.7b", tool_mode="prompt")
    model.respond = lambda _: '<use_tool name="read_file">{"path": "a"}</use_tool>'
    history = chat("read a")
    assert [call.name for call in (await step(provider, history)).tool_calls] == ["read_file"]
    model.respond = lambda _: "Done."
    await step(provider, history)
    history.add_user("remind me at nine")
    await step(provider, history)
    first, second, third = [request.body["messages"] for request in model.requests]
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert len(first) == 2 + len(example_chat([READ]))
    assert len(history.to_runtime_entries()) == 6


async def test_a_summary_is_not_shown_the_examples(serving):
    model, provider = await serving("smol:1.7b", tool_mode="prompt")
    await ask(provider, instruction=Entry(Kind.INSTRUCTION, "Summarise."))
    [request] = model.requests
    assert request.system == "Be brief."
    assert " ".join(message.text for message in request.messages).split() == ["hello", "Summarise."]


@pytest.mark.parametrize("denied", ["", "schedule", "read_file"])
def test_the_examples_make_valid_calls_to_offered_tools_alone(denied):
    tools = {tool.name: tool for tool in default_tools()._tools.values()}
    tools |= {tool.name: tool for tool in job_tools(None)}
    entries = example_chat([spec for spec in SPECS if spec.name != denied])
    calls = [call for entry in entries for call in read_answer(entry.text)[1]]
    assert calls and denied not in {call.name for call in calls}
    for call in calls:
        tools[call.name].arguments.model_validate_json("".join(call.fragments))


def test_a_tool_with_no_example_is_described_well_enough_to_call():
    text = describe([OF_A_SERVER])
    assert '(ids: {"type": "array", "items": {"type": "integer"}}, hard: boolean)' in text
    assert FORM in text
