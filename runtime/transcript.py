"""Reading one chat's past. Nothing here can name another chat."""

from dataclasses import dataclass
from datetime import tzinfo

from runtime.context.view import View
from runtime.context.whereabouts import Place, place_of
from runtime.messages import Entry, Kind
from runtime.recall import Hit, Recalled, Scope, recall, search
from runtime.store.base import Store

_SAID = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT, Kind.CONTEXT)
_OCCURRENCES = 50


@dataclass(frozen=True, slots=True)
class Sighting:
    hit: Hit
    place: Place
    since: float | None  # when it got there


@dataclass(frozen=True, slots=True)
class Transcript:
    store: Store
    session_id: str
    view: View
    through: int
    zone: tzinfo

    async def search(self, query: str, limit: int) -> list[Hit]:
        scope = Scope(self.session_id, 0, self.through, self.view.record.rewound)
        return await search(self.store.index, scope, query, limit)

    async def read(self, first: int, last: int) -> list[Entry]:
        entries = await self.store.entries(self.session_id, first - 1, min(last, self.through))
        return [e for e in entries if e.kind in _SAID and not self.view.record.is_rewound(e.id)]

    async def recall(self, message: str, speaker: str, max_tokens: int) -> Recalled:
        """Passages for a new message, from what has left the view since the last /new."""
        record = self.view.record
        if record.starts_after <= record.reset_at or not max_tokens:
            return Recalled()
        attached = frozenset(n for entry in self.view.entries for n in entry.recalled_ids)
        scope = Scope(
            self.session_id, record.reset_at, record.starts_after, record.rewound, attached
        )
        return await recall(self.store.index, scope, message, speaker, max_tokens, self.zone)

    async def locate(self, phrase: str) -> Sighting | None:
        """The occurrence of a phrase that is nearest to the model, rewound ones included."""
        scope = Scope(self.session_id, 0, self.through)
        hits = await search(self.store.index, scope, phrase, _OCCURRENCES, phrase=True)
        if not hits:
            return None
        places = [place_of(hit.entry, self.view, phrase) for hit in hits]
        place = min(places, key=list(Place).index)
        hit = hits[places.index(place)]
        return Sighting(hit, place, await self.store.departure(self.session_id, hit.entry.id))
