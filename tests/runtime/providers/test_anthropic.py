"""Thinking blocks, stop reasons and cache writes."""

import json

import pytest

from runtime.messages import Entry, Kind
from runtime.providers.base import Fault
from tests.fakes.anthropic_api import FakeAnthropic, content_events, ending_events
from tests.fakes.model import Answer, Events
from tests.fakes.openai_api import FakeOpenAI
from tests.runtime.providers.chat import ask, chat, failure, step


@pytest.fixture
async def model():
    async with FakeAnthropic() as model:
        yield model


def thinks(seen):
    return Answer("Reading.", [("read_file", {})], reasoning="")


async def test_signed_thinking_goes_back_even_when_empty(model, provider):
    model.respond = thinks
    history = chat()
    for _ in range(3):
        await step(provider, history)
    assert json.dumps(model.requests[-1].body).count('"signature"') == 2
    assert model.refused == []


async def test_thinking_keeps_its_place_between_text_and_calls(model, provider):
    blocks = [
        {"type": "redacted_thinking", "data": "one"},
        {"type": "text", "text": "First."},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"n": 1}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "tool_use", "id": "b", "name": "f", "input": {}},
    ]
    events = content_events([(block, []) for block in blocks], {}) + ending_events("tool_use", 9)
    model.respond = lambda _: Events(events)
    history = chat()
    await step(provider, history)
    await ask(provider, history)
    assert model.requests[-1].body["messages"][1]["content"] == blocks


async def test_stale_thinking_does_not_lock_a_chat(model, provider):
    model.respond = thinks
    history = chat()
    await step(provider, history)
    history.replace_messages(history.to_runtime_entries(), [Entry(Kind.SUMMARY, "Earlier...")])
    answer = await ask(provider, history)
    assert (answer.text, answer.reasoning) == ("Reading.", None)
    assert "bound to a different conversation" in model.refused[0]


@pytest.mark.parametrize(
    ("tool_mode", "text"), [("prompt", "ok"), ("native", "<think>hm</think>ok")]
)
async def test_a_reworded_answer_still_says_that_thinking_was_refused(
    model, connect, tool_mode, text
):
    model.respond = lambda _: Answer(text, reasoning="hm")
    provider, history = connect(model, tool_mode=tool_mode), chat()
    await step(provider, history)
    history.add_user("again")
    history.replace_messages(history.to_runtime_entries(), [Entry(Kind.SUMMARY, "Earlier...")])
    answer = await ask(provider, history)
    assert (answer.text, answer.stale_reasoning) == ("ok", True)


async def test_thinking_signed_over_an_instruction_is_not_kept(model, provider):
    model.respond = thinks
    answer = await ask(provider, instruction=Entry(Kind.INSTRUCTION, "Answer now."))
    assert answer.reasoning is None


async def test_a_provider_of_the_same_name_but_another_kind_gets_no_thinking(
    model, provider, connect
):
    model.respond = lambda _: Answer(calls=[("read_file", {})], reasoning="private")
    history = chat()
    await step(provider, history)
    async with FakeOpenAI() as other:
        await ask(connect(other), history)
    assert "private" not in json.dumps(other.requests[0].body)


@pytest.mark.parametrize(
    ("stop", "fault"),
    [
        ("schema_enforcement_failed", Fault.UNAVAILABLE),
        ("model_context_window_exceeded", Fault.OVERFLOW),
    ],
)
async def test_calls_of_a_failed_answer_are_not_returned(model, provider, stop, fault):
    model.respond = lambda _: Answer(calls=[("read_file", {})], stop=stop)
    assert (await failure(provider)).fault is fault


async def test_chats_share_the_cached_system_prompt(model, provider):
    first, second = [await ask(provider, chat(text, "rule " * 1000)) for text in ("one", "two")]
    assert first.usage.cache_write_tokens == first.usage.input_tokens
    assert second.usage.cache_read_tokens > 1250
    assert model.requests[0].body["system"][0]["cache_control"]["ttl"] == "1h"
