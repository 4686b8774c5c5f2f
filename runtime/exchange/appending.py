"""Adding lines to chats' pasts, without doubling those that are there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from runtime.exchange.doubles import SAID, KnownLines
from runtime.exchange.mend import OPENING
from runtime.messages import Entry
from runtime.store.archive import Archive, ArchiveError, NewPast


@dataclass(slots=True)
class Addition:
    """The entries for one chat, and once they are stored, what became of them."""

    session_id: str
    entries: Iterable[Entry]
    title: str = ""
    offered: int = 0
    added: int = 0
    first_at: float = 0.0
    last_at: float = 0.0

    def said(self) -> Iterator[Entry]:
        """A past is only ever searched, so it keeps no more than who said what, and when."""
        for e in self.entries:
            if e.kind in SAID and e.text.strip() and e.text != OPENING:
                self.offered += 1
                # An overheard reply names whom it answers, but its text is its own.
                author = "" if e.quoted or e.preamble else e.quoted_from
                yield Entry(e.kind, e.text, 0, e.at, e.source, "", e.speaker, quoted_from=author)

    def counted(self, new: Iterable[Entry]) -> Iterator[Entry]:
        for entry in new:
            self.first_at = min(self.first_at, entry.at) if self.added else entry.at
            self.added, self.last_at = self.added + 1, max(self.last_at, entry.at)
            yield entry


async def add_pasts(
    archive: Archive, additions: Sequence[Addition], now: float, *, append: bool = True
) -> None:
    """All or nothing. Entries that are dated `now` count as having no date.

    Without `append`, a chat that has any entries raises `ArchiveError`.
    """
    with closing(KnownLines()) as known:
        pasts = []
        for addition in additions:
            snapshot = await archive.snapshot(chat := addition.session_id)
            if not append and (snapshot.entries.count or snapshot.past.count):
                raise ArchiveError.in_use(chat)
            await known.learn(archive, snapshot)
            new = addition.counted(known.new(chat, addition.said(), undated=now))
            pasts.append(NewPast(snapshot, new, addition.title))
        await archive.add_pasts(pasts, now)


async def append_entries(
    archive: Archive, session_id: str, entries: Iterable[Entry], now: float
) -> int:
    """Add to one chat's past. Returns how many of the entries were new."""
    addition = Addition(session_id, entries)
    await add_pasts(archive, [addition], now)
    return addition.added
