"""Fitting a chat's view to its limits before every model call. `raw` has the legacy cap."""

from dataclasses import replace

from runtime.context.images import drop_old_images
from runtime.context.limits import Limits, total
from runtime.context.parts import BLOCKS
from runtime.context.prune import prune
from runtime.context.repair import repair
from runtime.context.shorten import collapse, limit_round, shorten_all_rounds, shorten_older_rounds
from runtime.context.step import Step, shortened, withholding
from runtime.context.trim import trim, trim_to
from runtime.context.view import View, join_turns, split_turns
from runtime.events import Event, MicrocompactBoundary, SummaryDropped, TrimReason
from runtime.messages import Kind

OVERFLOW_TRIMS = 3


def fit(view: View, limits: Limits, *, cache_is_cold: bool = False) -> Step:
    """A healthy view within its limits comes back as it is."""
    view = _with_newest_round_limited(view, limits)
    events: list[Event] = []
    steps = [drop_old_images, microcompact, trim]
    for step in [prune, *steps] if cache_is_cold else steps:
        view, happened = step(view, limits)
        events += happened
    repaired = repair(view.entries)
    return (view if tuple(repaired) == view.entries else view.edited(repaired)), events


def _with_newest_round_limited(view: View, limits: Limits) -> View:
    entries = tuple(limit_round(view.entries, limits.round_room))
    return view if entries == view.entries else view.showing(entries)


def microcompact(view: View, limits: Limits) -> Step:
    """When over budget, shorten old tool output before any turn is trimmed."""
    pruning = limits.profile.history_pruning
    if not pruning.collapse_tool_results or limits.size(view.messages) <= limits.budget:
        return view, []
    turns = split_turns(view.entries)
    recent = max(1, pruning.keep_recent)
    old = [collapse(e) if e.kind is Kind.TOOL_RESULT else e for e in join_turns(turns[:-recent])]
    room = limits.room(limits.budget) - total(view.preface)
    sizes = limits.profile.context_pruning.soft_trim
    entries = shorten_older_rounds([*old, *join_turns(turns[-recent:])], room, sizes)
    return shortened(view, entries, limits, MicrocompactBoundary)


def shrink_after_overflow(view: View, limits: Limits, overflows: int) -> Step | None:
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
    entries = shorten_all_rounds(view.entries, room)
    options += [shortened(view, entries, limits, MicrocompactBoundary), trimmed(0)]
    options += [withholding(view, view.entries, BLOCKS), without_summary(view)]
    return next(((smaller, events) for smaller, events in options if events), None)


def without_summary(view: View) -> Step:
    """Drop the summary. Its turns count as trimmed, so the next compaction covers them again."""
    if not (view.summary or view.hook):
        return view, []
    view = view.with_hook(None)
    record = replace(
        view.record,
        summary_id=0,
        summarised_through=max(view.record.reset_at, view.record.expired_through),
        trimmed_through=view.record.starts_after,
    )
    return replace(view, summary=None).edited(view.entries, record), [SummaryDropped()]
