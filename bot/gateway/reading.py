"""The methods that read sessions. Each reads one page, however long the list or the chat."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.gateway.channel import ApiMessage
from bot.gateway.updates import Update
from bot.texts import view_parts
from runtime import events
from runtime.context.location import Place, place_of
from runtime.context.summary import summary_text
from runtime.context.view import View
from runtime.messages import Entry, Kind

if TYPE_CHECKING:
    from bot.app.app import App

PAGE = 50
CHART_EVENTS = 300
LONGEST_TEXT = 20_000
_CHARTED = (
    *(events.TurnFinished, events.HistoryTrimmed, events.CompactCompleted, events.ContextPruned),
    *(events.MicrocompactBoundary, events.ImagesDropped),
    *(events.TurnRefused, events.PartsWithheld),
    *(events.SessionReset, events.RewindTriggered, events.SummaryDropped, events.Expired),
)


async def sessions(backend: "App", search: str = "", offset: int = 0) -> object:
    listed, total = await backend.services.store.archive.browse(search.strip(), offset, PAGE)
    return {"sessions": listed, "total": total}


async def view(backend: "App", session_id: str) -> object:
    chat = await backend.sessions.detached(session_id).chat()  # detached, so it evicts no live chat
    view, limits, state = chat.view, chat.limits, chat.state
    return {
        "session_id": session_id,
        "model": chat.setup.agent.model.info.model,
        "tokens": limits.size(view.messages),
        "budget": limits.budget,
        "parts": view_parts(chat),
        "turns": sum(entry.kind is Kind.USER for entry in view.entries),
        "summary": summary_text(view.summary),
        "pins": view.record.pins,
        "notes": view.record.notes,
        "compactions": state.compactions,
        "calls": state.calls,
        "cache_hits": state.cache_hits,
    }


async def transcript(backend: "App", session_id: str, before: int | None = None) -> object:
    store = backend.services.store
    stored = await store.load(session_id)
    through = stored.last_id if before is None else min(before - 1, stored.last_id)
    entries = await store.entries(session_id, through - PAGE, through)
    more = entries and entries[0].id > stored.view.record.expired_through + 1
    return {
        "entries": [_described(entry, stored.view) for entry in entries],
        "before": entries[0].id if more else None,
    }


async def sizes(backend: "App", session_id: str, before: int | None = None) -> object:
    return await _page(backend, session_id, [e.type for e in _CHARTED], before, CHART_EVENTS)


async def messages(backend: "App", session_id: str, before: int | None = None) -> object:
    return await _page(backend, session_id, [ApiMessage.type], before, PAGE)


async def _page(
    backend: "App", session_id: str, types: Sequence[str], before: int | None, most: int
) -> object:
    found = await backend.services.store.archive.latest_events(session_id, types, before, most + 1)
    ids = [*found][-most:]
    page: list[Update] = [{"type": found[n].type, "at": found[n].at, **found[n].data} for n in ids]
    return {"events": page, "before": ids[0] if len(found) > most else None}


def _described(entry: Entry, view: View) -> object:
    calls = [f"{call.name}({call.arguments})" for call in entry.tool_calls]
    said = summary_text(entry) if entry.kind is Kind.SUMMARY else entry.text
    text = "\n".join(filter(None, [said, *calls]))
    return {
        "id": entry.id,
        "at": entry.at,
        "kind": entry.kind,
        "who": entry.speaker or entry.tool_name or entry.source,
        "text": text[:LONGEST_TEXT],
        "cut": max(0, len(text) - LONGEST_TEXT),
        "images": len(entry.images),
        "place": _place(entry, view),
    }


def _place(entry: Entry, view: View) -> str:
    if entry.kind in (Kind.SUMMARY, Kind.HOOK):
        return (
            Place.IN_VIEW
            if entry.id in (view.record.summary_id, view.record.hook_id)
            else "replaced"
        )
    if entry.kind in (Kind.RESET, Kind.REWIND):
        return "command"
    return place_of(entry, view, entry.text)
