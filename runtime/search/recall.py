"""Finding what a new message needs of the chat's past, and quoting it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from runtime.search.candidates import collect
from runtime.search.index import Index
from runtime.search.meaning import Embeddings
from runtime.search.need import need_of
from runtime.search.passages import Passage
from runtime.search.quoting import quote_passages
from runtime.search.scope import SearchScope
from runtime.search.scoring import BY_WORDS, BY_WORDS_AND_MEANING, score
from runtime.search.signals import LINE_BYTES, judge
from runtime.tokens import byte_length

ADVICE_TOKENS = 200
# These are in the units of `scoring`.
PRICE_OF_SIZE = 1.0  # for being e times as long
PRICE_OF_MORE = 2.0  # for each further passage of one entry
MOST_BEHIND = 7.5  # a line that is further behind the best passage is not worth its tokens
_LABEL_BYTES = 12


@dataclass(frozen=True, slots=True)
class Recalled:
    """The block of passages that goes before a new message, and the ids of their entries."""

    text: str = ""
    ids: tuple[int, ...] = ()

    def has(self, passage: Passage) -> bool:
        return bool(passage.place or passage.entry.id in self.ids) and passage.text in self.text


async def recall(
    index: Index,
    scope: SearchScope,
    message: str,
    speaker: str,
    max_tokens: int,
    zone: tzinfo,
    *,
    now: float | None = None,
    linked: Sequence[SearchScope] = (),
    in_view: Sequence[Recalled] = (),
    embeddings: Embeddings | None = None,
) -> Recalled:
    """Passages for a question or a request about something that the scopes mention."""
    scopes = [each for each in (scope, *linked) if each.through > each.after]
    today = None if now is None else datetime.fromtimestamp(now, zone).date()
    if not scopes or not (need := need_of(message, speaker, today)):
        return Recalled()
    meaning = await embeddings.meaning_of(need.text) if embeddings else None
    scored: list[tuple[float, Passage]] = []
    for each in scopes:
        if found := await collect(index, each, need, meaning, zone):
            weights = BY_WORDS_AND_MEANING if found.nearness else BY_WORDS
            scored += [(score(s, weights), p) for p, s in judge(found, need, each.place, zone)]
    if need.is_advice:  # it matches much earlier talk, but needs little of it
        max_tokens = min(max_tokens, ADVICE_TOKENS)
    new = (p for p in by_value(scored) if not any(block.has(p) for block in in_view))
    return Recalled(*quote_passages(new, need.query.weights, max_tokens, zone))


def by_value(scored: Sequence[tuple[float, Passage]]) -> Iterator[Passage]:
    """The passages that are worth their bytes, those that give most for them first."""
    taken: Counter[tuple[str, int]] = Counter()
    values = []
    for points, passage in sorted(scored, key=lambda pair: -pair[0]):
        entry = passage.place, passage.entry.id
        size = PRICE_OF_SIZE * math.log(byte_length(passage.text) + _LABEL_BYTES)
        values.append((points - size - PRICE_OF_MORE * math.log2(1 + taken[entry]), passage))
        taken[entry] += 1
    values.sort(key=lambda pair: (pair[0], pair[1].entry.id), reverse=True)  # ties: the newest
    for value, passage in values:
        lines = max(1.0, byte_length(passage.text) / LINE_BYTES)
        if value >= values[0][0] - MOST_BEHIND + math.log(lines):
            yield passage
