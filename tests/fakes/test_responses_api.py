"""`FakeResponses` as OpenAI's own SDK sees it."""

import openai
import pytest

from tests.fakes.model import Answer
from tests.fakes.responses_api import FakeResponses

USER = {"role": "user", "content": "hello"}
CALL = {"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "a", "output": "done"}
TOOLS = [{"type": "function", "name": "read", "parameters": {"type": "object"}, "strict": False}]


@pytest.fixture
async def model():
    async with FakeResponses() as model:
        yield model


@pytest.fixture
async def sdk(model):
    async with openai.AsyncOpenAI(
        base_url=model.base_url,
        api_key=model.api_key,
        max_retries=0,
        _strict_response_validation=True,  # every event must fit the SDK's types
    ) as client:
        yield client


async def ask(sdk, items=(USER,), **options):
    """The response in the stream's last event."""
    stream = await sdk.responses.create(
        model="m", input=list(items), store=False, stream=True, **options
    )
    return [event async for event in stream][-1].response


async def test_text_usage_and_caching(model, sdk):
    first = await ask(sdk, instructions="rule " * 1000)
    async with sdk.responses.stream(
        model="m", input="hello", instructions="rule " * 1000, store=False
    ) as stream:
        deltas = [e.delta async for e in stream if e.type == "response.output_text.delta"]
        second = await stream.get_final_response()
    assert first.output_text == second.output_text == "".join(deltas) == "echo: hello"
    assert first.usage.input_tokens == model.requests[0].tokens
    assert first.usage.input_tokens_details.cached_tokens == 0
    assert second.usage.input_tokens_details.cached_tokens == first.usage.input_tokens


async def test_reasoning_and_the_item_after_it_go_back_together(model, sdk):
    model.respond = lambda _: Answer(calls=[("read", {"n": 1})], reasoning="Hm.", ids=["a"])
    thought, call = [item.to_dict() for item in (await ask(sdk, tools=TOOLS)).output]
    await ask(sdk, [USER, thought, call, RESULT])
    assert model.requests[-1].messages[1].calls == [("read", {"n": 1}, "a")]
    for items, reason in [
        ([thought, USER], "without its required following item"),
        ([call, RESULT], "without its required 'reasoning' item"),
        ([thought | {"encrypted_content": "x"}, call, RESULT], "could not be verified"),
        ([thought | {"encrypted_content": None}, call, RESULT], "not persisted"),
    ]:
        with pytest.raises(openai.APIStatusError, match=reason):
            await ask(sdk, [USER, *items])


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([USER, RESULT], "must be a response"),
        ([USER, CALL, USER], "did not have response"),
        ([USER, CALL, RESULT, RESULT], "must be a response"),
        ([USER, CALL | {"name": "a b"}, RESULT], "invalid tool name"),
        ([{"type": "item_reference", "id": "msg_1"}, USER], "not persisted"),
        ([{"role": "user", "content": [{"type": "text", "text": "hi"}]}], "Supported values"),
        ([{"role": "user", "content": "word " * 30000}], "limit of 32000"),
    ],
)
async def test_an_invalid_request_is_refused(model, sdk, items, reason):
    with pytest.raises(openai.APIStatusError, match=reason):
        await ask(sdk, items)
    assert (len(model.refused), model.requests) == (1, [])


async def test_an_incomplete_answer_and_faults(model, sdk):
    model.respond = lambda _: Answer("So far", cut_off=True)
    assert (await ask(sdk)).incomplete_details.reason == "max_output_tokens"
    with pytest.raises(openai.NotFoundError):
        await sdk.responses.retrieve("resp_fake")
    with pytest.raises(openai.AuthenticationError):
        await ask(sdk.with_options(api_key="wrong"))
    model.fail("error")
    with pytest.raises(openai.APIError, match="Overloaded"):
        await ask(sdk)
