"""The raw path: the legacy cap, which drops single messages and leaves no trace.

The anchor (the running prompt, which is the last user message) and the newest tool call with
its results survive every limit. Without them the model would repeat its side effects for ever.
"""

from collections.abc import Sequence
from itertools import dropwhile

from runtime.context.limits import total
from runtime.context.repair import repair
from runtime.context.shorten import newest_round, shorten_all_rounds
from runtime.messages import Entry, Kind


def _protected(entries: Sequence[Entry]) -> tuple[int, set[int]]:
    anchor = max(place for place, entry in enumerate(entries) if entry.kind is Kind.USER)
    results = newest_round(entries)
    return anchor, {anchor, *([results.start - 1, *results] if results else [])}


def _keep(entries: Sequence[Entry], places: set[int]) -> list[Entry]:
    kept = (entry for place, entry in enumerate(entries) if place in places)
    return repair(list(dropwhile(lambda entry: entry.kind is not Kind.USER, kept)))


def cap_messages(entries: Sequence[Entry], cap: int) -> list[Entry]:
    """Keep the anchor and the newest `cap - 1` other messages."""
    anchor, protected = _protected(entries)
    others = [place for place in reversed(range(len(entries))) if place != anchor]
    return _keep(entries, protected.union(others[: max(0, cap - 1)]))


def cap_tokens(entries: Sequence[Entry], room: int) -> list[Entry]:
    """Drop older messages until the rest fits `room`; then shorten results."""
    _, protected = _protected(entries)
    places = set(range(len(entries)))
    excess = total(entries) - room
    for place, entry in enumerate(entries):
        if excess > 0 and place not in protected:
            places.remove(place)
            excess -= entry.tokens
    return shorten_all_rounds(_keep(entries, places), room)
