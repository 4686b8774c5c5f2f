"""Reading one chat's past. Nothing here can name another chat."""

from dataclasses import dataclass
from datetime import tzinfo

from runtime import events
from runtime.context.location import Place, mentions, place_of
from runtime.context.parts import MessagePart
from runtime.context.view import View, merged
from runtime.messages import Entry, Kind
from runtime.search.recall import Hit, Recalled, SearchScope, recall, search
from runtime.search.vectors import Embedder
from runtime.store.base import Store

_SAID = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT, Kind.CONTEXT)
_OCCURRENCES = 50
_CAUSES: dict[Place, tuple[type[events.Departure], ...]] = {
    Place.PRUNED: (events.ContextPruned, events.MicrocompactBoundary),
    Place.SUMMARISED: (events.CompactBoundary,),
    Place.TRIMMED: (events.HistoryTrimmed,),
    Place.BEFORE_RESET: (events.SessionReset,),
    Place.REWOUND: (events.RewindTriggered,),
}


@dataclass(frozen=True, slots=True)
class PhraseLocation:
    """Where a phrase was said, and whether the model can still see it."""

    hit: Hit
    place: Place
    since: float | None  # when the entry came to be in that place


@dataclass(frozen=True, slots=True)
class Transcript:
    """One chat's transcript up to the id `through`, for recall, search and the history tools."""

    store: Store
    session_id: str
    view: View
    through: int
    zone: tzinfo
    linked: tuple[str, ...] = ()  # the same person's other direct chats
    embedder: Embedder | None = None

    async def search(self, query: str, limit: int) -> list[Hit]:
        record = self.view.record
        scope = SearchScope(self.session_id, record.expired_through, self.through, record.rewound)
        return await search(self.store.index, scope, query, limit)

    async def read(self, first: int, last: int) -> list[Entry]:
        entries = await self.store.entries(self.session_id, first - 1, min(last, self.through))
        return [e for e in entries if e.kind in _SAID and not self.view.record.is_rewound(e.id)]

    async def recall(self, message: str, speaker: str, max_tokens: int) -> Recalled:
        """Passages for a new message, from what has left the view since the last /new."""
        record = self.view.record
        after = max(record.reset_at, record.expired_through)
        if record.starts_after <= after or not max_tokens:
            return Recalled()
        attached = frozenset(n for entry in self.view.entries for n in entry.recalled_ids)
        results = [(n, n) for n, parts in record.withheld.items() if MessagePart.TEXT in parts]
        unwanted = merged([*record.rewound, *record.refused, *results])
        scope = SearchScope(self.session_id, after, record.starts_after, unwanted, attached)
        return await recall(self.store.index, scope, message, speaker, max_tokens, self.zone)

    async def locate(self, phrase: str) -> PhraseLocation | None:
        """The phrase's occurrence that is most visible to the model. Rewound entries count too."""
        scope = SearchScope(self.session_id, self.view.record.expired_through, self.through)
        hits = await search(self.store.index, scope, phrase, _OCCURRENCES, phrase=True)
        # The running turn may not be stored yet.
        hits = hits or [Hit(e, phrase) for e in self.view.entries if mentions(e.text, phrase)]
        if not hits:
            return None
        places = [place_of(hit.entry, self.view, phrase) for hit in hits]
        place = min(places, key=list(Place).index)
        hit = hits[places.index(place)]
        causes = [event.type for event in _CAUSES.get(place, ())]
        since = await self.store.departure(self.session_id, hit.entry.id, causes)
        return PhraseLocation(hit, place, since)
