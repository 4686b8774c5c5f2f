"""Keeping the index in step with the folders, in the background."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.knowledge.folders import Source, folders_of, list_folder, printable
from bot.knowledge.index import IndexBusy, IndexDiscarded, KnowledgeIndex
from bot.knowledge.reading import Reader, Reading, Record
from runtime.system.clock import Clock, deadline

log = logging.getLogger(__name__)

SHORTEST_REST = 3.0  # seconds between two looks at the folders
LONGEST_REST = 300.0
REST_FACTOR = 100  # times as long as a look took
LOOK_AGAIN_AFTER = 15.0  # seconds of reading, so that a backlog does not hide a new change
COMMIT_EVERY = 1.0  # seconds
BATCH_FILES = 50
BATCH_CHARS = 200_000


class _Work(NamedTuple):
    source: Source
    before: Record | None


class _Look(NamedTuple):
    """How one folder differs from the index."""

    work: list[_Work]
    gone: list[str]
    fault: str
    files: int = 0


class Indexer(Configured):
    """Works in rounds: it lists the folders, drops what is gone, and reads what has changed.

    The index says what has been read, so a restart resumes, and processes can share the work.
    """

    def __init__(
        self, settings: Settings | Config, clock: Clock, *, is_daemon: bool = False
    ) -> None:
        """A daemon indexes every agent's folders, and drops those that no agent has any more."""
        super().__init__(settings)
        self.index = KnowledgeIndex(self.settings.data_dir)
        self.faults: dict[str, str] = {}  # each folder that has been listed; "" if it could be
        self.backlog = Counter[str]()  # files still to be read, by folder
        self.files = 0  # in all folders
        self.look_seconds = 0.0
        self.stored = asyncio.Event()  # set at each commit, for whoever embeds the passages
        self._clock = clock
        self._is_daemon = is_daemon
        self._agents: list[str] = []
        self._pruned_for: list[str] | None = None
        self._wake = asyncio.Event()
        self._next_round = asyncio.Event()  # set when the round that has yet to begin has ended

    @property
    def folders(self) -> list[str]:
        settings = self.settings
        return folders_of(settings, *(settings.agents if self._is_daemon else self._agents))

    def follow(self, agents: Iterable[str]) -> None:
        """Tell it which agents are running, after each change to them or to the settings."""
        self._agents = list(agents)
        self._wake.set()

    async def next_round(self) -> None:
        """Have a round begin as soon as it can, and wait for its end."""
        self._wake.set()
        await self._next_round.wait()

    async def run(self) -> None:
        self.index.closing.clear()
        try:
            while True:
                self._wake.clear()
                this_round, self._next_round = self._next_round, asyncio.Event()
                try:
                    is_done = await self._round_or_rebuild()
                finally:
                    this_round.set()
                if is_done:
                    await self._rest()
        finally:
            self.index.closing.set()

    async def _rest(self) -> None:
        if not self.folders:
            await self._wake.wait()
            return
        seconds = min(LONGEST_REST, max(SHORTEST_REST, REST_FACTOR * self.look_seconds))
        with suppress(TimeoutError):
            async with deadline(self._clock, self._clock.now() + seconds):
                await self._wake.wait()

    async def _round_or_rebuild(self) -> bool:
        try:
            try:
                return await self._round()
            except IndexDiscarded:
                return await self._round()
        except IndexBusy as error:
            log.debug("Indexing waits: %s", error)
            return True

    async def _round(self) -> bool:
        """False if there is more to read."""
        settings, folders, clock = self.settings, self.folders, self._clock
        if self._is_daemon and folders != self._pruned_for:
            await self._prune(folders)
        began, looks = clock.now(), dict[str, _Look]()
        for folder in folders:
            looks[folder] = await asyncio.to_thread(self._look, folder, settings, began)
        self.look_seconds = clock.now() - began
        self._take_note(looks)
        for folder, look in looks.items():
            await self._remove(folder, look.gone)
        work = [item for look in looks.values() for item in look.work]
        work.sort(key=lambda item: -item.source.changed_at)
        return await self._read(work, settings)

    def _look(self, folder: str, settings: Settings, now: float) -> _Look:
        listing, records = list_folder(folder, settings), self.index.records(folder)
        if listing.fault:  # its records stay, since a disk that is not mounted may come back
            return _Look([], [], listing.fault)
        reader = Reader(settings)
        found = (_Work(source, records.pop(source.name, None)) for source in listing.sources)
        work = [item for item in found if not reader.is_current(*item, now)]
        return _Look(work, list(records), "", len(listing.sources))

    def _take_note(self, looks: dict[str, _Look]) -> None:
        for folder, look in looks.items():
            if look.fault and look.fault != self.faults.get(folder):
                log.warning("The knowledge folder %s cannot be read: %s", folder, look.fault)
        self.faults = {folder: look.fault for folder, look in looks.items()}
        self.files = sum(look.files for look in looks.values())
        self.backlog = Counter({folder: len(look.work) for folder, look in looks.items()})

    async def _prune(self, folders: list[str]) -> None:
        if folders:
            for folder in set(await asyncio.to_thread(self.index.folders)) - set(folders):
                await self._remove(folder, [*await asyncio.to_thread(self.index.records, folder)])
        else:
            self.index.discard()
        self._pruned_for = folders

    async def _remove(self, folder: str, names: Sequence[str]) -> None:
        for first in range(0, len(names), BATCH_FILES):
            await asyncio.to_thread(self.index.remove, folder, names[first : first + BATCH_FILES])

    async def _read(self, work: Sequence[_Work], settings: Settings) -> bool:
        """One file at a time, since the chats' attachments need the converter too."""
        reader, secrets, clock = Reader(settings), list(settings.secrets()), self._clock
        batch, began = list[Reading](), clock.now()
        committed = began
        for item in work:
            batch.append(reading := await reader.read(*item, clock.now()))
            _log_problem(reading, item.before)
            chars = sum(len(reading.text or "") for reading in batch)
            is_full = len(batch) == BATCH_FILES or chars >= BATCH_CHARS
            if is_full or item is work[-1] or clock.now() >= committed + COMMIT_EVERY:
                await asyncio.to_thread(self.index.store, batch, secrets)
                self.backlog.subtract(reading.source.folder for reading in batch)
                self.stored.set()
                batch, committed = [], clock.now()
                enough = max(LOOK_AGAIN_AFTER, 10 * self.look_seconds)
                if self.settings is not settings or committed >= began + enough:
                    return False
        return True


def _log_problem(reading: Reading, before: Record | None) -> None:
    source, problem = reading.source, reading.record.problem
    if problem and problem != (before and before.problem):
        log.info("Knowledge: %s in %s: %s", printable(source.name), source.folder, problem)
