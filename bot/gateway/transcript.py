"""Pages of a transcript, by position or by a search, with each entry's place in the view."""

from runtime.context.location import Place, place_of
from runtime.context.summary import summary_text
from runtime.context.view import View
from runtime.messages import Entry, Kind
from runtime.search.lookup import Wanted, look_up, search
from runtime.search.scope import SearchScope
from runtime.store.base import Store

PAGE = 50
LONGEST_TEXT = 20_000
MOST_BY_PHRASE = 500


async def page(
    store: Store, session_id: str, before: int | None, after: int | None
) -> dict[str, object]:
    """The entries just above `after`, else those just below `before`, else the last ones."""
    archive, view = store.archive, (await store.load(session_id)).view
    if after is None:
        entries = await archive.entries_before(session_id, before, PAGE)
    else:
        entries = await archive.entries_after(session_id, after, PAGE)
    if not entries:
        return {"entries": [], "before": None, "after": None}
    first, last = entries[0].id, entries[-1].id
    return {
        "entries": [_described(entry, view) for entry in entries],
        "before": first if await archive.entries_before(session_id, first, 1) else None,
        "after": last if await archive.entries_after(session_id, last, 1) else None,
    }


async def hits(
    store: Store, session_id: str, words: str, before: int | None, offset: int
) -> dict[str, object]:
    """As /search finds them, with what was taken back too; failing that, by a part of a word."""
    stored = await store.load(session_id)
    through = stored.last_id if before is None else min(before - 1, stored.last_id)
    scope = SearchScope(session_id, stored.view.record.expired_through, through)
    results = await look_up(store.index, [scope], Wanted(words), offset, PAGE)
    found, total = results.hits, results.total
    if not total:
        found = await search(store.index, scope, words, MOST_BY_PHRASE, phrase=True)
        found, total = found[offset : offset + PAGE], len(found)
    entries = [_described(hit.entry, stored.view) | {"excerpt": hit.excerpt} for hit in found]
    return {"entries": entries, "total": total}


def _described(entry: Entry, view: View) -> dict[str, object]:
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
        "recalled": entry.recalled,
    }


def _place(entry: Entry, view: View) -> str:
    if entry.kind in (Kind.SUMMARY, Kind.HOOK):
        is_current = entry.id in (view.record.summary_id, view.record.hook_id)
        return Place.IN_VIEW if is_current else "replaced"
    if entry.kind in (Kind.RESET, Kind.REWIND):
        return "command"
    place = place_of(entry, view, entry.text)
    is_quoted = any(e.recalled and entry.id in e.recalled_ids for e in view.entries)
    return "recalled" if is_quoted and place is not Place.IN_VIEW else place
