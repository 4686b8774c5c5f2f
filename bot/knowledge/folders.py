"""Which files a knowledge folder has, and reading one's bytes. All of it blocks."""

import errno
import os
import re
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bot.config.keys import expanded
from bot.config.settings import Settings

MOST_ENTRIES = 200_000  # a folder can turn out to be a whole disk
# Hidden files, editors' locks and backups, unfinished downloads, and what systems leave around.
_IGNORED = re.compile(
    r"\..*|~\$.*|.*~|#.*#|.*\.(?:tmp|swp|part|crdownload)|thumbs\.db|desktop\.ini|icon\r"
    r"|__macosx|__pycache__|node_modules|lost\+found|\$recycle\.bin|@eadir",
    re.IGNORECASE | re.DOTALL,
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Source(NamedTuple):
    """A file to index."""

    folder: str  # as configured
    name: str  # its path within the folder
    path: str  # with every link resolved
    stamp: str  # changes when the file does
    changed_at: float


@dataclass(slots=True)
class Listing:
    """What one look at a folder found."""

    sources: list[Source] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name
    fault: str = ""  # why the folder as a whole cannot be read


def folders_of(settings: Settings, *agents: str) -> list[str]:
    """These agents' folders, each once. An agent that a reload has removed has none."""
    present = filter(None, map(settings.agents.get, agents))
    paths = (path for agent in present for path in agent.knowledge_dirs)
    return list(dict.fromkeys(str(expanded(path).absolute()) for path in paths))


def printable(name: str) -> str:
    """A file's name may hold line breaks, and bytes that are not UTF-8."""
    return _UNPRINTABLE.sub("\ufffd", name)


def list_folder(folder: str, settings: Settings) -> Listing:
    return _Walk(folder, settings).run()


def read_bytes(source: Source, settings: Settings) -> bytes:
    """Raises `OSError`, also if a pipe, a link or a larger file has taken its place."""
    limit = _most_bytes(settings)
    with open(source.path, "rb", opener=_without_waiting) as file:
        now = os.fstat(file.fileno())
        if stat.S_ISREG(now.st_mode) and now.st_size <= limit and _is_real(source.path):
            return file.read(now.st_size)
    raise OSError(errno.EAGAIN, "It changed while it was being read")


def is_unchanged(folder: str, name: str, stamp: str) -> bool:
    try:
        return _stamp(Path(folder, name).stat()) == stamp
    except OSError:
        return False


def _stamp(facts: os.stat_result) -> str:
    """A copy can keep the size and the time of modification, but not the time of change."""
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


def _is_real(path: str) -> bool:
    return os.path.realpath(path) == path


def _most_bytes(settings: Settings) -> int:
    return settings.media.max_file_mb * 1_000_000


def _is_within(path: str, folder: str) -> bool:
    return Path(path).is_relative_to(folder)


class _Walk:
    """Lists each file once. Links come last, so that a file goes by its own name if it has one."""

    def __init__(self, folder: str, settings: Settings) -> None:
        self._folder = folder
        self._settings = settings
        self._root = os.path.realpath(folder)
        self._data_dir = os.path.realpath(settings.data_dir)
        self._listing = Listing()
        self._waiting = deque([("", self._root)])  # names and paths
        self._links = deque[tuple[str, str]]()
        self._seen: set[str] = set()

    def run(self) -> Listing:
        listing = self._listing
        while self._waiting or self._links:
            if len(self._seen) >= MOST_ENTRIES:
                listing.left_out["…"] = f"the folder has more than {MOST_ENTRIES:,} entries"
                break
            is_link = not self._waiting
            name, path = (self._waiting or self._links).popleft()
            try:
                if is_link:
                    self._follow(name, path)
                elif path not in self._seen:
                    self._visit(name, path)
            except OSError as error:
                listing.left_out[name] = error.strerror or str(error)
        listing.fault = listing.left_out.pop("", "")
        return listing

    def _follow(self, name: str, link: str) -> None:
        target = os.path.realpath(link, strict=True)
        if not _is_within(target, self._root):
            self._listing.left_out[name] = "it is a link that leaves the folder"
        elif any(map(_IGNORED.fullmatch, Path(target).relative_to(self._root).parts)):
            self._listing.left_out[name] = "it is a link to a hidden file"
        elif _is_within(self._data_dir, self._root) and _is_within(target, self._data_dir):
            self._listing.left_out[name] = "it is a link into data_dir, which holds the chats"
        else:
            self._waiting.append((name, target))

    def _visit(self, name: str, path: str) -> None:
        facts, left_out = os.lstat(path), self._listing.left_out
        self._seen.add(path)
        if path == self._data_dir:
            left_out[name] = "it is data_dir, which holds the chats"
        elif stat.S_ISLNK(facts.st_mode) and name:
            self._links.append((name, path))
        elif stat.S_ISDIR(facts.st_mode) or not name:
            children = sorted(os.listdir(path))  # noqa: PTH208 - `Path`s would triple the time
            above, inside = name and f"{name}/", path.rstrip("/")
            self._waiting += (
                (above + child, f"{inside}/{child}")
                for child in children
                if not _IGNORED.fullmatch(child)
            )
        elif not stat.S_ISREG(facts.st_mode):
            left_out[name] = "it is a pipe, a socket or a device"
        elif facts.st_size > _most_bytes(self._settings):
            megabytes = self._settings.media.max_file_mb
            left_out[name] = f"it is larger than {megabytes} MB (media.max_file_mb)"
        else:
            source = Source(self._folder, name, path, _stamp(facts), facts.st_ctime)
            self._listing.sources.append(source)
