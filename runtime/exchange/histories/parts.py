"""The JSON files of an export: in a zip, in a folder, or just one, perhaps gzipped."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from runtime.exchange.source import BadFile

# A large export is cut into conversations-000.json and so on, or into zips of such files.
# DiscordChatExporter puts the channel's id in brackets.
_WANTED = re.compile(
    r"(conversations(-\d+)?|result|[^.].*\[\d+\].*)\.json|conversations.*\.zip", re.IGNORECASE
)
_AS_JSON = "Telegram Desktop and DiscordChatExporter write JSON only if you choose that format"


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # empty if the export is this one file
    open: Callable[[], AbstractContextManager[Any]]  # a seekable file of bytes, at its start
    size: int
    packed: IO[bytes] | None = None  # the file that has this size, if the opened one does not


def parts_of_folder(folder: Path) -> list[Part]:
    """It may also be the folder above the export's."""
    files = {str(file.relative_to(folder)): file for p in ("*", "*/*") for file in folder.glob(p)}
    parts = []
    for name in _wanted(files, "it is a folder"):
        if _is_zip(name):
            parts += _parts_of_zip(files[name], name)
        else:
            parts.append(Part(name, partial(files[name].open, "rb"), files[name].stat().st_size))
    return parts


def parts_of_file(file: IO[bytes]) -> list[Part]:
    """The file must be seekable, and stays open."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if (start := file.read(32)).startswith(b"PK"):
        return _parts_of_zip(file)
    if re.search(b"(?i)^.{0,3}<(!doctype )?html", start):
        raise BadFile(f"it is a web page. {_AS_JSON}")

    def from_the_start() -> AbstractContextManager[Any]:
        file.seek(0)
        is_packed = start.startswith(b"\x1f\x8b")
        return gzip.GzipFile("", "rb", fileobj=file) if is_packed else nullcontext(file)

    return [Part("", from_the_start, size, file)]


def _parts_of_zip(file: Path | IO[bytes], within: str = "") -> list[Part]:
    """`within` is its name in a folder or in another zip. A zip in such a one is not opened."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        what = within or "the zip archive"
        raise BadFile(f"{what} is cut short or damaged; copy it again") from None
    names = [name for name in archive.namelist() if not (within and _is_zip(name))]
    parts = []
    # One of several zips may hold only attachments.
    for name in _nearest(names) if within else _wanted(names, "it is a zip archive"):
        if _is_zip(name):
            parts += _parts_of_zip(_member(archive, name), name)
        else:
            place, size = f"{within}/{name}".lstrip("/"), archive.getinfo(name).file_size
            parts.append(Part(place, partial(_member, archive, name), size))
    return parts


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except (RuntimeError, zipfile.BadZipFile):
        raise BadFile("it is encrypted, damaged or packed in a rare way; unpack it first") from None


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _nearest(names: Iterable[str]) -> list[str]:
    """Those nearest the top. A file of such a name further down is somebody's attachment."""
    paths = {name: re.split(r"[/\\]", name) for name in names}
    depths = {name: len(path) for name, path in paths.items() if _WANTED.fullmatch(path[-1])}
    top = min(depths.values(), default=0)
    return sorted(name for name, depth in depths.items() if depth == top)


def _wanted(names: Iterable[str], holder: str) -> list[str]:
    if found := _nearest(names := [*names]):
        return found
    if any(name.lower().endswith(".html") for name in names):
        raise BadFile(f"{holder} of web pages. {_AS_JSON}")
    raise BadFile(
        f"{holder} without conversations.json, result.json or a Discord channel's file; "
        "name the chat's own file"
    )
