"""What `longthread sessions` prints for people."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, tzinfo

from bot.config.settings import Settings
from runtime.context.limits import total
from runtime.context.view import View, ViewRecord, split_turns
from runtime.exchange.appending import Addition
from runtime.exchange.export import json_line
from runtime.exchange.importing import Imported
from runtime.messages import Entry, Kind
from runtime.search.past import is_past
from runtime.store.archive import PastEvent, SessionListing

MOST_PLACES = 50  # for one kind of repair; a field that every line has would fill the screen


def moment(at: float | None, zone: tzinfo) -> str:
    return "never" if at is None else f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M:%S}"


def listing(sessions: Sequence[SessionListing], zone: tzinfo) -> Iterator[str]:
    if not sessions:
        yield "There are no sessions yet."
        return
    width = max(len(session.session_id) for session in sessions)
    yield f"{'SESSION':{width}}  ENTRIES  LAST ACTIVE"
    for session in sessions:
        yield f"{session.session_id:{width}}  {session.entries:7}  {moment(session.last_at, zone)}"


def status(entry: Entry, record: ViewRecord) -> str:
    """Whether an entry is in the view, or why it is not."""
    if is_past(entry.id):
        return "imported"
    if entry.kind in (Kind.RESET, Kind.REWIND):
        return "marker"
    if entry.id in (record.summary_id, record.hook_id):
        return "in view"
    if record.is_rewound(entry.id):
        return "rewound"
    if entry.id <= record.reset_at:
        return "before /new"
    if entry.kind in (Kind.SUMMARY, Kind.HOOK):
        return "replaced"
    if record.is_refused(entry.id):
        return "refused"
    if entry.kind is Kind.CONTEXT:
        return "overheard"
    if entry.id in record.left_out:
        return "left out"
    if entry.id <= record.starts_after:
        return "summarised" if entry.id <= record.summarised_through else "trimmed"
    return "shortened" if entry.id in record.shown else "in view"


def view_lines(view: View) -> Iterator[str]:
    turns, tokens = len(split_turns(view.entries)), total(view.messages)
    yield f"In view: {len(view.entries)} message(s) in {turns} turn(s), about {tokens} tokens"
    for entry in view.preface:
        yield f"{entry.kind}:"
        yield from _indented(entry.text)


def entry_lines(entry: Entry, record: ViewRecord, zone: tzinfo) -> Iterator[str]:
    who = f"{entry.kind} {entry.speaker or entry.tool_name}{' (error)' if entry.is_error else ''}"
    yield _one_line(f"#{entry.id} {moment(entry.at, zone)} [{status(entry, record)}] {who}")
    yield from _indented(entry.text)
    for call in entry.tool_calls:
        yield from _indented(_one_line(f"calls {call.name} {call.arguments}"))
    for image in entry.images:
        yield from _indented(f"({image.media_type})")


def event_line(event: PastEvent, zone: tzinfo) -> str:
    data = (f"{name}={json_line(value).decode()}" for name, value in event.data.items())
    return _one_line(" ".join([moment(event.at, zone), event.type, *data]))


def import_report(session_id: str, imported: Imported) -> Iterator[str]:
    entries = imported.session.entries
    yield f"Imported {_entries(len(entries) + len(imported.session.past))} into {session_id}."
    yield from repairs(imported)
    if imported.session_id is None and (aside := imported.session.record.trimmed_through):
        yield (
            f"The oldest {aside} (about {total(entries[:aside]):,} tokens) start outside the view. "
            "They are searchable, and the chat's first compaction summarises the newest of them."
        )


def repairs(imported: Imported) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for note in imported.notes:
        places.setdefault(note.what, []).append(note.place)
    for what, where in places.items():
        more = f" and {len(where) - MOST_PLACES} more" if len(where) > MOST_PLACES else ""
        yield f"- {what} ({', '.join(where[:MOST_PLACES])}{more})"


def past_report(
    additions: Sequence[Addition], skipped: Iterable[Mapping[str, int]], settings: Settings
) -> Iterator[str]:
    for each in additions:
        zone = settings.zone_of(each.session_id)
        first, last = (moment(at, zone)[:10] for at in (each.first_at, each.last_at))
        days = f" ({first} to {last})" if each.added else ""
        yield f"Imported {_messages(each.added)}{days} into the past of {each.session_id}."
    if any(each.added for each in additions):
        yield "The bot can search and recall them. They stay out of its view."
        if days_kept := settings.limits.retention_days:
            yield f"Retention deletes them {days_kept} days from now."
    counts = Counter({"that the chat had already": sum(a.offered - a.added for a in additions)})
    for of_one_chat in skipped:
        counts.update(of_one_chat)
    yield from (f"- skipped {_messages(count)} {what}" for what, count in (+counts).items())


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def _indented(text: str) -> Iterator[str]:
    """Indent every line, so that no text can pass for the heading of another entry."""
    return (f"    {line}" for line in text.splitlines())


def _one_line(text: str) -> str:
    return " ".join(text.split())
