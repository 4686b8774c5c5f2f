"""What every step of fitting a view returns."""

from collections.abc import Sequence

from runtime.context.limits import Limits
from runtime.context.view import View
from runtime.events import Event, Shortening
from runtime.messages import Entry

Step = tuple[View, list[Event]]  # there is an event exactly when the view has changed


def shortened(
    view: View, entries: Sequence[Entry], limits: Limits, event: type[Shortening]
) -> Step:
    """The step that swaps the view's entries for shorter forms of the same."""
    changed = [new.id for new, old in zip(entries, view.entries, strict=True) if new is not old]
    if not changed:
        return view, []
    after = view.edited(entries)
    sizes = limits.size(view.messages), limits.size(after.messages)
    return after, [event(changed[0], changed[-1], len(changed), *sizes)]
