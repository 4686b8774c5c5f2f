"""Dropping the oldest whole turns."""

import math
from dataclasses import replace

from runtime.context.limits import Limits, total
from runtime.context.step import Step
from runtime.context.view import BREADCRUMB, View, end_of, join_turns, split_turns
from runtime.events import HistoryTrimmed, TrimReason


def trim(view: View, limits: Limits) -> Step:
    """Bring a view that is over its budget or its cap back under both.

    The trim goes below a crossed limit by `trim_headroom`. Dropping just one turn at every turn
    would change the prefix each time, and the provider's cache would never be read.
    """
    cap, budget = limits.profile.structured_cap, limits.budget
    over_cap, over_budget = len(view.entries) > cap, limits.size(view.messages) > budget
    if not (over_cap or over_budget):
        return view, []
    share = 1 - limits.profile.trim_headroom
    return trim_to(
        view,
        limits,
        messages=_share_of(cap, share) if over_cap else cap,
        tokens=_share_of(budget, share) if over_budget else budget,
        reason=TrimReason.TOKEN_BUDGET if over_budget else TrimReason.MESSAGE_CAP,
    )


def _share_of(limit: int, share: float) -> int:
    return math.floor(round(limit * share, 6))  # 10 * (1 - 0.9) is just under 1


def trim_to(view: View, limits: Limits, *, messages: int, tokens: int, reason: TrimReason) -> Step:
    """Drop the fewest turns that bring the view within both figures. The newest always stays."""
    before = limits.size(view.messages)
    if len(view.entries) <= messages and before <= tokens:
        return view, []
    turns = split_turns(view.entries)
    count = len(view.entries)
    noted = view.showing_notes()  # the trim may drop the tool call that saved a new note
    excess = (
        total(noted.messages) + (0 if view.has_gap else BREADCRUMB.tokens) - limits.room(tokens)
    )
    dropped = 0
    while dropped < len(turns) - 1 and (count > messages or excess > 0):
        count -= len(turns[dropped])
        excess -= total(turns[dropped])
        dropped += 1
    if not dropped:
        return view, []
    record, newest = noted.record, turns[-1][0].id
    if record.trimming_turn != newest:
        record = replace(record, trimming_turn=newest, trimmed_before=record.trimmed_through)
    record = replace(record, trimmed_through=end_of(turns[dropped - 1]))
    trimmed = view.edited(join_turns(turns[dropped:]), record)
    event = HistoryTrimmed(
        first_id=view.record.starts_after + 1,
        last_id=record.trimmed_through,
        dropped_messages=len(view.entries) - count,
        dropped_turns=dropped,
        kept_turns=len(turns) - dropped,
        tokens_before=before,
        tokens_after=limits.size(trimmed.messages),
        reason=reason,
    )
    return trimmed, [event]
