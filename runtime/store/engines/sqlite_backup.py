"""A copy of the data, taken while a daemon may be writing it."""

import hashlib
import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from runtime.errors import StartError
from runtime.store.engines.sqlite import check, companions, connect_existing, database_exists
from runtime.system.files import flush

DATABASE_SUFFIXES = (".db", ".sqlite")
_COPY_ATTEMPTS = 5


def back_up(
    database: Path,
    workspaces: Path,
    destination: Path,
    *,
    fill: Callable[[Path], object] | None = None,
) -> int | None:
    """Returns the number of workspace files copied, or None for a copy of the database alone.

    The copy is built under a hidden name, and is renamed only once it is verified and on disk.
    `fill` makes the copy's SQLite file, if the data is not in `database`.
    """
    alone = destination.suffix.lower() in DATABASE_SUFFIXES
    try:
        if not (fill or database_exists(database)):
            raise StartError(f"There is nothing to back up: {database} does not exist.")
        _check_destination(destination, workspaces)
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".backup-") as scratch:
            draft = Path(scratch, "data")
            draft.mkdir(mode=0o700)
            # The database first, so that every file that it mentions has been written.
            if fill:
                fill(filled := Path(scratch, database.name))
            _copy_database(filled if fill else database, draft / database.name)
            files = None if alone else _copy_tree(workspaces, draft / workspaces.name)
            flush(draft)
            _publish(draft / database.name if alone else draft, destination)
        flush(destination.parent)
    except (OSError, sqlite3.Error) as error:
        raise StartError(f"Cannot back up to {destination}: {error}.") from None
    return files


def _check_destination(destination: Path, workspaces: Path) -> None:
    # SQLite would apply another database's leftover log to the copy.
    for path in (destination, *companions(destination)):
        if os.path.lexists(path):
            raise StartError(f"{path} exists, and a backup never overwrites. Choose a new name.")
    if not destination.parent.is_dir():
        raise StartError(f"There is no folder {destination.parent}. Create it first.")
    if destination.resolve().is_relative_to(workspaces.resolve()):
        raise StartError(f"A backup cannot go inside {workspaces}, which the agents can read.")


def _copy_database(source: Path, target: Path) -> None:
    target.touch(mode=0o600)
    try:
        with closing(connect_existing(source)) as live, closing(sqlite3.connect(target)) as copy:
            # One read transaction sees one moment, and holds up no writer.
            live.execute("BEGIN")
            live.execute("SELECT count(*) FROM sqlite_master").fetchone()
            live.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, readable on read-only media
        with closing(connect_existing(target)) as copy:
            check(copy, source, thorough=True)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        raise StartError(
            f"The database {source} is damaged ({error}), so no backup was made. "
            "Keep your earlier backups."
        ) from None
    flush(target)


def _copy_tree(source: Path, target: Path) -> int:
    """Links are copied as links. What is deleted meanwhile, and pipes and sockets, are left out."""
    files, pending = 0, [(source, target)]
    while pending:
        folder, copy = pending.pop()
        copy.mkdir(mode=0o700)
        try:
            paths = list(folder.iterdir())
        except FileNotFoundError:
            continue
        for path in paths:
            with suppress(FileNotFoundError):
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode):
                    (copy / path.name).symlink_to(path.readlink())
                elif stat.S_ISDIR(mode):
                    pending.append((path, copy / path.name))
                elif stat.S_ISREG(mode):
                    _copy_file(path, copy / path.name)
                    files += 1
        flush(copy)
    return files


def _copy_file(source: Path, target: Path) -> None:
    for _ in range(_COPY_ATTEMPTS):
        before = source.stat()
        shutil.copyfile(source, target)
        target.chmod(0o600 | before.st_mode & stat.S_IXUSR)
        if _digest(target) == _digest(source) and source.stat().st_mtime_ns == before.st_mtime_ns:
            os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
            flush(target)
            return
    raise StartError(f"{source} kept changing, so no backup was made. Try again.")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _publish(draft: Path, destination: Path) -> None:
    """Renaming replaces a file, so link instead where the file system can."""
    if draft.is_file():
        with suppress(OSError):
            destination.hardlink_to(draft)
            return
    if os.path.lexists(destination):
        raise StartError(f"{destination} appeared meanwhile, and a backup never overwrites.")
    draft.rename(destination)
