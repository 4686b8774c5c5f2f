"""The dialects of Chat Completions."""

import json

import pytest

from runtime.messages import ToolCall
from runtime.providers.base import Fault, Usage
from tests.fakes.model import Answer, Events
from tests.fakes.openai_api import FakeOpenAI, chunk
from tests.runtime.providers.chat import ask, chat, failure, step


@pytest.fixture
async def model():
    async with FakeOpenAI() as model:
        yield model


def part(arguments, name=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


A, B = '{"n": 1}', '{"n": 2}'


@pytest.mark.parametrize(
    "parts",
    [
        [part(A, "f", id="a"), part(B, "f", id="b")],
        [part(A, "f"), part(B, "f")],
        [part(A, "f", index=0), part(B, "f", index=1)],
        [part(A, "f", index=0, id="a"), part(B, "f", index=0, id="b")],
        [part(A, "f", index=0, id="a"), part(B, "f", index=0, id="a")],
        [part("", "f", id="a"), part(A), part('{"n"', "f", id="b"), part(": 2}")],
        [part("", "f", index=0), part("", "f", index=1), part(B, index=1), part(A, index=0)],
        [
            part('{"n"', "f", index=0, id="a"),
            part(": 1}", "f", index=0, id="a"),
            part(B, "f", index=1),
        ],
        [part({"n": 1}, "f", index=0), part({"n": 2}, "f", index=1)],
    ],
    ids=[
        "no index",
        "no index or id",
        "no id",
        "one index",
        "one index and id",
        "fragments without index",
        "interleaved",
        "name repeated",
        "arguments as objects",
    ],
)
async def test_two_calls_however_they_are_streamed(model, provider, parts):
    model.respond = lambda _: Events(
        [*(chunk({"tool_calls": [p]}) for p in parts), chunk({}, "stop")]
    )
    calls = (await ask(provider)).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("f", A), ("f", B)]
    assert len({call.id for call in calls} - {""}) == 2


async def test_comments_nulls_and_missing_usage_are_tolerated(model, provider):
    last = {"choices": [{"delta": None, "finish_reason": "stop"}], "usage": None, "error": None}
    model.respond = lambda _: Events([b": PROCESSING\n\n", {}, chunk({"content": "Hi"}), last])
    answer = await ask(provider)
    assert (answer.text, answer.usage) == ("Hi", Usage())


@pytest.mark.parametrize("ending", [b": closing\n\n", chunk({}, "error")])
async def test_half_an_answer_is_never_final(model, provider, ending):
    model.respond = lambda _: Events([chunk({"content": "Half"}), ending])
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


async def test_deepseeks_cache_figure_is_read(model, provider):
    usage = {"prompt_tokens": 90, "completion_tokens": 2, "prompt_cache_hit_tokens": 64}
    model.respond = lambda _: Events([chunk({"content": "Hi"}, "stop") | {"usage": usage}])
    assert (await ask(provider)).usage == Usage(90, 2, 64)


async def test_reasoning_details_go_back_whole(model, provider):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "opaque", "index": 1}
    details = [text | {"text": "Let "}, text | {"text": "me"}, text | {"signature": "s"}, sealed]
    deltas = [chunk({"reasoning_details": [detail]}) for detail in details]
    model.respond = lambda _: Events([*deltas, chunk({"tool_calls": [part(A, "f")]}, "stop")])
    history = chat()
    await step(provider, history)
    await ask(provider, history)
    sent = model.requests[-1].body["messages"][2]["reasoning_details"]
    assert sent == [text | {"text": "Let me", "signature": "s"}, sealed]


@pytest.mark.parametrize("like", ["deepseek", "gemini"])
async def test_a_server_gets_back_what_came_with_its_calls(model, provider, like):
    model.like = like
    model.respond = lambda _: Answer(calls=[("read_file", {})] * 2, reasoning="I should read it.")
    history = chat()
    for _ in range(3):
        await step(provider, history)
    assert model.refused == []
    assert "skip_thought" not in json.dumps(model.requests[-1].body)


@pytest.mark.parametrize("like", ["gpt-5.6", "deepseek", "gemini", "gemma"])
async def test_a_servers_demand_is_learnt_from_one_refusal(model, connect, like):
    model.like = like
    provider = connect(model, max_tokens_field="max_completion_tokens")
    history = chat()
    history.add_user("and this")
    history.add_assistant("", [foreign := ToolCall("toolu_1", "read_file", "{}")])
    history.add_tool_result(foreign, "done")
    assert [(await ask(provider, history)).text for _ in range(2)] == ["echo: done"] * 2
    assert len(model.refused) == 1


async def test_a_refusal_that_adapting_does_not_cure_is_reported(model, provider):
    model.fail(400, "reasoning_content must be passed back", times=5)
    assert (await failure(provider)).fault is Fault.REJECTED
    assert len(model.requests) == 2


async def test_a_compatible_server_gets_plain_fields_and_needs_no_key(model, connect):
    model.api_key = None
    await ask(connect(model))
    body = model.requests[0].body
    assert body["max_tokens"] == 100
    assert [message["content"] for message in body["messages"]] == ["Be brief.", "hello"]


def detailed(**fields):
    detail = {"type": "reasoning.text", "text": "Hm.", **fields}
    return lambda _: Events([chunk({"reasoning_details": [detail], "content": "Hi"}, "stop")])


@pytest.mark.parametrize(
    ("fields", "bound"),
    [
        ({"signature": "s", "format": "anthropic-claude-v1"}, True),
        ({"type": "reasoning.encrypted", "data": "d", "format": "anthropic-claude-v1"}, True),
        ({"signature": "s"}, True),
        ({"signature": "s", "format": "google-gemini-v1"}, False),
        ({"format": "unknown"}, False),
    ],
)
async def test_only_claudes_signature_binds_reasoning_details(model, provider, fields, bound):
    model.respond = detailed(**fields)
    assert (await ask(provider)).reasoning.bound is bound


async def test_a_stale_signature_behind_a_router_does_not_lock_a_chat(model, provider):
    model.respond = detailed(signature="s")
    history = chat()
    await step(provider, history)
    history.add_user("again")
    model.fail(400, "The block is bound to a different conversation.")
    assert (await ask(provider, history)).reasoning is None
    assert ["reasoning_details" in json.dumps(s.body) for s in model.requests[1:]] == [True, False]


async def test_extra_content_goes_back_unchanged_and_to_no_other_provider(model, provider, connect):
    on_call, on_message = {"vertex": {"thought_signature": "private"}}, {"private": [1, None]}
    delta = {"tool_calls": [part(A, "f", extra_content=on_call)], "extra_content": on_message}
    model.respond = lambda _: Events([chunk(delta, "stop")])
    history = chat()
    await step(provider, history)
    await ask(provider, history)
    await ask(connect(model, name="other"), history)
    own, other = [seen.body["messages"][2] for seen in model.requests[1:]]
    assert (own["extra_content"], own["tool_calls"][0]["extra_content"]) == (on_message, on_call)
    assert "private" not in json.dumps(other)
