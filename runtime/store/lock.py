"""Keeping two processes from serving the same chats."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runtime.errors import StartError


@contextmanager
def exclusive(data_dir: Path, name: str) -> Iterator[None]:
    """Hold the named lock. The system frees it when the process ends, however it ends."""
    path = data_dir / "locks" / f"{name}.lock"
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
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
        yield
