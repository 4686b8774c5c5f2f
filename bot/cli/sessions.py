"""`longthread sessions`. These start no model and take no lock, so they work beside a daemon."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO
from unicodedata import normalize
from zoneinfo import ZoneInfo

import click
from pydantic import TypeAdapter, ValidationError

from bot.app.data import has_database, opened_store
from bot.auth.parents import stored_parents
from bot.cli import session_text as text
from bot.cli.base import configured
from bot.cli.session_files import STANDARD, reading, say, standard_output, writing
from bot.cli.session_import import ImportCommand
from bot.config.fields import NAME, SessionId, suggestion
from bot.config.settings import Settings
from runtime.address import Address
from runtime.context.limits import Limits
from runtime.errors import StartError
from runtime.exchange.export import entry_fields, export_lines, json_line
from runtime.exchange.histories.reading import recognise
from runtime.exchange.histories.spool import Spool
from runtime.exchange.importing import read_session
from runtime.exchange.source import BadFile
from runtime.messages import Entry
from runtime.store.archive import Snapshot
from runtime.store.base import Store
from runtime.system.clock import SystemClock

_session = click.argument(
    "session_id", metavar="ID", callback=lambda _, __, id_: normalize("NFC", id_)
)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_last = click.option("--last", type=click.IntRange(0), metavar="N", help="Only the newest N.")


@click.group()
def sessions() -> None:
    """List, read, export and import chats."""


@sessions.command("list")
@_json
@configured
def list_(settings: Settings, as_json: bool) -> None:
    """List the sessions, the most recently active first."""

    async def work(store: Store | None) -> None:
        found = await store.archive.sessions() if store else []
        if as_json:
            sys.stdout.buffer.write(json_line(found))
        else:
            say(text.listing(found, settings.timezone))

    if has_database(settings):
        _with_store(settings, work)
    else:
        asyncio.run(work(None))


@sessions.command()
@_session
@_last
@_json
@configured
def show(settings: Settings, session_id: str, last: int | None, as_json: bool) -> None:
    """Show what the model sees of a session, and its transcript."""

    async def work(store: Store) -> None:
        snapshot = await store.archive.snapshot(session_id)
        record, entries = snapshot.record, _entries(store, snapshot, last)
        if as_json:
            marked = [entry_fields(e) | {"status": text.status(e, record)} async for e in entries]
            whole = {"session_id": session_id, "view": record, "state": snapshot.state}
            sys.stdout.buffer.write(json_line(whole | {"entries": marked}))
            return
        say(text.view_lines((await store.load(session_id, record)).view))
        count = snapshot.past.count + snapshot.entries.count
        zone = await _zone(settings, store, session_id)
        part = f"the last {last} of " if last is not None and last < count else ""
        say(["", f"Transcript: {part}{count} entries, times in {zone}"])
        async for entry in entries:
            say(text.entry_lines(entry, record, zone))

    _with_session(settings, session_id, work)


@sessions.command()
@_session
@_last
@_json
@configured
def events(settings: Settings, session_id: str, last: int | None, as_json: bool) -> None:
    """List a session's turns, trims and compactions, oldest first."""

    async def work(store: Store) -> None:
        found = store.archive.events(await store.archive.snapshot(session_id), last)
        if as_json:
            sys.stdout.buffer.write(json_line([event async for event in found]))
            return
        zone = await _zone(settings, store, session_id)
        async for event in found:
            say([text.event_line(event, zone)])

    _with_session(settings, session_id, work)


@sessions.command()
@_session
@click.option(
    "-o", "--output", type=Path, default="-", metavar="FILE", help="Gzipped if it ends in .gz."
)
@configured
def export(settings: Settings, session_id: str, output: Path) -> None:
    """Write a whole session as JSON Lines, by default to standard output."""

    async def work(store: Store) -> None:
        with writing(output) as write:
            async for line in export_lines(store.archive, session_id):
                write(line)

    if output != STANDARD and _is_database(output, settings):
        raise StartError(f"{output} is part of the database. Choose another file.")
    _with_session(settings, session_id, work)


@sessions.command("import")
@click.argument("file", type=Path)
@click.option("--session", metavar="ID", help="The session that gets it, if not the file's own.")
@click.option("--append", is_flag=True, help="Add it to the past of a chat that is in use.")
@click.option(
    "--chat", "chats", metavar="NAME", multiple=True, help="Only this chat of the file, or its id."
)
@configured
def import_(
    settings: Settings,
    file: Path,
    session: str | None,
    append: bool = False,
    chats: Sequence[str] = (),
) -> None:
    """Import a chat (- is standard input).

    FILE is an export of Longthread, Telegram Desktop, DiscordChatExporter, ChatGPT or Claude, or an
    OpenAI-style message log.
    """
    session = "" if session is None else _checked(session)
    command = ImportCommand(settings, session, chats, append, SystemClock().now())
    with closing(Spool()) as spool:
        with reading(file) as (source, parts):
            if program := recognise(parts):
                shares = command.read_history(parts, program, spool)
                work: Callable[[Store], Awaitable[None]] = partial(
                    command.store_history, spool, shares
                )
            else:
                work = _session_import(command, source)
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            folder = settings.data_dir
            raise StartError(f"Cannot create data_dir {folder}: {error.strerror}.") from None
        _with_store(settings, work, writes=True)


def _session_import(command: ImportCommand, file: IO[bytes]) -> Callable[[Store], Awaitable[None]]:
    """For an export of ours or a message log."""
    settings, session = command.settings, command.session_id
    zone = settings.zone_of(session) if command.append else None
    file.seek(0)
    imported = read_session(file, _limits(settings, session), command.now, zone=zone)
    if command.chats:
        raise BadFile("it holds one chat, so leave out --chat")
    if (named := session or imported.session_id) is None:
        raise StartError("A message log names no session. Add one, such as --session console:main.")
    return partial(command.store_session, _checked(named), imported)


async def _entries(store: Store, snapshot: Snapshot, last: int | None) -> AsyncIterator[Entry]:
    """The imported past, and then the chat's own."""
    of_the_past = None if last is None else max(0, last - snapshot.entries.count)
    async for entry in store.archive.past(snapshot, of_the_past):
        yield entry
    async for entry in store.archive.entries(snapshot, last):
        yield entry


async def _zone(settings: Settings, store: Store, session_id: str) -> ZoneInfo:
    return settings.with_parents(await stored_parents(store)).zone_of(session_id)


def _checked(session_id: str) -> str:
    if re.fullmatch(f"(api|job):{NAME}", session_id):
        return normalize("NFC", session_id)
    try:
        return TypeAdapter[str](SessionId).validate_python(session_id)
    except ValidationError:
        raise StartError(
            f"{session_id[:80]!r} is not a session id. "
            "Give --session one such as telegram:1001, discord:2002 or console:main."
        ) from None


def _limits(settings: Settings, session_id: str) -> Limits:
    """The limits as far as known without a model. The first turn applies the exact ones."""
    agent = settings.agents[settings.agent_of(session_id)]
    profile, window = settings.runtime_profiles[agent.runtime_profile], agent.context_tokens
    return Limits(profile, profile.budget(window), window, floor=0)


def _is_database(path: Path, settings: Settings) -> bool:
    return re.sub("-(wal|shm)$", "", os.path.realpath(path)) == os.path.realpath(settings.database)


def _with_session(
    settings: Settings, session_id: str, work: Callable[[Store], Awaitable[None]]
) -> None:
    async def if_known(store: Store) -> None:
        if not (await store.archive.snapshot(session_id)).entries.count:
            known = [session.session_id for session in await store.archive.sessions()]
            if session_id not in known:
                ending = [n for n in known if n == f"{Address.parse(n).platform}:{session_id}"]
                hint = suggestion(session_id, ending, 0) or suggestion(session_id, known)
                raise StartError(
                    f"There is no session {session_id!r}.{hint} "
                    "`longthread sessions list` shows them all."
                )
        await work(store)

    if not has_database(settings):
        raise StartError(f"There is no session {session_id!r}: {settings.data_dir} has none yet.")
    _with_store(settings, if_known)


def _with_store(
    settings: Settings, work: Callable[[Store], Awaitable[None]], *, writes: bool = False
) -> None:
    async def run() -> None:
        async with opened_store(settings, checked=writes, read_only=not writes) as store:
            await work(store)

    with standard_output():
        asyncio.run(run())
