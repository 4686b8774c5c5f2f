"""What holds for every wire format."""

import asyncio
import json

import pytest

from runtime.messages import Entry, Kind, Reasoning, ToolCall
from runtime.providers.base import Fault
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.runtime.providers.chat import ask, chat, failure, step, with_markers


async def test_text_and_usage_arrive(model, provider):
    answer = await ask(provider, chat("olá 北京 🙂\u2028end"))
    [seen] = model.requests
    assert answer.text == "echo: olá 北京 🙂\u2028end"
    assert (seen.system, seen.tools, seen.max_tokens) == ("Be brief.", ["read_file"], 100)
    assert answer.usage.input_tokens == seen.tokens
    assert answer.usage.output_tokens == model.count(answer.text) + 1
    assert not answer.cut_off


async def test_parallel_calls_make_a_round_trip(model, provider):
    model.respond = lambda _: Answer("Looking.", [("read_file", {"path": p}) for p in "ab"])
    history = chat()
    calls = (await step(provider, history)).tool_calls
    await ask(provider, history)
    _, assistant, *results = model.requests[-1].messages
    assert [json.loads(call.arguments) for call in calls] == [{"path": "a"}, {"path": "b"}]
    assert assistant.text == "Looking."
    assert [c.id for c in assistant.calls] == [r.call_id for r in results] == [c.id for c in calls]


async def test_preface_preamble_and_instruction_go_as_user_messages(model, provider):
    history = chat()
    history.replace_messages(
        [Entry(Kind.USER, "hi", preamble="[Ann] ")],
        [Entry(Kind.SUMMARY, "summary"), Entry(Kind.BREADCRUMB, "crumb")],
    )
    await ask(provider, history, instruction=Entry(Kind.INSTRUCTION, "go"), allow_tool_calls=False)
    [seen] = model.requests
    assert [m.text for m in seen.messages] == ["summary", "crumb", "[Ann] hi", "go"]
    assert {m.role for m in seen.messages} == {"user"}
    assert (seen.tools, seen.tools_allowed) == (["read_file"], False)


async def test_a_bare_request_is_valid(model, provider):
    await ask(provider, chat(" ", system=""), tools=(), allow_tool_calls=False)
    assert [m.text for m in model.requests[0].messages] == ["(empty message)"]


@pytest.mark.parametrize(
    "arguments",
    ['{"path": ', "[1]", "null", '{"n": NaN}', '{"n": 1e999}', '{"s": "\\ud83d"}', "[" * 5000],
    ids=lambda text: text[:16],
)
async def test_broken_arguments_are_reported_as_written_and_can_be_replayed(
    model, provider, arguments
):
    model.respond = lambda _: Answer(calls=[("read file!", arguments)])
    history = chat()
    [call] = (await step(provider, history, result=" \n")).tool_calls
    await ask(provider, history)
    assert (call.name, call.arguments) == ("read file!", arguments)
    assert model.requests[-1].messages[-1].text == "(no output)"


async def test_empty_arguments_are_an_empty_object(model, provider):
    model.respond = lambda _: Answer("\n", [("read_file", "")])
    answer = await ask(provider)
    assert (answer.text, answer.tool_calls[0].arguments) == ("", "{}")


async def test_missing_and_repeated_ids_are_replaced(model, provider):
    model.respond = lambda _: Answer(calls=[("read_file", {})] * 3, ids=["c0", "c0", ""])
    history = chat()
    ids = [call.id for _ in range(3) for call in (await step(provider, history)).tool_calls]
    assert len(set(ids) - {""}) == 9


async def test_another_providers_history_is_accepted_and_stays_stable(model, provider):
    history = chat()
    for ids in (["functions.read:0", "x" * 90, ""], ["same", "same"], ["same"]):
        calls = [ToolCall(call_id, "read_file", "{}") for call_id in ids]
        history.add_assistant("", calls, reasoning=Reasoning("other", "private", bound=False))
        for call in calls:
            history.add_tool_result(call, "", is_error=True)
        await ask(provider, history)
    history.add_assistant("  ")
    history.add_user("next")
    await ask(provider, history)
    first, *_, last = model.requests
    assert last.messages[: len(first.messages)] == first.messages
    assert "private" not in json.dumps(last.body)


async def test_reasoning_goes_only_to_the_provider_of_that_name_and_kind(model, provider, connect):
    model.respond = lambda _: Answer("Hi.", reasoning="private thought")
    history = chat()
    answer = await step(provider, history)
    history.add_user("again")
    await ask(provider, history)
    await ask(connect(model, name="other"), history)
    sent = ["private thought" in json.dumps(seen.body) for seen in model.requests]
    assert sent == [False, True, False]
    assert answer.reasoning.bound == (model.kind == "anthropic")


async def test_surrogates_are_joined_across_deltas_or_replaced(model, provider):
    model.respond = lambda _: Answer("ab\ud83d\ude42 \ud83d", [("read_file", '{"p": "\ud83d"}')])
    history = chat("\udc00")
    answer = await step(provider, history)
    await ask(provider, history)
    assert answer.text == "ab🙂 \ufffd"
    assert answer.tool_calls[0].arguments == '{"p": "\ufffd"}'


async def test_a_cut_off_answer_keeps_its_text_and_loses_its_calls(model, provider):
    model.respond = lambda _: Answer("So far", [("read_file", '{"pa')], cut_off=True)
    answer = await ask(provider)
    assert (answer.text, answer.tool_calls, answer.cut_off) == ("So far", (), True)


@pytest.mark.parametrize(
    "answer",
    [Answer(), Answer(" \n"), Answer(reasoning="hm"), Answer(calls=[("a", "{")], cut_off=True)],
)
async def test_an_answer_with_nothing_usable_is_a_fault(model, provider, answer):
    model.respond = lambda _: answer
    assert (await failure(provider)).fault is Fault.EMPTY


async def test_lines_may_be_longer_than_aiohttps_limit(model, provider):
    model.respond = lambda _: "x" * 3_000_000
    assert len((await ask(provider)).text) == 3_000_000


async def test_more_than_a_hundred_calls_run_at_once(model, provider):
    async def once_all_are_here(seen):
        await until(lambda: len(model.requests) == 130)
        return "together"

    model.respond = once_all_are_here
    answers = await asyncio.gather(*(ask(provider) for _ in range(130)))
    assert {answer.text for answer in answers} == {"together"}


async def test_a_cancelled_call_hangs_up(model, provider):
    hung_up = asyncio.Event()

    async def never(seen):
        try:
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    model.respond = never
    call = asyncio.create_task(ask(provider))
    await until(lambda: model.requests)
    call.cancel()
    await asyncio.wait([call])
    assert await until(hung_up.is_set)
    assert call.cancelled()


async def test_each_call_reads_the_last_one_from_the_cache(model, provider):
    # Thirty results put the previous end beyond the reach of the newest marker.
    model.respond = lambda _: Answer(calls=[("read_file", {})] * 30)
    history = chat("word " * 1000)
    first, second, third = [(await step(provider, history)).usage for _ in range(3)]
    assert first.cache_read_tokens == 0
    assert second.cache_read_tokens == first.input_tokens
    assert third.cache_read_tokens == second.input_tokens


@with_markers
async def test_markers_stand_on_system_last_call_and_history_end(model, connect):
    provider = connect(model, cache_ttl="5m")
    history = chat("one")
    await step(provider, history)
    history.add_user("two")
    await ask(provider, history, instruction=Entry(Kind.INSTRUCTION, "summarise"))
    body = model.requests[-1].body
    parts = body.get("system", []) + [part for m in body["messages"] for part in m["content"]]
    marked = {part["text"]: part["cache_control"] for part in parts if "cache_control" in part}
    assert marked == {
        text: {"type": "ephemeral", "ttl": "5m"} for text in ["Be brief.", "one", "two"]
    }


async def test_a_bearer_token_is_accepted(model, connect):
    assert (await ask(connect(model, api_key=None, auth_token=model.api_key))).text == "echo: hello"


async def test_the_window_is_configured_else_reported_else_known(model, connect):
    async def window(**keys):
        return (await connect(model, **keys).start()).window

    assert await window(context_window=9000) == 9000
    assert await window(model="openai/gpt-4o") == 32000
    model.report_window = False
    assert await window(model="openai/gpt-4o") == 128_000
    assert await window() is None


async def test_the_reasoning_effort_is_sent_only_when_set(model, provider, connect):
    await ask(provider)
    await ask(connect(model, reasoning_effort="high"))
    plain, keen = [seen.body for seen in model.requests]
    assert (
        keen
        == plain
        | {
            "openai": {"reasoning_effort": "high"},
            "openai-responses": {"reasoning": {"effort": "high"}},
            "anthropic": {"output_config": {"effort": "high"}},
        }[model.kind]
    )
