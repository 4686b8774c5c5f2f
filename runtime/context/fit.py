"""The structured path: what happens to a chat's view before every model call."""

from collections.abc import Sequence
from dataclasses import replace

from runtime.context.limits import Limits, total
from runtime.context.repair import repair
from runtime.context.shorten import collapse, limit_round, shorten_all_rounds, shorten_older_rounds
from runtime.context.trim import Step, trim, trim_to
from runtime.context.view import View, join_turns, split_turns
from runtime.events import MicrocompactBoundary, TrimReason
from runtime.messages import Entry, Kind

OVERFLOW_TRIMS = 3


def fit(view: View, limits: Limits) -> Step:
    """A healthy view within its limits comes back as it is."""
    view = _with_newest_round_limited(view, limits)
    view, shortened = microcompact(view, limits)
    view, trimmed = trim(view, limits)
    repaired = repair(view.entries)
    if tuple(repaired) != view.entries:
        view = view.edited(repaired)
    return view, shortened + trimmed


def _with_newest_round_limited(view: View, limits: Limits) -> View:
    entries = tuple(limit_round(view.entries, limits.round_room))
    return view if entries == view.entries else view.showing(entries)


def microcompact(view: View, limits: Limits) -> Step:
    """Over budget, old tool output goes before any conversation does."""
    pruning = limits.profile.history_pruning
    if not pruning.collapse_tool_results or limits.size(view.messages) <= limits.budget:
        return view, []
    turns = split_turns(view.entries)
    recent = max(1, pruning.keep_recent)
    old = [collapse(e) if e.kind is Kind.TOOL_RESULT else e for e in join_turns(turns[:-recent])]
    room = limits.room(limits.budget) - total(view.preface)
    return _shortened(
        view, shorten_older_rounds([*old, *join_turns(turns[-recent:])], room), limits
    )


def _shortened(view: View, entries: Sequence[Entry], limits: Limits) -> Step:
    changed = sum(new is not old for new, old in zip(entries, view.entries, strict=True))
    if not changed:
        return view, []
    after = view.edited(entries)
    sizes = limits.size(view.messages), limits.size(after.messages)
    return after, [MicrocompactBoundary(changed, *sizes)]


def relieve(view: View, limits: Limits, overflows: int) -> Step | None:
    """A smaller view after the provider's nth refusal of one call, or None if none is left."""
    half = limits.size(view.messages) // 2

    def trimmed(tokens: int) -> Step:
        reason = TrimReason.PROVIDER_OVERFLOW
        return trim_to(view, limits, messages=len(view.entries), tokens=tokens, reason=reason)

    options = []
    if overflows == 1:
        options.append(trimmed(limits.window * 9 // 10))
    if overflows <= OVERFLOW_TRIMS:
        options.append(trimmed(half))
    room = limits.room(half) - total(view.preface)
    options.append(_shortened(view, shorten_all_rounds(view.entries, room), limits))
    options.append(trimmed(0))
    if view.summary:
        options.append((_without_summary(view), []))
    return next((step for step in options if step[0] is not view), None)


def _without_summary(view: View) -> View:
    """What it covered counts as trimmed, so the next compaction writes one that fits."""
    record = replace(
        view.record,
        summary_id=0,
        summarised_through=view.record.reset_at,
        trimmed_through=view.record.starts_after,
    )
    return replace(view, summary=None).edited(view.entries, record)
