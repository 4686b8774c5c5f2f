from dataclasses import replace

import pytest
from hypothesis import given

from runtime.context.prune import prune
from runtime.context.view import View
from runtime.messages import Image, Kind
from runtime.system.section import NameFilter
from tests.runtime.context.histories import any_limits, healthy, limits, view_of

PLACEHOLDER = "[Old tool result content cleared]"


def rounds(count, size):
    """Only the results are large."""
    view = view_of("U " + " ".join(f"A{n} T{n}" for n in range(count)))
    grown = (replace(e, text="x" * size) if e.call_id else e for e in view.entries)
    return View(entries=tuple(grown))


def shown(view):
    return [entry.shown for entry in view.entries if entry.kind is Kind.TOOL_RESULT]


def test_only_results_before_the_third_last_assistant_message_are_soft_trimmed():
    after, (event,) = prune(rounds(5, 10_000), limits())
    trimmed = "x" * 1500 + "\n...\n" + "x" * 1500 + "\n[shortened from 10000 characters]"
    assert shown(after) == [trimmed, trimmed, None, None, None]
    assert (event.type, event.messages) == ("context_pruned", 2)


@pytest.mark.parametrize(
    "view",
    [rounds(2, 40_000), rounds(5, 7000), rounds(12, 4000)],
    ids=["few", "under 30%", "short"],
)
def test_nothing_is_pruned(view):
    assert prune(view, limits()) == (view, [])


def test_hard_clearing_goes_oldest_first_until_usage_is_below_half():
    bounds = limits()
    after, _ = prune(rounds(22, 4000), bounds)
    assert shown(after) == [PLACEHOLDER] * 7 + [None] * 15
    assert bounds.size(after.messages) < 16_000


@pytest.mark.parametrize(
    "rules", [{"min_prunable_tool_chars": 76_001}, {"hard_clear": {"enabled": False}}]
)
def test_hard_clearing_needs_enough_to_clear_and_can_be_turned_off(rules):
    assert prune(rounds(22, 4000), limits(context_pruning=rules))[1] == []


def test_denied_tools_and_results_with_an_image_are_spared():
    view = rounds(5, 10_000)
    assert prune(view, limits(context_pruning={"tools": {"deny": ["TO*"]}}))[1] == []
    entries = list(view.entries)
    entries[2] = replace(entries[2], images=(Image("image/png", "AAAA"),))
    assert [bool(s) for s in shown(prune(View(entries=tuple(entries)), limits())[0])[:2]] == [0, 1]


@pytest.mark.parametrize(
    ("allow", "deny", "admitted"),
    [((), (), True), (["READ_*"], (), True), (["*"], ["*file"], False), (["read?file"], (), False)],
)
def test_tool_patterns(allow, deny, admitted):
    assert NameFilter(allow=allow, deny=deny).admits("read_file") is admitted


@given(healthy(), any_limits)
def test_pruning_touches_only_results_and_settles_at_once(entries, bounds):
    after, _ = prune(View(entries=tuple(entries)), bounds)
    for old, new in zip(entries, after.entries, strict=True):
        assert new.text == old.text
        assert new == old or (new.kind is Kind.TOOL_RESULT and new.tokens < old.tokens)
    assert prune(after, bounds) == (after, [])
