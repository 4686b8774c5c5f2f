"""What `on_text` gets, and what stays out of an answer, over every wire format."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.providers.base import Fault, ProviderError
from runtime.providers.guards.prompt_tools.markup import BeforeMarkup, read_answer
from runtime.providers.guards.thinking import AfterThoughts
from tests.fakes.model import Answer, Paced
from tests.fakes.proxy import PASSWORD, SCHEMES, FakeProxy
from tests.runtime.providers.chat import ask, chat, failure, step

CALL = '<use_tool name="read_file">{"path": "a"}</use_tool>'
FINAL = "<|channel|>final<|message|>"


async def streamed(provider, **options):
    shown = []
    answer = await ask(provider, on_text=shown.append, **options)
    return "".join(shown), answer


@pytest.mark.parametrize("tool_mode", ["native", "prompt"])
async def test_text_is_shown_while_the_answer_is_still_open(model, connect, tool_mode):
    go_on, shown = asyncio.Event(), asyncio.Queue()
    model.respond = lambda _: Answer(
        Paced("Hel", "lo", go_on, " there"), [("read_file", {"path": "a"})], reasoning="private"
    )
    call = asyncio.create_task(ask(connect(model, tool_mode=tool_mode), on_text=shown.put_nowait))
    assert [await shown.get(), await shown.get()] == ["Hel", "lo"]
    assert shown.empty() and not call.done()
    go_on.set()
    assert (await call).text == "Hello there"
    assert (shown.get_nowait(), shown.empty()) == (" there", True)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("\n<think>\nHm, </thin.\n</think>\n\nYes.", "Yes."),
        ("<think></think> <think>Again.</think>A <think>b</think>", "A <think>b</think>"),
        ("Use <think>x</think> tags.", None),
        ("```\n<think>x</think>\n```", None),
        ("  <thinker> is a word", None),
        ("It ends with </think> or `</think>`.", None),
        ("Like this:\n```\n</think>\n```", None),
        ("So: <think>\nHm.\n</think>", None),
        ('Here:\n<reason code="1">Late.</reason>\nSend that.', None),
        ('<analysis lang="en">\nSound.\n</analysis>', None),
        ("The last line is missing. Add:\n</reason>\nThen it parses.", None),
        ("[Think] twice, as <3 says", None),
        ("<thought>Hm.</thought>Yes.", "Yes."),
        ("<Thinking>Hm.</think>\nYes.", "Yes."),
        ("[THINK]Hm.[/THINK]Yes.", "Yes."),
        ("◁think▷Hm.◁/think▷Yes.", "Yes."),
        ("<seed:think>Hm.</seed:think>Yes.", "Yes."),
        ("<|begin_of_thought|>Hm.<|end_of_thought|>Yes.", "Yes."),
        ("<|START_THINKING|>Hm.<|END_THINKING|>Yes.", "Yes."),
        ("<|channel>thought\nHm.<channel|>Yes.", "Yes."),
        (f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant{FINAL}Yes.", "Yes."),
        ("<thinking>Hm. <reflection>No.</reflection> So.</thinking>Yes.", "Yes."),
        ("<think>Their file lacks </reason>, so.</think>Yes.", "Yes."),
    ],
)
async def test_only_an_opening_think_block_is_left_out(model, provider, written, kept):
    model.respond = lambda _: Paced(*written)
    shown, answer = await streamed(provider)
    assert shown == answer.text == (kept or written)


@pytest.mark.parametrize(
    "thought",
    [
        "Hm.\n</think>\n\n",
        "Hm.</think>",
        "</think>",
        "嗯。</think>",
        "Hm.\n</thought>",
        "Hm. <reflection>No.</reflection> So.\n</think>",
        f"Hm.<|end|><|start|>assistant{FINAL}",
    ],
)
async def test_a_thought_that_the_template_opened_is_left_out(model, provider, thought):
    model.respond = lambda _: Paced(*f"{thought}Yes.")
    assert (await ask(provider)).text == "Yes."
    shown, answer = await streamed(provider)  # by now it is expected
    assert shown == answer.text == "Yes."
    model.respond = lambda _: "No thought."
    assert (await ask(provider)).text == "No thought."
    assert (await streamed(provider))[0] == "No thought."


async def test_one_chats_closing_tag_changes_nothing_in_another(model, provider):
    model.respond = lambda _: "Hm.\n</think>Yes."
    await ask(provider, chat="one")
    model.respond = lambda _: Answer("A long answer", cut_off=True)
    shown, answer = await streamed(provider, chat="other")
    assert shown == answer.text == "A long answer"


@pytest.mark.parametrize("tag", ["answer", "output"])
async def test_the_tags_around_an_answer_go_with_its_thought(model, provider, tag):
    model.respond = lambda _: f"<think>Hm.</think>\n<{tag}>\nYes.\n</{tag}>"
    assert (await ask(provider)).text == "Yes."
    model.respond = lambda _: f"<think>Hm.</think>Write <{tag}>42</{tag}>"
    assert (await ask(provider)).text == f"Write <{tag}>42</{tag}>"


@pytest.mark.parametrize("cut_off", [False, True])
async def test_a_thought_that_never_ends_is_an_empty_answer_and_is_billed(model, provider, cut_off):
    model.respond, shown = lambda _: Answer("<think>On and on", cut_off=cut_off), []
    with pytest.raises(ProviderError) as caught:
        await ask(provider, on_text=shown.append)
    assert (shown, caught.value.fault) == ([], Fault.EMPTY)
    assert caught.value.usage.output_tokens
    assert ("max_output_tokens" in str(caught.value)) is cut_off


async def test_calls_after_a_thought_run_and_the_thought_is_not_sent_back(model, provider):
    model.respond = lambda _: Answer("<think>Musing.</think>", [("read_file", {})], reasoning="r")
    history = chat()
    answer = await step(provider, history)
    await ask(provider, history)
    assert (answer.text, len(answer.tool_calls), model.refused) == ("", 1, [])
    assert "Musing" not in str(model.requests[-1].body)


async def test_markup_is_never_shown_and_a_call_in_a_thought_is_none(model, connect):
    model.respond = lambda _: Paced(*f"<think>{CALL}?</think>So a<b. ```xml\n{CALL}\n```")
    shown, answer = await streamed(connect(model, tool_mode="prompt"))
    assert (shown, answer.text, len(answer.tool_calls)) == ("So a<b. ", "So a<b.", 1)


def through(screen, text, cuts):
    shown = []
    feed = screen(shown.append).feed
    edges = sorted({0, len(text), *(cut % (len(text) + 1) for cut in cuts)})
    for start, end in pairwise(edges):
        feed(text[start:end])
    return "".join(shown)


def texts(*atoms):
    return st.lists(st.sampled_from(["a", " ", "\n", "<", "</", *atoms])).map("".join)


@given(
    texts("<think>", "</think>", "<thi", "nk>", "<reason>", "</reason>", "[THINK]", FINAL),
    st.lists(st.integers(0)),
)
def test_where_a_stream_is_cut_changes_nothing_about_thoughts(text, cuts):
    assert through(AfterThoughts, text, cuts) == through(AfterThoughts, text, [])


@given(
    texts(CALL, "<tool_call>", "</use_tool>", "<use_tools>", "`", "```"), st.lists(st.integers(0))
)
def test_a_stream_shows_the_start_of_the_prose_and_no_tag(text, cuts):
    shown, (prose, _) = through(BeforeMarkup, text + ".", cuts), read_answer(text + ".")
    assert "use_tool " not in shown and "use_tool>" not in shown and "tool_call" not in shown
    assert prose.strip().startswith(shown.strip()) or shown.strip() == "```"
    assert shown == prose or prose != text + "."


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_calls_go_through_the_proxy(model, connect, scheme):
    async with FakeProxy(scheme) as proxy:
        assert (await ask(connect(model, proxy=proxy.url))).text == "echo: hello"
        assert len(proxy.targets) == 1
        error = await failure(connect(model, proxy=proxy.url.replace("bot:", "other:")))
    assert error.fault is Fault.UNAVAILABLE
    assert "the proxy failed" in str(error) and PASSWORD not in str(error)
    assert len(model.requests) == 1
