"""The knowledge folders: which of their files cannot be read, and why."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress

from bot.checks import PATIENCE, Finding, failure, ok, warning
from bot.config.settings import Settings
from bot.knowledge.folders import Source, folders_of, list_folder, printable
from bot.knowledge.index import KnowledgeIndex
from bot.knowledge.reading import Reader, Record
from bot.knowledge.tool import NAME
from runtime.system.clock import Clock

READING_SECONDS = 3 * PATIENCE  # in all, for the files that the index does not have yet
MOST_NAMED = 100
_REMEDY = "Put a readable copy in its place, or move it out of the folder."


async def check(settings: Settings, clock: Clock) -> AsyncIterator[Finding]:
    """This changes nothing: it takes what the index knows, and reads the other files itself."""
    for name, agent in settings.agents.items():
        if agent.knowledge_dirs and not agent.tools.admits(NAME):
            remedy = f"Allow {NAME} in [agents.{name}.tools]."
            yield warning(f"The agent {name} has knowledge_dirs, but may not search them.", remedy)
    until = asyncio.get_running_loop().time() + READING_SECONDS
    for folder in folders_of(settings, *settings.agents):
        async for finding in _folder(folder, settings, clock.now(), until):
            yield finding


async def _folder(
    folder: str, settings: Settings, now: float, until: float
) -> AsyncIterator[Finding]:
    listing = await asyncio.to_thread(list_folder, folder, settings)
    if listing.fault:
        remedy = "Correct knowledge_dirs, or let the daemon's user read that folder."
        yield failure(f"The folder {folder} cannot be used: {listing.fault}.", remedy)
        return
    records = await _records(listing.sources, folder, settings, now, until)
    unread = listing.left_out | {name: r.problem for name, r in records.items() if not r.digest}
    readable = {name: record.problem for name, record in records.items() if record.digest}
    for finding in (*_named(folder, unread, "not read"), *_named(folder, readable, "read in part")):
        yield finding
    if untried := len(listing.sources) - len(records):
        remedy = "Run this again once the daemon has indexed them."
        yield warning(f"There was no time to try {untried} file(s) in {folder}.", remedy)
    if readable:
        yield ok(f"{folder} has {len(readable)} document(s) that can be read.")
    elif not untried:
        yield warning(f"{folder} has no document that can be read.", "Check knowledge_dirs.")


def _named(folder: str, problems: Mapping[str, str], how: str) -> Iterator[Finding]:
    """Files that share a problem share a finding, or a folder's pictures would bury the rest."""
    alike = defaultdict[str, list[str]](list)
    for name, problem in sorted(problems.items()):
        if problem:
            alike[problem].append(printable(name))
    for problem, (first, *others) in alike.items():
        text = f"{folder}/{first} is {how}: {problem}."
        if others:
            more = f" and {len(others) - MOST_NAMED} more" if others[MOST_NAMED:] else ""
            text += f" The same goes for {', '.join(others[:MOST_NAMED])}{more}."
        yield warning(text, _REMEDY)


async def _records(
    sources: list[Source], folder: str, settings: Settings, now: float, until: float
) -> dict[str, Record]:
    """Without the files for which there was no time."""
    reader = Reader(settings)
    stored = await asyncio.to_thread(KnowledgeIndex(settings.data_dir).peek, folder)
    records = {
        source.name: stored[source.name]
        for source in sources
        if reader.is_current(source, stored.get(source.name), now)
    }
    with suppress(TimeoutError):
        async with asyncio.timeout_at(until):
            for source in sources:
                if source.name not in records:
                    reading = await reader.read(source, stored.get(source.name), now)
                    records[source.name] = reading.record
    return records
