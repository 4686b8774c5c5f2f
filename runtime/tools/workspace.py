"""A session's own folder."""

import hashlib
import math
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from runtime.system.files import atomic_write

ATTACHMENTS = "attachments"  # the folder for the files that a chat has received
BLOCK = 4096
_LONGEST_NAME = 255  # of a folder, in bytes
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_GONE = FileNotFoundError, NotADirectoryError


def footprint(size: int) -> int:
    """Whole blocks, and at least one, so that tiny files cannot fill the disk for free."""
    return max(1, math.ceil(size / BLOCK)) * BLOCK


@contextmanager
def _emptying(name: str, outer: int | None) -> Iterator[tuple[int, list[str]]]:
    """Yield a folder's descriptor and names.

    The block empties the folder, which is then removed.
    """
    folder = os.open(name, _FOLDER, dir_fd=outer)
    try:
        yield folder, os.listdir(folder)  # noqa: PTH208 - a path could lead through a link
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=outer)


def _is_folder(name: str, outer: int | None) -> bool:
    return stat.S_ISDIR(os.lstat(name, dir_fd=outer).st_mode)


def remove(name: str, folder: int | None = None) -> None:
    """Delete a file, a link or a tree. Not by `shutil.rmtree`, which fails on a deep one."""
    if not _is_folder(name, folder):
        os.unlink(name, dir_fd=folder)
        return
    with _emptying(name, folder) as (top, left):
        while left:
            entry = left.pop()
            if not _is_folder(entry, top):
                os.unlink(entry, dir_fd=top)
                continue
            with _emptying(entry, top) as (inner, names):
                for held in names:  # move each child to the top, so no recursion is needed
                    left.append(secrets.token_hex(8))
                    os.rename(held, left[-1], src_dir_fd=inner, dst_dir_fd=top)


class OutsideWorkspace(Exception):
    """A path leads out of the workspace. The text is for the model."""


class WorkspaceFull(Exception):
    """A write would exceed the quota. The text is for the model."""


@dataclass(frozen=True, slots=True)
class Workspace:
    """One session's folder and its quota. The file tools and `exec` work inside it."""

    root: Path
    quota: int = 0  # in bytes; 0 is none

    @classmethod
    def of(cls, session_id: str, workspaces: Path, quota: int = 0) -> "Workspace":
        # Percent-encoding gives distinct ids distinct names, none inside another.
        name = quote(session_id, safe="")
        if len(name) > _LONGEST_NAME:  # a letter outside ASCII takes up to twelve characters
            digest = hashlib.sha256(name.encode()).hexdigest()
            name = f"{name[: _LONGEST_NAME - len(digest) - 1]}+{digest}"
        return cls(workspaces / name, quota)

    def locate(self, path: str) -> Path:
        """Where a model's path leads once `..` and links are followed. It must be inside."""
        root = self.root.resolve()
        target = root.parent if "\0" in path else Path(os.path.realpath(root / path))
        # At a loop of links `realpath` gives up, and leaves the later ones unfollowed.
        if not target.is_relative_to(root) or any(map(os.path.islink, (target, *target.parents))):
            raise OutsideWorkspace(f"{path!r} is outside the workspace. Use a relative path.")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return target

    @contextmanager
    def opened(self, folder: Path, *, create: bool = False) -> Iterator[int]:
        """A descriptor of a folder that `locate` gave, reached without following any link.

        A command that is running meanwhile may have put a link on the path.
        """
        root = self.root.resolve()
        descriptor = os.open(root, _FOLDER)
        try:
            for name in folder.relative_to(root).parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                outer, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)

    def write(self, file: Path, data: bytes, mode: int = 0o600) -> None:
        """Replace a file that `locate` gave in one step, so that a crash leaves no half of it."""
        with (
            self.opened(file.parent, create=True) as folder,
            atomic_write(Path(file.name), mode=mode, dir_fd=folder) as draft,
        ):
            draft.write(data)

    def used(self) -> int:
        """The bytes that count against the quota. It blocks."""
        try:
            return sum(footprint(facts.st_size) for _, facts in self._contents())
        except OSError:
            return self.quota + 1  # a folder that cannot be read may hold anything

    def unlock(self) -> None:
        """Restore the permissions that a command removed, without which nothing could be erased."""
        with suppress(OSError):
            self.root.chmod(0o700)
            for path, facts in self._contents():
                needed = 0o700 if stat.S_ISDIR(facts.st_mode) else 0o400
                if facts.st_mode & needed != needed:
                    Path(path).chmod(needed | 0o600)

    def erase(self) -> None:
        """Delete the folder and all that it holds. This call blocks."""
        if self.root.exists():
            self.unlock()  # a crash may have come between a command and this
            remove(str(self.root))

    def _contents(self) -> Iterator[tuple[str, os.stat_result]]:
        """A folder comes before what it holds. Links are not followed."""
        folders = [str(self.root)]
        while folders:
            with suppress(*_GONE), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    with suppress(*_GONE):
                        yield entry.path, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)

    def check_room(self, more: int) -> None:
        """Raises `WorkspaceFull` unless that many more bytes fit. It blocks."""
        if self.quota and more > 0 and (used := self.used()) + footprint(more) > self.quota:
            raise WorkspaceFull(
                f"The workspace is full: {used} of {self.quota} bytes are used, and {more} more "
                "are needed. Delete some files first."
            )
