"""Telling a crash from a clean stop, with no write to the database at the stop."""

import glob
import logging
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from runtime.messages import Inbound

log = logging.getLogger(__name__)


class RunMarker:
    """An empty file for each run of the daemon, which only a crash leaves behind.

    An attempt at a message is stored as a crash in advance, with its run's id. A clean stop could
    not undo that in a database on a full disk, but it can always delete this file.
    """

    def __init__(self, data_dir: Path, name: str) -> None:
        """`name` is that of the `exclusive` lock which this process holds."""
        self.id = f"{name}@{secrets.token_hex(8)}.run"
        self._folder = data_dir / "locks"
        self._pattern = f"{glob.escape(name)}@*.run"

    def begin(self) -> None:
        try:
            (self._folder / self.id).touch(mode=0o600)
        except OSError as error:
            log.warning("A crash of this run would not be counted: %s", error)

    def end(self) -> None:
        with suppress(OSError):
            (self._folder / self.id).unlink()

    def recounted(self, message: Inbound) -> Inbound:
        """The inbox message, with one crash fewer if its last attempt ended in a clean stop."""
        if not (run := message.attempted_in):
            return message
        stopped = self._has_stopped(run)
        return replace(message, crashes=max(0, message.crashes - stopped), attempted_in="")

    def prune(self, unfinished: Iterable[Inbound]) -> None:
        """Delete the files of earlier runs that no waiting message names."""
        needed = {self.id, *(message.attempted_in for message in unfinished)}
        for path in self._folder.glob(self._pattern):
            if path.name not in needed:
                with suppress(OSError):
                    path.unlink()

    def _has_stopped(self, run: str) -> bool:
        return not (self._folder / run).exists()


class StopMarker(RunMarker):
    """The reverse, for daemons that share a database: only a run that stops leaves a file.

    Another machine's files are out of sight, and their absence must not excuse a crash there, or a
    message that kills each daemon in turn would never be set aside.
    """

    def begin(self) -> None:
        pass

    def end(self) -> None:
        with suppress(OSError):
            (self._folder / self.id).touch(mode=0o600)

    def _has_stopped(self, run: str) -> bool:
        return (self._folder / run).exists()
