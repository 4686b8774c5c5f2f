"""When a stream is over, when it has stalled, and what it has cost."""

import asyncio

import pytest

from runtime.providers.anthropic.stream import MessageReader
from runtime.providers.base import Fault, Usage
from runtime.providers.openai.stream import ChunkReader
from runtime.providers.responses.stream import ResponseReader
from tests.fakes.model import Answer, Events
from tests.fakes.openai_api import FakeOpenAI, chunk
from tests.fakes.responses_api import FakeResponses, response_event, said
from tests.runtime.providers.chat import ask, failure

DONE = b"data: [DONE]\n\n"
WHOLE = Answer("Whole", [("read_file", {"path": "a"})])


def end_with(model, ending, answer=WHOLE):
    """`ending` makes the stream's last events of the usual ones."""
    usual = model.events

    def events(*given):
        content, last = usual(*given)
        return content, ending(last)

    model.events, model.respond = events, lambda _: answer


def is_whole(answer):
    calls = [(call.name, call.arguments) for call in answer.tool_calls]
    return (answer.text, calls) == ("Whole", [("read_file", '{"path": "a"}')])


@pytest.mark.parametrize("done", [DONE, b"data:[DONE]", b"data: [DONE] \r\n\r\n"])
async def test_done_ends_an_answer_that_has_no_finish_reason(model, provider, done):
    end_with(model, lambda _: [done])
    assert is_whole(await ask(provider))


async def test_a_stream_that_just_closes_is_a_failed_call(model, provider):
    end_with(model, lambda _: [])
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


async def test_done_with_nothing_before_it_is_a_failed_call(model, provider):
    model.respond = lambda _: Events([DONE])
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


@pytest.mark.parametrize("model", [FakeResponses], indirect=True)
async def test_done_in_the_middle_of_an_item_is_a_failed_call(model, provider):
    opened = {"type": "response.output_item.added", "item": said("msg_9", "")}
    end_with(model, lambda _: [opened, DONE])
    assert (await failure(provider)).fault is Fault.UNAVAILABLE


@pytest.mark.parametrize(
    "after", [[], [b"data: {broken\n\n"], [{"type": "error", "error": {"message": "gone"}}]]
)
async def test_a_finished_answer_needs_no_done_and_outlasts_what_follows(model, provider, after):
    end_with(model, lambda last: [e for e in last if not is_last(e)] + after)
    assert is_whole(await ask(provider))


def is_last(event):
    return event == DONE or event.get("type") == "message_stop"


async def test_nothing_after_the_end_is_read_or_waited_for(model, provider):
    end_with(model, lambda last: [*last, chunk({"content": " and more"}), asyncio.Event()])
    assert is_whole(await ask(provider))


@pytest.mark.parametrize("model", [FakeOpenAI], indirect=True)
async def test_the_error_that_follows_an_aborted_answer_says_why(model, provider):
    why = {"error": {"message": "prompt is too long"}}
    model.respond = lambda _: Events([chunk({}, "error"), why])
    assert (await failure(provider)).fault is Fault.OVERFLOW


class Pause(asyncio.Event):
    async def wait(self):
        await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    "alive",
    [
        b": PROCESSING\n\n",
        b"\n",
        b"event: ping\ndata: 2027-03-03 12:00:00\n\n",
        {},
        {"type": "ping"},
        {"type": "heartbeat"},
        response_event("queued"),
        chunk({"role": "assistant", "content": ""}),
    ],
)
async def test_keep_alives_neither_hold_a_call_open_nor_harm_an_answer(model, connect, alive):
    model.respond = lambda _: Events([alive, Pause()] * 1000)
    assert "nothing arrived" in str(await failure(connect(model, stall_timeout="0.1s")))
    end_with(model, lambda last: [alive, *last])
    assert is_whole(await ask(connect(model)))


async def test_every_piece_of_an_answer_is_progress_and_thoughts_are_too(model, provider):
    await ask(provider)
    readers = {"anthropic": MessageReader, "openai": ChunkReader}
    reader = readers.get(model.kind, ResponseReader)()
    answer = Answer("~" * 9, [("read_file", "~" * 9)], reasoning="~" * 9)
    events, _ = model.events(model.requests[0], answer, "digest")
    pieces = [event for event in events if "~" in str(event)]
    assert len(pieces) >= 9 and all(map(reader.is_progress, pieces))


@pytest.mark.parametrize("model", [FakeOpenAI, FakeResponses], indirect=True)
@pytest.mark.parametrize(
    ("read", "total", "written"), [(90, 600, 510), (90, 100, 10), (90, None, 10), (0, 600, 10)]
)
async def test_reasoning_that_only_the_total_counts_is_output(
    model, provider, read, total, written
):
    if model.kind == "openai":
        usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": total}
        event = chunk({"content": "Hi"}, "stop") | {"usage": usage}
    else:
        usage = {"input_tokens": read, "output_tokens": 10, "total_tokens": total}
        event = response_event("completed", [said("msg_1", "Hi")], usage=usage)
    model.respond = lambda _: Events([event])
    assert (await ask(provider)).usage == Usage(read, written)


@pytest.mark.parametrize("model", [FakeOpenAI], indirect=True)
@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"},
    ],
)
async def test_a_call_that_gemini_could_not_read_is_garbled(model, provider, choice):
    model.respond = lambda _: Events([chunk({"content": "I will"}), {"choices": [choice]}, DONE])
    assert (await failure(provider)).garbled
