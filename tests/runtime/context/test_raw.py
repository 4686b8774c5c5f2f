import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.context.limits import total
from runtime.context.raw import cap_messages, cap_tokens
from runtime.context.shorten import newest_round
from runtime.context.view import split_turns
from runtime.messages import Kind
from tests.runtime.context.histories import assert_valid, healthy, spelling, spelt


@pytest.mark.parametrize(
    ("history", "cap", "kept"),
    [
        ("U A1 T1 A2 T2 A3 T3", 4, "U A3 T3"),
        ("U A1 T1 A2 T2 A3 T3", 5, "U A2 T2 A3 T3"),
        ("U A1 T1 A2 T2 A3 T3", 7, "U A1 T1 A2 T2 A3 T3"),
        ("U A1 T1 A2 T2", 0, "U A2 T2"),
        ("U A1 T1 A2,3,4,5 T2 T3 T4 T5", 4, "U A2,3,4,5 T2 T3 T4 T5"),
        ("U A U A U", 4, "U A U"),
        ("U A1 T1 A U", 3, "U"),
    ],
)
def test_the_cap(history, cap, kept):
    assert spelling(cap_messages(spelt(history), cap)) == kept


def test_over_the_budget_older_messages_go_and_then_results_shrink():
    kept = cap_tokens(spelt("U A1 T1 A2 T2", size=4000), 1500)
    assert spelling(kept) == "U A2 T2"
    assert total(kept) <= 1500
    assert "characters left out" in kept[-1].content


@given(healthy(), st.integers(0, 30), st.sampled_from([cap_messages, cap_tokens]))
def test_the_anchor_and_the_newest_round_survive_any_limit(entries, limit, cut):
    kept = cut(entries, limit)
    assert_valid(kept)
    ids, results = [entry.id for entry in kept], newest_round(entries)
    needed = {split_turns(entries)[-1][0].id, *(entries[place].id for place in results)}
    assert needed <= set(ids)
    assert ids == sorted(ids)
    assert kept[0].kind is Kind.USER
    assert len(kept) <= max(limit, len(results) + 2)
