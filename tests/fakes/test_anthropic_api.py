"""`FakeAnthropic` as Anthropic's own SDK sees it."""

import anthropic
import pytest

from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.model import Answer

TOOLS = [{"name": "read", "input_schema": {"type": "object"}}]
CALL = {"type": "tool_use", "id": "a", "name": "read", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "done"}


def text(words="hello", ttl=None):
    marker = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    return {"type": "text", "text": words, **marker}


@pytest.fixture
async def model():
    async with FakeAnthropic() as model:
        yield model


@pytest.fixture
async def sdk(model):
    async with anthropic.AsyncAnthropic(
        base_url=model.base_url, api_key=model.api_key, max_retries=0
    ) as client:
        yield client


async def ask(sdk, *turns, **options):
    """`turns` are lists of blocks, the user's and the assistant's by turns."""
    messages = [
        {"role": "assistant" if number % 2 else "user", "content": blocks}
        for number, blocks in enumerate(turns or [[text()]])
    ]
    async with sdk.messages.stream(model="m", max_tokens=9, messages=messages, **options) as stream:
        return await stream.get_final_message()


async def test_text_and_usage(model, sdk):
    message = await ask(sdk)
    assert (message.content[0].text, message.stop_reason) == ("echo: hello", "end_turn")
    assert (message.usage.input_tokens, message.usage.output_tokens) == (
        model.requests[0].tokens,
        4,
    )
    assert (await sdk.models.retrieve("m")).max_input_tokens == 32000


async def test_the_cache_needs_a_marker_within_twenty_blocks(model, sdk):
    long = "word " * 1000
    assert (await ask(sdk, [text(long)])).usage.cache_creation_input_tokens == 0
    written = (await ask(sdk, [text(long, "5m")])).usage.cache_creation_input_tokens
    near = await ask(sdk, [text(long), *[text()] * 19, text(ttl="5m")])
    far = await ask(sdk, [text(long), *[text("other")] * 20, text(ttl="5m")])
    assert near.usage.cache_read_input_tokens == written > 1250
    assert far.usage.cache_read_input_tokens == 0


async def test_thinking_is_bound_to_what_precedes_it(model, sdk):
    model.respond = lambda _: Answer("So.", [("read", {"n": 1})], reasoning="Let me see.")
    turns = [[text()]]
    for _ in range(3):
        thinking, said, call = (await ask(sdk, *turns, tools=TOOLS)).content
        turns += [[thinking, text(said.text), call], [RESULT | {"tool_use_id": call.id}]]
    assert (thinking.thinking, call.input) == ("Let me see.", {"n": 1})

    def without_thinking(index):
        return [turn[1:] if number == index else turn for number, turn in enumerate(turns)]

    await ask(sdk, *without_thinking(1), tools=TOOLS)
    for changed, options in [
        (without_thinking(3), {"tools": TOOLS}),
        ([[text("edited")], *turns[1:]], {"tools": TOOLS}),
        (turns, {"tools": TOOLS, "system": "new"}),
        (turns, {}),
    ]:
        with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
            await ask(sdk, *changed, **options)


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([[RESULT]], "unexpected `tool_use_id`"),
        ([[text()], [CALL], [text()]], "without `tool_result`"),
        ([[text()], [CALL], [text(), RESULT]], "without `tool_result`"),
        ([[text()], [CALL], [RESULT], [CALL], [RESULT]], "must be unique"),
        ([[text()], [CALL | {"id": "a.b"}], [RESULT | {"tool_use_id": "a.b"}]], "pattern"),
        ([[text()], [CALL | {"name": "a b"}], [RESULT]], "invalid tool name"),
        ([[text(" ")]], "non-whitespace"),
        ([[text()], [text()]], "must end with a user message"),
        ([[text(ttl="5m")] * 5], "maximum of 4"),
        ([[text(ttl="5m"), text(ttl="1h")]], "must not come after"),
        ([[text("word " * 30000)]], "prompt is too long"),
    ],
)
async def test_an_invalid_request_is_refused(model, sdk, turns, reason):
    with pytest.raises(anthropic.BadRequestError, match=reason):
        await ask(sdk, *turns)
    assert (len(model.refused), model.requests) == (1, [])


async def test_faults(model, sdk):
    with pytest.raises(anthropic.AuthenticationError):
        await ask(sdk.with_options(api_key="wrong"))
    model.fail(429)
    with pytest.raises(anthropic.RateLimitError):
        await ask(sdk)
    model.fail("error")
    with pytest.raises(anthropic.APIStatusError) as caught:
        await ask(sdk)
    assert (caught.value.status_code, caught.value.type) == (200, "overloaded_error")
    model.fail("cut")
    assert (await ask(sdk)).stop_reason is None
