"""What every step of fitting a view returns."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from runtime.context.limits import Limits
from runtime.context.parts import MessagePart, parts_of, without
from runtime.context.view import View
from runtime.events import Event, PartsWithheld, Shortening
from runtime.messages import Entry

Step = tuple[View, list[Event]]  # there is an event exactly when the view has changed


def shortened(
    view: View, entries: Sequence[Entry], limits: Limits, event: type[Shortening]
) -> Step:
    """The step that replaces the view's entries with their shortened forms."""
    changed = [new.id for new, old in zip(entries, view.entries, strict=True) if new is not old]
    if not changed:
        return view, []
    after = view.edited(entries)
    sizes = limits.size(view.messages), limits.size(after.messages)
    return after, [event(changed[0], changed[-1], len(changed), *sizes)]


def withholding(view: View, entries: Iterable[Entry], parts: Set[MessagePart]) -> Step:
    """The step that takes these parts out of those entries that have them."""
    gone = {entry.id: found for entry in entries if (found := parts_of(entry) & parts)}
    if not gone:
        return view, []
    before = view.record.withheld
    withheld = {**before, **{n: gone[n].union(before.get(n, ())) for n in gone}}
    kept = [without(entry, gone.get(entry.id, frozenset())) for entry in view.entries]
    event = PartsWithheld(min(gone), max(gone), tuple(sorted(set().union(*gone.values()))))
    return view.edited(kept, replace(view.record, withheld=withheld)), [event]
