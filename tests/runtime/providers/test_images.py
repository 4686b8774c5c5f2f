"""Images, in every wire format."""

import base64
import json

import pytest

from runtime.messages import Image, ToolCall
from runtime.providers.base import Fault
from runtime.providers.guards.vision import MARKER
from tests.runtime.providers.chat import ask, chat, failure


def png(content=b"one"):
    return Image("image/png", base64.b64encode(b"\x89PNG" + content).decode())


def showing(*images, text="look"):
    history = chat()
    history.add_user(text, images=images)
    return history


def images_seen(model):
    return sum(message.images for message in model.requests[-1].messages)


async def test_a_users_images_arrive_and_are_counted(model, provider):
    plain = await ask(provider, showing())
    answer = await ask(provider, showing(png(), png(b"two")))
    assert [message.images for message in model.requests[-1].messages] == [0, 2]
    assert answer.usage.input_tokens == plain.usage.input_tokens + 2000
    assert png(b"two").data in json.dumps(model.requests[-1].body)
    assert (await ask(provider, showing(png(), text=""))).text == "echo: (no text)"


@pytest.mark.parametrize("tool_mode", ["native", "prompt"])
async def test_the_images_of_parallel_results_arrive_and_are_cached(model, connect, tool_mode):
    provider, history = connect(model, tool_mode=tool_mode), chat()
    calls = [ToolCall(call_id, "read_file", "{}") for call_id in "abc"]
    history.add_assistant("", calls)
    for call, images in zip(calls, [(png(),), (), (png(b"two"),)], strict=True):
        history.add_tool_result(call, "read", images=images)
    first = await ask(provider, history)
    history.add_assistant("Nice.")
    history.add_user("and?")
    second = await ask(provider, history)
    assert (images_seen(model), model.refused) == (2, [])
    assert second.usage.cache_read_tokens == first.usage.input_tokens


async def test_too_many_bytes_are_an_overflow(model, provider):
    model.max_bytes = 5000
    caught = await failure(provider, showing(png(b"x" * 5000)))
    assert (caught.fault, caught.window) == (Fault.OVERFLOW, None)
    assert "HTTP 413" in str(caught)


async def test_without_vision_a_marker_goes_out(model, connect):
    answer = await ask(connect(model, vision=False), showing(png()))
    assert (answer.text, images_seen(model)) == (f"echo: {MARKER}look", 0)


async def test_refused_images_are_not_sent_again(model, provider):
    model.vision = False
    texts = [(await ask(provider, showing(png()))).text for _ in range(2)]
    assert (texts, len(model.refused)) == ([f"echo: {MARKER}look"] * 2, 1)


@pytest.mark.parametrize(
    "bad", [Image("image/png", "!"), Image("image/jpeg", png().data), Image("image/bmp", "AAAA")]
)
async def test_one_bad_image_does_not_hide_later_ones(model, provider, bad):
    await ask(provider, showing(bad))
    await ask(provider, showing(bad, png()))
    assert (images_seen(model), len(model.refused)) == (1, 1)


async def test_only_a_refusal_that_names_images_hides_them(model, provider):
    model.fail(400, "unknown revision")
    model.fail(429, "too many images per minute")
    faults = [(await failure(provider, showing(png()))).fault for _ in range(2)]
    assert faults == [Fault.REJECTED, Fault.UNAVAILABLE]
    model.fail(500, "image input is not supported")
    assert MARKER in (await ask(provider, showing(png()))).text
