"""Where an entry stands in relation to a view: the answer to "why did it forget?"."""

from enum import StrEnum

from runtime.context.parts import MessagePart
from runtime.context.view import View
from runtime.messages import Entry, Kind
from runtime.search.terms import fold_phrase


class Place(StrEnum):
    """Where an entry is, ordered from most to least visible to the model."""

    IN_VIEW = "in view"
    WAITING = "waiting"  # a context entry that the next turn will bring
    PRUNED = "pruned"
    SUMMARISED = "summarised"
    TRIMMED = "trimmed"
    UNSEEN = "unseen"  # a context entry that its turn had no room for
    LEFT_OUT = "left out"
    REFUSED = "refused"
    IMPORTED = "imported"
    BEFORE_RESET = "before /new"
    REWOUND = "rewound"


def mentions(text: str, phrase: str) -> bool:
    """Whether the text has the phrase, ignoring quote marks and folded as in phrase search."""

    def plain(words: str) -> str:
        return fold_phrase(" ".join(word for word in words.split() if word != ">"))

    wanted = plain(phrase)
    return bool(wanted) and wanted in plain(text)


def place_of(entry: Entry, view: View, phrase: str) -> Place:
    """`entry` is known to hold the phrase."""
    record = view.record
    if record.is_rewound(entry.id):
        return Place.REWOUND
    if entry.id <= record.reset_at:
        return Place.BEFORE_RESET
    if record.is_refused(entry.id) or MessagePart.TEXT in record.withheld.get(entry.id, ()):
        return Place.REFUSED
    if entry.id in record.left_out:
        return Place.LEFT_OUT
    if entry.kind is Kind.CONTEXT:
        carrier = next((e for e in view.entries if e.kind is Kind.USER and e.id > entry.id), None)
        if carrier and mentions(carrier.preamble, phrase):
            return Place.IN_VIEW
        if entry.id > record.starts_after:
            return Place.UNSEEN if carrier else Place.WAITING
    if entry.id <= record.summarised_through:
        return Place.SUMMARISED
    if entry.id <= record.trimmed_through:
        return Place.TRIMMED
    shown = record.shown.get(entry.id)
    return Place.IN_VIEW if shown is None or mentions(shown, phrase) else Place.PRUNED
