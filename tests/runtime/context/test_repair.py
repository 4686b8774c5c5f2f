import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.context.repair import OUTCOME_UNKNOWN, repair
from runtime.messages import Entry, Kind
from tests.runtime.context.histories import assert_valid, healthy, spelling, spelt


@pytest.mark.parametrize(
    ("broken", "repaired"),
    [
        ("T1 U T2 A", "U A"),
        ("U A1 U A", "U U A"),
        ("U A1,2 T2 A", "U A2 T2 A"),
        ("U A1 T1 T1", "U A1 T1"),
        ("U A1 U T1", "U U"),
        ("U A1,2 T1", "U A1,2 T1 T2"),
    ],
)
def test_repairs(broken, repaired):
    assert spelling(repair(spelt(broken))) == repaired


def test_a_call_that_was_cut_off_gets_an_error_of_unknown_outcome():
    result = repair(spelt("U A1"))[-1]
    assert (result.text, result.is_error, result.tool_name) == (OUTCOME_UNKNOWN, True, "tool")


def test_empty_messages_go():
    assert spelling(repair([*spelt("U"), Entry(Kind.ASSISTANT, " \n")])) == "U"


@given(healthy())
def test_a_healthy_history_is_unchanged(entries):
    assert repair(entries) == entries


@given(st.lists(st.sampled_from(["U", "A", "A1", "A2", "A1,2", "A1,1", "T1", "T2", "T3"])))
def test_anything_becomes_valid_and_keeps_what_people_said(words):
    repaired = repair(spelt(" ".join(words)))
    assert_valid(repaired)
    assert repair(repaired) == repaired
    assert spelling(repaired).count("U") == words.count("U")
