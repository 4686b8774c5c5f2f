"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(
    path: Path, *, mode: int = 0o600, draft: Path | None = None, dir_fd: int | None = None
) -> Iterator[BinaryIO]:
    """A new file beside `path`, which takes its place if the block ends without an error.

    A library that wants a path may write to the file's `name`. A caller that holds a lock can name
    the `draft`, which replaces one that a crash left. Paths count from `dir_fd`, if it is given.
    """
    draft = draft or path.parent / f".draft-{secrets.token_hex(8)}"
    with suppress(FileNotFoundError):
        os.unlink(draft, dir_fd=dir_fd)
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode, dir_fd=dir_fd)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=dir_fd)


def flush(path: Path) -> None:
    """Put a file, or a folder's list of names, on disk.

    Not for an open database: closing any descriptor of a file drops the process's locks on it.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
