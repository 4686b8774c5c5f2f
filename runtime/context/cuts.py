"""Ever smaller views, for a provider that refuses a request without saying what is wrong.

The cuts go by position alone. The cheapest come first, and none changes the newest message's text.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from runtime.context.fit import without_summary
from runtime.context.limits import Limits, total
from runtime.context.parts import BLOCKS, MessagePart, parts_of
from runtime.context.shorten import newest_round, shorten_all_rounds
from runtime.context.step import Step, shortened, withholding
from runtime.context.trim import trim_to
from runtime.context.view import Turn, View, end_of, split_turns
from runtime.events import (
    Event,
    MicrocompactBoundary,
    PinsWithheld,
    TrimReason,
    TurnRefused,
)
from runtime.messages import Entry, Kind

UNASKED = "unasked blocks"  # the one cut that removes nothing that the sender meant to send
NEWEST_RESULTS = "newest results"
_SHARES = (2, 4, 8)


@dataclass(frozen=True, slots=True)
class Cut:
    """One smaller view to try after a refusal, and the events that say what it leaves out."""

    name: str
    view: View
    events: list[Event]
    # Sent without pins and notes, for this turn only: only people delete those.
    unpinned: bool = False

    @property
    def sent(self) -> View:
        return without_pins(self.view) if self.unpinned else self.view


def without_pins(view: View) -> View:
    record = replace(view.record, pins=(), notes_shown=())
    return replace(view, linked_notes=()).edited(view.entries, record)


def cuts(view: View, limits: Limits, *, unpinned: bool = False) -> Iterator[Cut]:
    """The cuts to try, down to the newest message alone. `unpinned`: pins are already left out."""
    for cut in _all_cuts(view, limits):
        if cut.events and not (unpinned and cut.unpinned):
            yield replace(cut, unpinned=True) if unpinned else cut


def _all_cuts(view: View, limits: Limits) -> Iterator[Cut]:
    *older, newest = split_turns(view.entries)
    asked, *work = newest
    for part in (MessagePart.RECALLED, MessagePart.OVERHEARD):
        yield Cut(part, *_without_blocks(view, asked, {part}))
    yield Cut(UNASKED, *_without_blocks(view, asked, {MessagePart.RECALLED, MessagePart.OVERHEARD}))
    yield Cut("all blocks", *withholding(view, view.entries, BLOCKS))
    yield Cut("images", *withholding(view, view.entries, {MessagePart.IMAGES}))
    for share in _SHARES:
        yield Cut(f"1/{share}", *_trimmed(view, limits, total(view.entries) // share, spare=2))
    if older:
        without_previous = _without_turn(view, older[-1])
        yield Cut("previous turn", *without_previous)
        unquoted = withholding(without_previous[0], [asked], BLOCKS)
        if unquoted[1]:  # a reply quotes the previous turn, and a group may repeat its words
            yield Cut("previous turn and blocks", *_then(without_previous, unquoted))
    alone = _trimmed(view, limits, 0)
    yield Cut("newest turn", *alone)
    yield Cut("summary", *without_summary(view))
    pinned = _pins_withheld(view)
    yield Cut("pins", view, pinned, unpinned=True)
    if work:
        yield Cut("short results", *_shorter_results((view, []), limits))
        yield Cut("short results alone", *_shorter_results(alone, limits))
        yield Cut(NEWEST_RESULTS, *withholding(view, _last_results(work), {MessagePart.TEXT}))
        yield Cut("this turn's work", *withholding(view, work, {MessagePart.TEXT}))
    plain, events = withholding(view, view.entries, {*BLOCKS, MessagePart.IMAGES})
    plain, events = _then((plain, events), withholding(plain, work, {MessagePart.TEXT}))
    yield Cut("turns and preface", plain, events)
    if pinned:
        yield Cut("turns and summary", plain, [*events, *pinned], unpinned=True)
    bare, events = _then(alone, withholding(alone[0], [asked], {*BLOCKS, MessagePart.IMAGES}))
    bare, events = _then(
        (bare, events), withholding(bare, work, {MessagePart.TEXT, MessagePart.IMAGES})
    )
    yield Cut("message and preface", bare, events)
    bare, events = _then((bare, events), without_summary(bare))
    yield Cut("message and pins", bare, events)
    yield Cut("message alone", bare, [*events, *pinned], unpinned=bool(pinned))


def _then(first: Step, second: Step) -> Step:
    return second[0], [*first[1], *second[1]]


def _without_blocks(view: View, asked: Entry, parts: set[MessagePart]) -> Step:
    """Withhold these blocks. Their source entries are marked refused, so recall skips them."""
    parts &= parts_of(asked)
    smaller, events = withholding(view, [asked], parts)
    spans = [(n, n) for n in asked.recalled_ids if MessagePart.RECALLED in parts]
    if MessagePart.OVERHEARD in parts:
        spans.append((view.ends_before(asked) + 1, asked.id - 1))
    return smaller.refusing(spans), events


def _without_turn(view: View, turn: Turn) -> Step:
    span = turn[0].id, end_of(turn)
    smaller = view.leaving_out(turn).refusing([span])
    return smaller.edited(smaller.entries), [TurnRefused(*span)]


def _trimmed(view: View, limits: Limits, room: int, spare: int = 1) -> Step:
    """Trim to the newest turns that fit `room`, but keep at least `spare` turns."""
    turns = split_turns(view.entries)[::-1]
    fitting = sum(size <= room for size in accumulate(map(total, turns)))
    messages = sum(map(len, turns[: max(spare, fitting)]))
    tokens, reason = sys.maxsize, TrimReason.PROVIDER_REFUSAL
    return trim_to(view, limits, messages=messages, tokens=tokens, reason=reason)


def _shorter_results(step: Step, limits: Limits) -> Step:
    view = step[0]
    results = total(entry for entry in view.entries if entry.kind is Kind.TOOL_RESULT)
    entries = shorten_all_rounds(view.entries, total(view.entries) - results * 3 // 4)
    return _then(step, shortened(view, entries, limits, MicrocompactBoundary))


def _last_results(work: Sequence[Entry]) -> list[Entry]:
    return [work[place] for place in newest_round(work)]


def _pins_withheld(view: View) -> list[Event]:
    shown = view.record.pins or view.record.notes_shown or view.linked_notes
    return [PinsWithheld()] if shown else []
