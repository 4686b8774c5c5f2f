"""Reading one chat's past. No argument can name another chat; only /link adds one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise

from runtime import events
from runtime.address import Address
from runtime.context.location import Place, mentions, place_of
from runtime.context.parts import MessagePart
from runtime.context.preamble import (
    CONTEXT_ENTRIES,
    Unquoted,
    context_block,
    overheard_speakers,
    unquoted_spans,
)
from runtime.context.view import Span, View, ViewRecord, merged
from runtime.messages import Entry, Kind
from runtime.search.lookup import Hit, Results, Wanted, all_bylines, look_up, search
from runtime.search.meaning import Embeddings
from runtime.search.past import is_past, past_of
from runtime.search.recall import Recalled, recall
from runtime.search.scope import SearchScope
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
        return (await self.look_up(Wanted(query), 0, limit)).hits if query.strip() else []

    async def look_up(self, wanted: Wanted, offset: int, limit: int) -> Results:
        """In this chat and the linked ones, before /new too."""
        chats = [(self.session_id, self.view.record, self.through, ""), *await self._linked()]
        scopes = [
            SearchScope(chat, record.expired_through, through, record.rewound, place=place)
            for chat, record, through, place in chats
        ]
        scopes += await self._pasts()
        return await look_up(self.store.index, scopes, wanted, offset, limit, self._embeddings)

    async def read(self, first: int, last: int) -> list[Entry]:
        chat = past_of(self.session_id) if is_past(first) else self.session_id
        after = max(first - 1, self.view.record.expired_through)
        entries = await self.store.entries(chat, after, min(last, await self.end_of(first)))
        return [e for e in entries if e.kind in _SAID and not self.view.record.is_rewound(e.id)]

    async def end_of(self, entry_id: int) -> int:
        """The last id of what the entry is in: the imported past, or the chat's own talk."""
        if is_past(entry_id):
            return (await self.store.archive.past_span(self.session_id))[1]
        return self.through

    async def overheard(self, waiting: Sequence[Entry], room: int) -> str:
        """The block that quotes the talk to the next turn. Only the newest is `waiting`."""
        if len(waiting) < CONTEXT_ENTRIES:
            return context_block(waiting, room)
        ids = await self._talk_before(waiting[0])
        return context_block(waiting, room, before=Unquoted(len(ids), min(ids)) if ids else None)

    async def recall(
        self,
        message: str,
        speaker: str,
        max_tokens: int,
        *,
        now: float | None = None,
        overheard: str = "",
    ) -> Recalled:
        """Passages for a new message, from what the model does not see of the talk since /new.

        `overheard` is the block that the message will get.
        """
        if not max_tokens:
            return Recalled()
        linked = [
            SearchScope(chat, _since(record), through, _unwanted(record), place=place)
            for chat, record, through, place in await self._linked()
        ]
        return await recall(
            self.store.index,
            await self._unseen(overheard),
            message,
            speaker,
            max_tokens,
            self.zone,
            now=now,
            linked=[*linked, *await self._pasts(self.view.record.refused)],
            in_view=[Recalled(e.recalled, e.recalled_ids) for e in self.view.entries if e.recalled],
            embeddings=self._embeddings,
        )

    async def locate(self, phrase: str) -> PhraseLocation | None:
        """The phrase's occurrence that is most visible to the model. Rewound entries count too."""
        scope = SearchScope(self.session_id, self.view.record.expired_through, self.through)
        hits = await search(self.store.index, scope, phrase, _OCCURRENCES, phrase=True)
        # The running turn may not be stored yet.
        hits = hits or [Hit(e, phrase) for e in self.view.entries if mentions(e.text, phrase)]
        if not hits:
            return await self._locate_in_past(phrase)
        places = [place_of(hit.entry, self.view, phrase) for hit in hits]
        place = min(places, key=list(Place).index)
        hit = hits[places.index(place)]
        causes = [event.type for event in _CAUSES.get(place, ())]
        since = await self.store.departure(self.session_id, hit.entry.id, causes)
        return PhraseLocation(hit, place, since)

    async def _locate_in_past(self, phrase: str) -> PhraseLocation | None:
        span = await self.store.archive.past_span(self.session_id)
        scope = SearchScope(past_of(self.session_id), *span)
        hits = await search(self.store.index, scope, phrase, 1, phrase=True)
        return PhraseLocation(hits[0], Place.IMPORTED, None) if hits else None

    async def _pasts(self, unwanted: tuple[Span, ...] = ()) -> list[SearchScope]:
        """What was imported into this chat and the linked ones. No /new or /rewind hides it."""
        scopes = []
        for chat in (self.session_id, *self.linked):
            after, through = await self.store.archive.past_span(chat)
            if through > after and chat == self.session_id:
                scopes.append(SearchScope(past_of(chat), after, through, unwanted))
            elif through > after:
                place = Address.parse(chat).platform
                scopes.append(SearchScope(past_of(chat), after, through, place=place))
        return scopes

    @property
    def _embeddings(self) -> Embeddings | None:
        return Embeddings(self.embedder, self.store.vectors) if self.embedder else None

    async def _linked(self) -> list[tuple[str, ViewRecord, int, str]]:
        """Each linked chat's id, record, last entry and platform."""
        return [
            (chat, *await self.store.outline(chat), Address.parse(chat).platform)
            for chat in self.linked
        ]

    async def _talk_before(self, entry: Entry) -> list[int]:
        """The overheard entries between the last turn in view and this entry, newest first."""
        record = self.view.record
        after = max(self.view.ends_before(entry), _since(record))
        scope = SearchScope(self.session_id, after, entry.id - 1, _unwanted(record))
        bylines = await all_bylines(self.store.index, scope)
        return [line.id for line in bylines if line.kind is Kind.CONTEXT]

    async def _unquoted(self, entry: Entry) -> list[Span]:
        """The talk that an entry in view had no room for."""
        if spans := unquoted_spans(entry.preamble):
            return spans
        # The first release cut a block without saying so.
        quoted = len(overheard_speakers(entry.preamble))
        if not quoted or entry.id - self.view.ends_before(entry) - 1 <= quoted:
            return []
        ids = (await self._talk_before(entry))[quoted:]
        return [(ids[-1], ids[0])] if ids else []

    async def _unseen(self, overheard: str) -> SearchScope:
        """What has left the view, and the overheard talk that the turns in it had no room for."""
        record = self.view.record
        unquoted = [span for entry in self.view.entries for span in await self._unquoted(entry)]
        unseen = merged([(0, record.starts_after), *unquoted, *unquoted_spans(overheard)])
        seen = [(one[1] + 1, following[0] - 1) for one, following in pairwise(unseen)]
        seen += [(n, n) for n in record.left_out if n > record.starts_after]
        unwanted = merged([*_unwanted(record), *seen])
        return SearchScope(self.session_id, _since(record), unseen[-1][1], unwanted)


def _since(record: ViewRecord) -> int:
    return max(record.reset_at, record.expired_through)


def _unwanted(record: ViewRecord) -> tuple[Span, ...]:
    """What was taken back, or refused by a provider."""
    results = [(n, n) for n, parts in record.withheld.items() if MessagePart.TEXT in parts]
    return merged([*record.rewound, *record.refused, *results])
