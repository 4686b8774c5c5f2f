"""The view records that /new, /undo, /rewind and /summary undo lead to.

No function here deletes an entry. Each raises the epoch, which discards a summary under way, and
keeps the pins and the notes, which only /unpin and /memory remove.
"""

from collections.abc import Sequence
from dataclasses import replace

from runtime.context.summary import remembered
from runtime.context.view import Checkpoint, Turn, ViewRecord, end_of, merged


def after_reset(now: ViewRecord, marker: int) -> ViewRecord:
    return ViewRecord(
        epoch=now.epoch + 1,
        reset_at=marker,
        expired_through=now.expired_through,
        summarised_through=marker,
        rewound=now.rewound,
        pins=now.pins,
        authors=now.authors,
        notes=now.notes,
        note_details=now.note_details,
    ).showing_notes()


def without_turn(now: ViewRecord, turn: Turn) -> ViewRecord:
    """Undo a turn. Turns trimmed to make room for it return, and a note it saved is shown."""
    if now.notes != now.notes_shown and remembered(turn):
        now = replace(now.showing_notes(), reasoning_after=end_of(turn))
    made_room = now.trimming_turn == turn[0].id
    return replace(
        now,
        epoch=now.epoch + 1,
        trimmed_through=now.trimmed_before if made_room else now.trimmed_through,
        rewound=merged([*now.rewound, (turn[0].id, end_of(turn))]),
    )


def back_at(now: ViewRecord, checkpoint: Checkpoint, marker: int) -> ViewRecord:
    then = checkpoint.record
    same_prefix = then.pins == now.pins and then.detailed(then.notes_shown) == now.own_notes
    return replace(
        then,
        epoch=now.epoch + 1,
        expired_through=now.expired_through,
        rewound=merged([*then.rewound, (checkpoint.last_id + 1, marker)]),
        reasoning_after=then.reasoning_after if same_prefix else marker,
        pins=now.pins,
        authors=now.authors,
        notes=now.notes,
        note_details=now.note_details,
    ).showing_notes()


def without_summary(now: ViewRecord, then: ViewRecord, marker: int) -> ViewRecord:
    """`then` is the record from just before the compaction. The turns since stay."""
    return replace(
        now,
        epoch=now.epoch + 1,
        summary_id=then.summary_id,
        summarised_through=then.summarised_through,
        trimmed_through=then.trimmed_through,
        trimming_turn=0,
        reasoning_after=marker,
        shown={**then.shown, **now.shown},
        left_out=then.left_out | now.left_out,
    )


def choose(checkpoints: Sequence[Checkpoint], name: str) -> Checkpoint | None:
    """The newest checkpoint of that name. With no name, prefer one that a command made."""
    newest_first = checkpoints[::-1]
    if name:
        return next((c for c in newest_first if c.name.casefold() == name.casefold()), None)
    asked = (c for c in newest_first if c.cause in ("command", "new"))
    return next(asked, None) or next((c for c in newest_first if c.cause == "compaction"), None)
