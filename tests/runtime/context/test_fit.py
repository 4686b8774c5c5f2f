from dataclasses import replace

import pytest
from hypothesis import given

from runtime.context.fit import fit, microcompact, shrink_after_overflow
from runtime.context.trim import trim
from runtime.context.view import BREADCRUMB, View, split_turns
from runtime.events import HistoryTrimmed
from runtime.messages import Entry, Kind, Reasoning
from tests.runtime.context.histories import (
    any_limits,
    assert_valid,
    healthy,
    limits,
    spelling,
    view_of,
)


def test_with_a_cap_of_six_and_no_headroom_the_last_two_turns_stay():
    view = view_of("U A  U A1 T1 A  U A  U")
    trimmed, (event,) = trim(view, limits(max_history_messages=6, trim_headroom=0))
    assert trimmed.messages == (BREADCRUMB, *view.entries[6:])
    assert (event.dropped_messages, event.dropped_turns, event.kept_turns) == (6, 2, 2)
    assert event.reason == "message_cap"


def test_a_cap_of_zero_keeps_the_newest_turn():
    trimmed, _ = trim(view_of("U A U A1 T1"), limits(max_history_messages=0))
    assert spelling(trimmed.entries) == "U A1 T1"


def test_a_crossed_cap_is_undercut_by_a_quarter():
    assert trim(view_of("U " * 50), limits())[1] == []
    assert len(trim(view_of("U " * 51), limits())[0].entries) == 37


def test_a_crossed_budget_is_undercut_by_a_quarter_with_prompt_and_breadcrumb_counted():
    view = view_of("U " * 10, size=383)  # 100 tokens each
    trimmed, (event,) = trim(view, limits(budget=1000, floor=50))
    assert len(trimmed.entries) == 6
    assert (event.tokens_before, event.tokens_after) == (1050, 650 + BREADCRUMB.tokens)
    assert event.reason == "token_budget"


def test_a_trim_voids_signed_reasoning_and_no_other():
    user, signed, _, echoed, last = view_of("U A U A U").entries
    signed = replace(signed, id=4, reasoning=Reasoning("main", "{}", bound=True))
    echoed = replace(echoed, id=5, reasoning=Reasoning("main", "{}", bound=False))
    view = View(entries=(user, replace(user, id=3), signed, echoed, replace(last, id=6)))
    trimmed, _ = trim(view, limits(max_history_messages=4, trim_headroom=0))
    assert [entry.reasoning for entry in trimmed.entries] == [None, None, echoed.reasoning, None]


def test_microcompaction_collapses_all_old_results_at_once():
    view = view_of("U A1 T1 A " * 6 + "U", size=3000)
    over = limits(budget=limits().size(view.messages) - 1)
    after, (event,) = microcompact(view, over)
    results = [entry.shown for entry in after.entries if entry.kind is Kind.TOOL_RESULT]
    assert results == ["[tool result left out: 3002 characters]"] * 3 + [None] * 3
    assert event.messages == 3
    off = replace(over, profile=limits(history_pruning={"collapse_tool_results": False}).profile)
    assert microcompact(view, off) == (view, [])


@pytest.mark.parametrize(
    ("budget", "lengths"),
    [(9500, [3039, 10002, 10002]), (5900, [40, 3039, 10002]), (10, [40, 40, 10002])],
)
def test_newer_results_are_soft_trimmed_then_collapsed_sparing_the_newest_round(budget, lengths):
    after, _ = microcompact(view_of("U A1 T1 A2 T2 A3 T3", size=10_000), limits(budget=budget))
    assert [len(e.content) for e in after.entries if e.kind is Kind.TOOL_RESULT] == lengths


@given(healthy(), any_limits)
def test_a_fitted_view_is_valid_within_its_limits_and_ends_with_the_whole_newest_turn(
    entries, bounds
):
    view, events = fit(View(entries=tuple(entries)), bounds)
    assert_valid(view.entries)
    assert [e.text for e in view.entries] == [e.text for e in entries[-len(view.entries) :]]
    assert view.entries[0].kind is Kind.USER
    if len(split_turns(view.entries)) > 1:
        assert len(view.entries) <= bounds.profile.structured_cap
        assert bounds.size(view.messages) <= bounds.budget
    dropped = sum(e.dropped_messages for e in events if isinstance(e, HistoryTrimmed))
    assert dropped == len(entries) - len(view.entries)
    assert view.preface == ((BREADCRUMB,) if dropped else ())


@given(healthy(), any_limits)
def test_fitting_again_changes_nothing_and_the_record_rebuilds_the_view(entries, bounds):
    view, _ = fit(View(entries=tuple(entries)), bounds)
    assert fit(view, bounds) == (view, [])
    stored = [entry for entry in entries if entry.id > view.record.starts_after]
    assert View.restore(view.record, stored) == view


@given(healthy())
def test_a_view_within_its_limits_passes_through(entries):
    view = View(entries=tuple(entries))
    assert fit(view, limits(budget=10**7, max_history_messages=999)) == (view, [])


def test_an_overflow_trims_to_nine_tenths_of_the_window_then_halves():
    view, bounds = view_of("U " * 20, size=383), limits(window=1500)
    first, (event,) = shrink_after_overflow(view, bounds, 1)
    assert (len(first.entries), event.reason) == (13, "provider_overflow")
    assert len(shrink_after_overflow(first, bounds, 2)[0].entries) == 6
    assert (
        len(shrink_after_overflow(first, bounds, 1)[0].entries) == 6
    )  # nine tenths would drop nothing


@given(healthy(), any_limits)
def test_relief_always_ends_with_the_newest_turn_alone(entries, bounds):
    view = View(summary=Entry(Kind.SUMMARY, "s"), entries=tuple(entries))
    for overflows in range(1, 40):
        if not (step := shrink_after_overflow(view, bounds, overflows)):
            break
        view = step[0]
        assert_valid(view.entries)
    assert (step, view.summary) == (None, None)
    assert [e.id for e in view.entries] == [e.id for e in split_turns(entries)[-1]]
