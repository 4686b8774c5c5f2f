"""Making tool results smaller."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from runtime.context.limits import total
from runtime.context.profile import SoftTrim
from runtime.messages import Entry, Kind
from runtime.tokens import BYTES_PER_TOKEN, MESSAGE_OVERHEAD, estimate_tokens

_MARKER = "\n[... {} characters left out ...]\n"
_MARKER_BYTES = len(_MARKER) + 8


def _rejoin(text: str, head: str, tail: str) -> str:
    return head + _MARKER.format(len(text) - len(head) - len(tail)) + tail


def cut_to_chars(text: str, allowance: int) -> str:
    """Keep the first two thirds and the last third of the allowance. 0 means no limit."""
    if not allowance or len(text) <= allowance:
        return text
    tail = allowance // 3
    return _rejoin(text, text[: allowance - tail], text[len(text) - tail :])


def cut_to_tokens(text: str, tokens: int) -> str:
    """Cut like `cut_to_chars`, until the text and its marker are estimated at `tokens` or fewer."""
    data = text.encode()
    if estimate_tokens(text) <= tokens or len(data) <= _MARKER_BYTES:
        return text
    allowance = max(0, (tokens - MESSAGE_OVERHEAD) * BYTES_PER_TOKEN - _MARKER_BYTES)
    tail = allowance // 3
    ends = data[: allowance - tail], data[len(data) - tail :]
    return _rejoin(text, *(end.decode(errors="ignore") for end in ends))


def show(result: Entry, text: str) -> Entry:
    """The result as a view shows it with this text, unless that would save nothing."""
    shorter = replace(result, shown=text)
    return shorter if shorter.tokens < result.tokens else result


def collapse(result: Entry) -> Entry:
    return show(result, f"[{result.tool_name} result left out: {len(result.text)} characters]")


def soft_trim(result: Entry, sizes: SoftTrim) -> Entry:
    text = result.text
    if len(text) <= sizes.max_chars:
        return result
    head, tail = text[: sizes.head_chars], text[max(0, len(text) - sizes.tail_chars) :]
    return show(result, f"{head}\n...\n{tail}\n[shortened from {len(text)} characters]")


def newest_round(entries: Sequence[Entry]) -> range:
    """Where the results are that the model has not yet answered."""
    start = len(entries)
    while start and entries[start - 1].kind is Kind.TOOL_RESULT:
        start -= 1
    return range(start, len(entries))


def limit_round(entries: Sequence[Entry], room: int) -> list[Entry]:
    """Fit the newest round into `room`: small results stay whole, large ones share the rest."""
    limited = list(entries)
    places = sorted(newest_round(entries), key=lambda place: entries[place].tokens)
    for done, place in enumerate(places):
        result, share = entries[place], room // (len(places) - done)
        if result.tokens > share:
            limited[place] = show(result, cut_to_tokens(result.text, share))
        room -= limited[place].tokens
    return limited


def shorten_until(
    entries: Sequence[Entry], room: int, places: Iterable[int], how: Callable[[Entry], Entry]
) -> list[Entry]:
    """Shorten the results at these places, in order, until all the entries fit `room`."""
    shortened = list(entries)
    excess = total(entries) - room
    for place in places:
        if excess <= 0:
            break
        if entries[place].kind is Kind.TOOL_RESULT:
            shortened[place] = how(entries[place])
            excess -= entries[place].tokens - shortened[place].tokens
    return shortened


def shorten_older_rounds(entries: Sequence[Entry], room: int, sizes: SoftTrim) -> list[Entry]:
    """Soft-trim and then collapse results, oldest first, sparing the newest round."""
    places = range(newest_round(entries).start)
    entries = shorten_until(entries, room, places, lambda result: soft_trim(result, sizes))
    return shorten_until(entries, room, places, collapse)


def shorten_all_rounds(entries: Sequence[Entry], room: int) -> list[Entry]:
    """The last resort: when the older rounds are not enough, cut the newest one too."""
    entries = shorten_older_rounds(entries, room, SoftTrim())
    return limit_round(entries, room - total(entries[: newest_round(entries).start]))
