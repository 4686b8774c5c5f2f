"""Shortening old tool results while the prompt cache is cold, when a new prefix costs nothing."""

import math

from runtime.context.limits import Limits, total
from runtime.context.shorten import shorten_until, show, soft_trim
from runtime.context.step import Step, shortened
from runtime.context.view import View
from runtime.events import ContextPruned
from runtime.messages import Entry, Kind


def prune(view: View, limits: Limits) -> Step:
    rules = limits.profile.context_pruning
    if limits.size(view.messages) < rules.soft_trim_ratio * limits.budget:
        return view, []
    entries, places = list(view.entries), _prunable(view, limits)
    for place in places:
        entries[place] = soft_trim(entries[place], rules.soft_trim)
    prunable_chars = sum(len(entries[place].content) for place in places)
    if rules.hard_clear.enabled and prunable_chars >= rules.min_prunable_tool_chars:
        below = math.ceil(rules.hard_clear_ratio * limits.budget) - 1
        room = limits.room(below) - total(view.preface)

        def clear(result: Entry) -> Entry:
            return show(result, rules.hard_clear.placeholder)

        entries = shorten_until(entries, room, places, clear)
    return shortened(view, entries, limits, ContextPruned)


def _prunable(view: View, limits: Limits) -> list[int]:
    rules, entries = limits.profile.context_pruning, view.entries
    answers = [place for place, entry in enumerate(entries) if entry.kind is Kind.ASSISTANT]
    if len(answers) < rules.keep_last_assistants:
        return []
    end = answers[-rules.keep_last_assistants] if rules.keep_last_assistants else len(entries)
    return [
        place
        for place, entry in enumerate(entries[:end])
        if entry.kind is Kind.TOOL_RESULT
        and not entry.images
        and rules.tools.admits(entry.tool_name)
    ]
