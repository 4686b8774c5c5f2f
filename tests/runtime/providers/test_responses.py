"""Reasoning items, endings and errors of the Responses API."""

import json

import pytest

from runtime.providers.base import Fault
from tests.fakes.model import Answer, Events
from tests.fakes.responses_api import FakeResponses, response_event, said
from tests.runtime.providers.chat import ask, chat, failure, step


@pytest.fixture
async def model():
    async with FakeResponses() as model:
        yield model


@pytest.mark.parametrize("text", ["", "Reading."])
async def test_reasoning_goes_back_before_its_item(model, provider, text):
    model.respond = lambda _: Answer(text, [("read_file", {})] * 2, reasoning="hm")
    history = chat()
    for _ in range(3):
        await step(provider, history)
    assert json.dumps(model.requests[-1].body).count("sealed") == 2
    assert model.refused == []


async def test_reasoning_whose_item_was_blank_is_left_out(model, provider):
    model.respond = lambda _: Answer(" ", [("read_file", {})], reasoning="hm")
    history = chat()
    await step(provider, history)
    await ask(provider, history)
    assert "sealed" not in json.dumps(model.requests[-1].body)
    assert model.refused == []


async def test_phases_go_back_but_no_reference_to_stored_reasoning(model, provider):
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        said("msg_1", "Thinking.", phase="commentary"),
        said("msg_2", "Yes.", phase="final_answer"),
    ]
    model.respond = lambda _: Events([response_event("completed", items)])
    history = chat()
    assert (await step(provider, history)).text == "Thinking.\n\nYes."
    history.add_user("again")
    await ask(provider, history)
    sent = model.requests[-1].body["input"][1:-1]
    assert [(i["phase"], "id" in i) for i in sent] == [
        ("commentary", False),
        ("final_answer", False),
    ]


async def test_reasoning_of_another_account_does_not_lock_a_chat(model, provider, connect):
    model.respond = lambda _: Answer(calls=[("read_file", {})], reasoning="hm")
    history = chat()
    await step(provider, history)
    async with FakeResponses() as other:
        assert (await ask(connect(other), history)).text == "echo: done"
    assert "could not be verified" in other.refused[0]


async def test_a_model_that_does_not_reason_refuses_once(model, provider):
    model.like = "gpt-4.1"
    assert [(await ask(provider)).text for _ in range(2)] == ["echo: hello"] * 2
    assert len(model.refused) == 1


async def test_a_refusal_is_the_answers_text(model, provider):
    item = said("msg_1", "", content=[{"type": "refusal", "refusal": "I cannot."}])
    model.respond = lambda _: Events([response_event("completed", [item])])
    assert (await ask(provider)).text == "I cannot."


async def test_an_answer_that_the_server_gave_up_is_not_final(model, provider):
    model.respond = lambda _: Answer("Half", stop="reasoning_deadline_exceeded")
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("context_length_exceeded", Fault.OVERFLOW),
        ("server_error", Fault.UNAVAILABLE),
        ("rate_limit_exceeded", Fault.UNAVAILABLE),
        ("insufficient_quota", Fault.DENIED),
        ("invalid_prompt", Fault.REJECTED),
        ("bio_policy", Fault.REJECTED),
        ("image_parse_error", Fault.REJECTED),
    ],
)
async def test_an_error_in_the_stream_in_each_of_its_shapes(model, provider, code, fault):
    error = {"code": code, "message": "No."}
    for event in (
        {"type": "error", **error},
        {"type": "error", "error": error},
        response_event("failed", error=error, instructions="Explain: prompt is too long"),
    ):
        model.fail("error", event)
        assert (await failure(provider)).fault is fault
