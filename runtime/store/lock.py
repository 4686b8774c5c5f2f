"""Protecting the data from a second process that serves the same chats, and from other users."""

import fcntl
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.engines import connect_postgres

DAEMON = "daemon"  # the name of the lock that the one serving daemon holds
# Not data_dir itself: it may be a folder that the admin uses for other things too.
_OUR_FOLDERS = ("locks", "workspaces", "models", "downloads")


def make_private(*paths: Path) -> None:
    """Take away others' rights, which a copy or an unpacked archive may have given them."""
    for path in paths:
        with suppress(OSError):  # the path is missing or someone else's, or the disk has no modes
            mode = path.lstat().st_mode
            if mode & 0o077 and not stat.S_ISLNK(mode):
                path.chmod(mode & 0o700)


async def has_leader(url: str) -> bool:
    """Whether a daemon on any machine leads on this PostgreSQL database. Raises `StartError`."""
    database = await connect_postgres(url, read_only=True)
    try:
        return await database.is_locked(DAEMON)
    except StoreError as error:
        raise StartError(f"{error}.") from None
    finally:
        await database.close()


def evict(data_dir: Path, *names: str) -> None:
    """Free locks that a frozen process may hold. Only for whoever has won them in PostgreSQL."""
    for name in names:
        with suppress(OSError):
            (data_dir / "locks" / f"{name}.lock").unlink()


@contextmanager
def exclusive(data_dir: Path, name: str) -> Iterator[None]:
    """Hold the named lock. The system frees it when the process ends, however it ends."""
    path = data_dir / "locks" / f"{name}.lock"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        file = path.open("a")
    except OSError as error:
        raise StartError(f"Cannot write to data_dir {data_dir}: {error.strerror}.") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(
                f"Another Longthread ({name}) is already using {data_dir}. "
                "Stop it first, or choose another data_dir."
            ) from None
        make_private(*(data_dir / folder for folder in _OUR_FOLDERS))
        yield
