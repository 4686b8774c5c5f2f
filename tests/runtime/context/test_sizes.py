import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.context.limits import total
from runtime.context.profile import Profile
from runtime.context.shorten import cut_to_chars, cut_to_tokens, limit_round
from runtime.messages import Entry, Kind, ToolCall
from runtime.tokens import calibrate, estimate_tokens
from tests.runtime.context.histories import spelt


@pytest.mark.parametrize(("text", "tokens"), [("", 4), ("abcd", 5), ("abcde", 6), ("北京", 6)])
def test_the_estimate_is_a_quarter_of_the_bytes_and_four(text, tokens):
    assert Entry(Kind.USER, text).tokens == tokens


def test_tool_arguments_count():
    assert Entry(Kind.ASSISTANT, "", tool_calls=(ToolCall("1", "read", "x" * 96),)).tokens == 29


@pytest.mark.parametrize(("reported", "scale"), [(10, 1), (250, 2.5), (900, 4)])
def test_calibration_is_held_between_one_and_four(reported, scale):
    assert calibrate(reported, 100) == scale


@pytest.mark.parametrize(
    ("settings", "caps"),
    [
        ({}, (50, 50)),
        ({"max_tool_iterations": 0}, (50, 50)),
        ({"max_tool_iterations": 50}, (102, 50)),
        ({"max_history_messages": 80}, (80, 80)),
        ({"max_history_messages": 0, "max_tool_iterations": 50}, (0, 0)),
    ],
)
def test_the_caps_of_both_paths(settings, caps):
    profile = Profile(**settings)
    assert (profile.structured_cap, profile.raw_cap) == caps


@pytest.mark.parametrize(
    ("settings", "budget"),
    [
        ({}, 32_000),
        ({"max_context_tokens": 0}, 100_000),
        ({"max_context_tokens": 500_000}, 100_000),
        ({"history_pruning": {"max_tokens": 100}}, 32_000),
        ({"history_pruning": {"enabled": True}}, 8192),
        ({"history_pruning": {"enabled": True, "max_tokens": 0}}, 32_000),
        ({"history_pruning": {"enabled": True}, "max_context_tokens": 0}, 8192),
        ({"history_pruning": {"enabled": True}, "max_context_tokens": 4000}, 4000),
    ],
)
def test_the_budget(settings, budget):
    assert Profile(**settings).budget(100_000) == budget


def test_a_cut_keeps_two_thirds_of_the_head_and_a_third_of_the_tail():
    assert cut_to_chars("abcdefghijkl", 6) == "abcd\n[... 6 characters left out ...]\nkl"
    assert cut_to_chars("abcdef", 6) == cut_to_chars("abcdef", 0) == "abcdef"


@given(st.text(max_size=50), st.integers(1, 200), st.integers(20, 500))
def test_a_cut_to_tokens_fits_in_any_script(text, times, tokens):
    assert estimate_tokens(cut_to_tokens(text * times, tokens)) <= tokens


def test_in_a_round_small_results_stay_whole_and_large_ones_share_the_rest():
    user, call, *results = spelt("U A1,2,3 T1 T2 T3", size=40_000)
    results[1] = Entry(Kind.TOOL_RESULT, "small", call_id="2")
    limited = limit_round([user, call, *results], 1000)
    assert limited[:2] == [user, call]
    assert limited[3].content == "small"
    assert 990 <= total(limited[2:]) <= 1000
    assert limit_round(limited, 1000) == limited
