"""The view once retention has deleted the start of its transcript."""

from dataclasses import replace

from runtime.context.view import View, join_turns, split_turns
from runtime.messages import Entry


def without_expired_quote(entry: Entry, through: int) -> Entry:
    is_expired = any(n <= through for n in entry.recalled_ids)
    return replace(entry, recalled="", recalled_ids=()) if is_expired else entry


def expired(view: View, through: int) -> View:
    """A turn leaves the view whole, so it stays until its last entry has expired."""
    kept = join_turns(turn for turn in split_turns(view.entries) if turn[-1].id > through)
    through = min(through, kept[0].id - 1) if kept else through
    if through <= view.record.expired_through:
        return view
    kept = tuple(without_expired_quote(entry, through) for entry in kept)
    summary = view.summary if view.record.summary_id > through else None
    hook = view.hook if view.record.hook_id > through else None
    record = replace(
        view.record,
        expired_through=through,
        summarised_through=max(view.record.summarised_through, through),
        summary_id=summary.id if summary else 0,
        hook_id=hook.id if hook else 0,
        rewound=tuple(span for span in view.record.rewound if span[1] > through),
        withheld={n: parts for n, parts in view.record.withheld.items() if n > through},
        refused=tuple(span for span in view.record.refused if span[1] > through),
    )
    after = replace(view, record=record, summary=summary, entries=kept, hook=hook)
    if after.messages == view.messages:
        return after
    return after.edited(kept, replace(record, epoch=record.epoch + 1))
