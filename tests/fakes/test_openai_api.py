"""`FakeOpenAI` as OpenAI's own SDK sees it."""

import openai
import pytest

from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI

USER = {"role": "user", "content": "hello"}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "done"}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]


def calling(call_id="a", name="read", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    call = {"id": call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.fixture
async def model():
    async with FakeOpenAI() as model:
        yield model


@pytest.fixture
async def sdk(model):
    async with openai.AsyncOpenAI(
        base_url=model.base_url, api_key=model.api_key, max_retries=0
    ) as client:
        yield client


async def ask(sdk, messages=(USER,), **options):
    async with sdk.chat.completions.stream(
        model="m", messages=list(messages), stream_options={"include_usage": True}, **options
    ) as stream:
        return await stream.get_final_completion()


async def test_text_usage_and_caching(model, sdk):
    long = [{"role": "system", "content": "rule " * 1000}, USER]
    first, second = await ask(sdk, long), await ask(sdk, long)
    [choice] = first.choices
    assert (choice.message.content, choice.finish_reason) == ("echo: hello", "stop")
    assert first.usage.prompt_tokens == model.requests[0].tokens
    assert first.usage.prompt_tokens_details.cached_tokens == 0
    assert second.usage.prompt_tokens_details.cached_tokens == first.usage.prompt_tokens


async def test_tool_calls_and_their_reasoning(model, sdk):
    model.respond = lambda _: Answer(calls=[("read", {"n": 1}), ("read", {})], reasoning="Hm, so.")
    message = (await ask(sdk, tools=TOOLS)).choices[0].message
    assert [call.function.arguments for call in message.tool_calls] == ['{"n": 1}', "{}"]
    call_id = message.tool_calls[0].id
    result = RESULT | {"tool_call_id": call_id}
    await ask(
        sdk, [USER, calling(call_id) | {"reasoning_content": message.reasoning_content}, result]
    )
    with pytest.raises(openai.BadRequestError, match="must be passed back"):
        await ask(sdk, [USER, calling(call_id), result])


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([USER, RESULT], "must be a response"),
        ([USER, calling(), USER], "did not have response"),
        ([USER, calling(), RESULT, RESULT], "must be a response"),
        ([USER, calling("x" * 41)], "40 characters"),
        ([USER, calling(name="a b"), RESULT], "invalid tool name"),
        ([USER, calling(arguments="{"), RESULT], "malformed"),
        ([USER, {"role": "assistant", "content": ""}, USER], "must not be empty"),
        ([USER, {"role": "assistant", "content": "Hi"}], "last message"),
        ([{"role": "user", "content": "word " * 30000}], "maximum context length is 32000"),
    ],
)
async def test_an_invalid_request_is_refused(model, sdk, messages, reason):
    with pytest.raises(openai.BadRequestError, match=reason):
        await ask(sdk, messages)
    assert (len(model.refused), model.requests) == (1, [])


async def test_faults(model, sdk):
    with pytest.raises(openai.AuthenticationError):
        await ask(sdk.with_options(api_key="wrong"))
    model.fail(429, retry_after=3)
    with pytest.raises(openai.RateLimitError) as caught:
        await ask(sdk)
    assert caught.value.response.headers["Retry-After"] == "3"
    model.fail("error")
    with pytest.raises(openai.APIError, match="Overloaded"):
        await ask(sdk)
    model.fail("cut")
    stream = await sdk.chat.completions.create(model="m", messages=[USER], stream=True)
    assert {chunk.choices[0].finish_reason async for chunk in stream} == {None}


async def test_the_model_list(sdk):
    assert [model.id async for model in sdk.models.list()] == ["fake-model"]
