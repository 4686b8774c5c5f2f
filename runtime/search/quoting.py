"""The block of recalled passages that a model gets."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import groupby

from runtime.messages import Kind
from runtime.search.passages import HEADING, Passage, author, excerpt
from runtime.search.past import is_past
from runtime.tokens import BYTES_PER_TOKEN, MESSAGE_OVERHEAD, byte_length

SMALLEST_PASSAGE = 60  # bytes
_GAP = "…"
_NEXT_MESSAGE = " / "


def quote_passages(
    ranked: Iterable[Passage], weights: Mapping[str, float], max_tokens: int, zone: tzinfo
) -> tuple[str, tuple[int, ...]]:
    """The best passages that fit, in chat order under their dates, and this chat's entries' ids."""
    room = (max_tokens - MESSAGE_OVERHEAD) * BYTES_PER_TOKEN - byte_length(HEADING)
    chosen: dict[tuple[str, int], list[Passage]] = {}  # by place and entry
    days: set[str] = set()
    said: set[tuple[str, str]] = set()
    for passage in ranked:
        day, label, key = _day(passage, zone), _label(passage), (passage.place, passage.entry.id)
        around = (chosen.get((key[0], key[1] + step), ()) for step in (-1, 1))
        joins = key in chosen or any(_is_one_thought(passage, p[0], zone) for p in around if p)
        is_whole = passage.number == 0 and passage.is_last
        left = room - (len(_NEXT_MESSAGE) if joins else byte_length(label) + 1)
        left -= (0 if day in days else byte_length(day)) + (
            0 if is_whole else 2 * len(_GAP.encode())
        )
        if not chosen and left >= SMALLEST_PASSAGE:  # cut the best rather than take a worse one
            passage = replace(passage, text=excerpt(passage.text, weights, left))
        if (size := byte_length(passage.text)) <= left and (label, passage.text) not in said:
            chosen.setdefault(key, []).append(passage)
            days.add(day)
            said.add((label, passage.text))
            room = left - size
    by_day: dict[str, list[Passage]] = {}
    for key in sorted(chosen, key=lambda key: (not key[0], key[0], not is_past(key[1]), key[1])):
        in_order = sorted(chosen[key], key=lambda passage: passage.number)
        by_day.setdefault(_day(in_order[0], zone), []).extend(in_order)
    body = "".join(day + _lines(passages, zone) for day, passages in by_day.items())
    return (HEADING + body if body else ""), tuple(sorted(n for place, n in chosen if not place))


def _day(passage: Passage, zone: tzinfo) -> str:
    place = f", in the linked {passage.place} chat" if passage.place else ""
    return f"{datetime.fromtimestamp(passage.entry.at, zone):%a %d %b %Y}{place}:\n"


def _label(passage: Passage) -> str:
    entry = passage.entry
    return f"> {author(entry.kind, entry.speaker, entry.tool_name)}: "


def _is_one_thought(one: Passage, other: Passage, zone: tzinfo) -> bool:
    """Overheard messages that one person sent in a row share a line, which saves their labels."""
    first, second = one.entry, other.entry
    return (
        abs(first.id - second.id) == 1
        and first.kind is second.kind is Kind.CONTEXT
        and (first.source, first.speaker) == (second.source, second.speaker)
        and _day(one, zone) == _day(other, zone)
    )


def _lines(passages: list[Passage], zone: tzinfo) -> str:
    lines: list[str] = []
    last = None
    for _, of_one_entry in groupby(passages, lambda passage: passage.entry.id):
        parts = list(of_one_entry)
        if last and _is_one_thought(last, parts[0], zone):
            lines[-1] += _NEXT_MESSAGE + _joined(parts)
        else:
            lines.append(_label(parts[0]) + _joined(parts))
        last = parts[0]
    return "".join(f"{line}\n" for line in lines)


def _joined(parts: list[Passage]) -> str:
    """One entry's passages, with a mark wherever some of it is left out."""
    numbers = {-1, *(part.number for part in parts)}
    text = " ".join(("" if part.number - 1 in numbers else _GAP) + part.text for part in parts)
    return text + ("" if parts[-1].is_last else _GAP)
