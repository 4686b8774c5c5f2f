"""`longthread sessions import`: from a file of any kind to the store."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import click

from bot.cli import session_text as text
from bot.cli.session_files import say
from bot.config.settings import Settings
from runtime.address import Address
from runtime.exchange.appending import Addition, add_pasts
from runtime.exchange.histories.parts import Part
from runtime.exchange.histories.reading import Program, read_history
from runtime.exchange.histories.routing import Share, chosen, entries_for, routed
from runtime.exchange.histories.shapes import Reading
from runtime.exchange.histories.spool import Spool
from runtime.exchange.importing import Imported
from runtime.messages import Entry, Kind
from runtime.store.base import Store

_BAR_EVERY = 500  # entries


@dataclass(frozen=True, slots=True)
class ImportCommand:
    """What was asked for, and the steps that carry it out."""

    settings: Settings
    session_id: str  # empty if the file is to name it
    chats: Sequence[str]
    append: bool
    now: float

    def read_history(
        self, parts: Sequence[Part], program: Program, spool: Spool
    ) -> dict[str, list[Share]]:
        telegram = self.settings.channels.telegram
        bots = [f"telegram:{telegram.token.get_secret_value().split(':')[0]}"] if telegram else []
        reading = Reading(spool, self.settings.timezone, frozenset(bots), self.now)
        with _bar(f"Reading {program.name}'s export", sum(part.size for part in parts)) as bar:
            read_history(parts, program, reading, lambda done: bar.update(done - bar.pos))
        chats = chosen(spool.chats, self.chats, self.session_id, has_one_user=program.has_one_user)
        return routed(chats, self.session_id)

    async def store_history(
        self, spool: Spool, shares: dict[str, list[Share]], store: Store
    ) -> None:
        every = [share for of_session in shares.values() for share in of_session]
        with _bar("Storing", sum(share.lines for share in every)) as bar:
            additions = [
                Addition(
                    await _as_stored(store, session_id),
                    _advancing(bar, entries_for(session_id, of, spool)),
                    of[0].chat.title if of[0].chat.is_group else "",
                )
                for session_id, of in shares.items()
            ]
            await add_pasts(store.archive, additions, self.now, append=self.append)
        notes = {share.chat.number: share.chat.notes for share in every}.values()
        say(text.past_report(additions, notes, self.settings))

    async def store_session(self, session_id: str, imported: Imported, store: Store) -> None:
        if not self.append:
            await store.archive.restore(session_id, imported.session)
            say(text.import_report(session_id, imported))
            return
        session = imported.session
        kept = [entry for entry in session.entries if not session.record.is_rewound(entry.id)]
        addition = Addition(session_id, [*session.past, *kept])
        await add_pasts(store.archive, [addition], self.now)
        notes = {
            "that had been taken back": len(session.entries) - len(kept),
            "with a tool's result": sum(entry.kind is Kind.TOOL_RESULT for entry in kept),
        }
        say([*text.past_report([addition], [notes], self.settings), *text.repairs(imported)])


async def _as_stored(store: Store, session_id: str) -> str:
    """A Telegram group that became a supergroup keeps the sessions of its first id."""
    address = Address.parse(session_id)
    if address.platform != "telegram":
        return session_id
    from channels.telegram.migrations import ChatMigrations

    await (migrations := ChatMigrations(store)).load()
    return str(
        replace(address, chat=str(migrations.first_ids.get(int(address.chat), address.chat)))
    )


@contextmanager
def _bar(label: str, length: int) -> Iterator[Any]:
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=length, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield bar
        bar.update(length - bar.pos)


def _advancing(bar: Any, entries: Iterable[Entry]) -> Iterator[Entry]:
    for number, entry in enumerate(entries, 1):
        if number % _BAR_EVERY == 0:
            bar.update(_BAR_EVERY)
        yield entry
