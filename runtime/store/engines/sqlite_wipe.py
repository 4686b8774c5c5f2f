"""A program that zeroes the unused space in a live SQLite file's pages.

`secure_delete` overwrites a deleted row, but not the copies that the row left when SQLite moved it
between pages. Those lie between a page's cell pointers and its cells, where SQLite never reads
(sqlite.org/fileformat.html, "B-tree Pages"). VACUUM removes them too, but stops every writer.

The file is written only while the log is empty or was so when this program's read transaction
began. SQLite then leaves the file as it is, and writers carry on in the log. No byte in use is
written, so a kill at any moment is harmless.

It is a process of its own because closing a file drops all of a process's locks on it. It needs
only the standard library. Before each stage it waits for a line, and after each it prints one.
"""

import os
import sqlite3
import struct
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# A page that is not a b-tree's starts with a page number. Below this many pages, the first byte
# of that cannot be taken for a b-tree page's type.
MOST_PAGES = 2**25
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by type
_CELLS = struct.Struct(">3xHH")  # how many, and where the first one lies
_LOG_HEADER, _FRAME_HEADER = 32, 24
_BUSY_SECONDS = 0.1


class InUse(Exception):
    """Another program is reading or writing the log."""


def unused(page: bytes) -> range:
    """The offsets between a b-tree page's cell pointers and its cells, if any is not zero."""
    if not (header := _HEADER_SIZES.get(page[0])):
        return range(0)
    cells, end = _CELLS.unpack_from(page)
    start, end = header + 2 * cells, end or 65_536
    if not start < end <= len(page) or page.count(0, start, end) == end - start:
        return range(0)
    if min(struct.unpack_from(f">{cells}H", page, header), default=end) < end:
        return range(0)  # a damaged page is left for whoever tries to recover it
    return range(start, end)


class Wipe:
    """The three stages. The daemon holds back its writes during the first and the last."""

    def __init__(self, path: Path) -> None:
        self._log = Path(f"{path}-wal")
        self._file = os.open(path, os.O_RDWR)
        self._reader, self._writer = (
            sqlite3.connect(path, isolation_level=None, timeout=_BUSY_SECONDS) for _ in range(2)
        )
        self._page_size = self._pragma("page_size")

    def freeze(self) -> None:
        self._empty_log()
        self._reader.execute("BEGIN")
        self._reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        if self._log.stat().st_size:
            raise InUse

    def wipe_all(self) -> None:
        self._wipe(range(1, os.fstat(self._file).st_size // self._page_size + 1))

    def wipe_changed(self) -> None:
        """The pages written meanwhile may have been read before they were wiped."""
        version, changed = self._pragma("data_version"), self._logged_pages()
        self._reader.execute("COMMIT")
        self._empty_log()
        self._writer.execute("BEGIN IMMEDIATE")
        if self._log.stat().st_size or self._pragma("data_version") != version:
            raise InUse
        self._wipe(sorted(changed))
        # A commit makes every other connection drop the pages that it has cached.
        self._writer.execute("UPDATE health SET checks = checks + 1")
        self._writer.execute("COMMIT")

    def _wipe(self, numbers: Iterable[int]) -> None:
        size = self._page_size
        for number in numbers:
            offset = (number - 1) * size
            page = os.pread(self._file, size, offset)
            if len(page) == size and (stale := unused(page)):
                os.pwrite(self._file, bytes(len(stale)), offset + stale.start)
        os.fsync(self._file)

    def _logged_pages(self) -> set[int]:
        with self._log.open("rb") as log:
            frames = range(_LOG_HEADER, self._log.stat().st_size, _FRAME_HEADER + self._page_size)
            return {int.from_bytes(os.pread(log.fileno(), 4, frame)) for frame in frames} - {0}

    def _empty_log(self) -> None:
        if self._pragma("wal_checkpoint(TRUNCATE)"):
            raise InUse

    def _pragma(self, name: str) -> int:
        return int(self._writer.execute(f"PRAGMA {name}").fetchall()[0][0])


class Wiper:
    """This program, as the daemon sees it. Its stages are its start, and those of `Wipe`."""

    def __init__(self, path: Path) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, path], 0, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def advance(self) -> bool:
        """Run the next stage. False if another program is in the way."""
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        with suppress(BrokenPipeError):
            process.stdin.write(b"\n")
        if process.stdout.readline():
            return True
        if process.wait():
            raise OSError(process.stderr.read().decode(errors="replace").strip() or "it was killed")
        return False

    def close(self) -> None:
        with self._process:
            self._process.kill()


def main(path: str) -> None:
    wipe = Wipe(Path(path).resolve())
    for stage in (None, wipe.freeze, wipe.wipe_all, wipe.wipe_changed):
        if not sys.stdin.readline():
            return
        if stage:
            stage()
        print("done", flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except InUse:
        sys.exit(0)
    except (OSError, sqlite3.Error) as error:
        sys.exit(str(error))
