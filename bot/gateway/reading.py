"""The methods that read sessions. Each reads one page, however long the list or the chat."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.commands.questions import open_tags
from bot.gateway import conversation
from bot.gateway import transcript as entries
from bot.gateway.channel import ApiMessage
from bot.gateway.updates import Update
from bot.texts import view_parts
from runtime import events
from runtime.context.summary import summary_text
from runtime.messages import Kind

if TYPE_CHECKING:
    from bot.app.app import App

PAGE, LONGEST_TEXT = entries.PAGE, entries.LONGEST_TEXT
CHART_EVENTS = 300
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
    archive = backend.services.store.archive
    return {
        "session_id": session_id,
        "found": await archive.holds(session_id),
        "name": (await archive.names_of_chats([session_id])).get(session_id, ""),
        "model": chat.setup.agent.model.info.model,
        "tokens": chat.view_tokens,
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


async def transcript(
    backend: "App",
    session_id: str,
    before: int | None = None,
    *,
    after: int | None = None,
    since: int | None = None,
    search: str = "",
    offset: int = 0,
) -> object:
    """`since` is a time. The page begins with the first entry from then on, or is empty."""
    store = backend.services.store
    if search.strip():
        return await entries.hits(store, session_id, search, before, offset)
    if since is not None:
        first = await store.first_since(session_id, since)
        after = first - 1 if first else (await store.outline(session_id))[1]
    return await entries.page(store, session_id, before, after)


async def sizes(
    backend: "App", session_id: str, before: int | None = None, *, pins: int = 0
) -> object:
    """With `pins`, the changes of the pins too."""
    types = [event.type for event in _CHARTED] + ([events.PinsChanged.type] if pins else [])
    page, older = await _page(backend, session_id, types, before, CHART_EVENTS)
    return {"events": page, "before": older}


async def messages(backend: "App", session_id: str, before: int | None = None) -> object:
    """A page of an `api:` chat, and its turn as it stands."""
    newest = await _page(backend, session_id, [ApiMessage.type], None, PAGE)
    is_newest = before is None
    page, older = (
        newest if is_newest else await _page(backend, session_id, [ApiMessage.type], before, PAGE)
    )
    running = await conversation.is_running(backend, session_id, newest[0])
    preview = backend.previews.text_so_far(session_id) if running else ""
    tags = await open_tags(backend.services.store, session_id)
    return {
        "events": await asyncio.to_thread(conversation.presented, page, tags, is_newest=is_newest),
        "before": older,
        "running": running,
        "preview": {"text": preview, "tree": await asyncio.to_thread(conversation.tree, preview)},
    }


async def _page(
    backend: "App", session_id: str, types: Sequence[str], before: int | None, most: int
) -> tuple[list[Update], int | None]:
    """The events, and the `before` of the next older page."""
    found = await backend.services.store.archive.latest_events(session_id, types, before, most + 1)
    ids = [*found][-most:]
    page: list[Update] = [{"type": found[n].type, "at": found[n].at, **found[n].data} for n in ids]
    return page, ids[0] if len(found) > most else None
