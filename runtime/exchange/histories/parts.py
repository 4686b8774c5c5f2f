"""The JSON files of an export: in a zip, in a folder, or just one, perhaps gzipped."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from runtime.exchange.source import BadFile

# ChatGPT cuts a large export into conversations-000.json and so on.
_WANTED = re.compile(r"(?:.*[/\\])?(?:conversations(?:-\d+)?|result)\.json", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Part:
    name: str  # empty if the export is this one file
    open: Callable[[], AbstractContextManager[Any]]  # a seekable file of bytes, at its start
    size: int
    packed: IO[bytes] | None = None  # the file that has this size, if the opened one does not


def parts_of_folder(folder: Path) -> list[Part]:
    files = {file.name: file for file in folder.iterdir()}
    return [
        Part(name, partial(files[name].open, "rb"), files[name].stat().st_size)
        for name in _wanted(files, "folder", "name the file itself")
    ]


def parts_of_file(file: IO[bytes]) -> list[Part]:
    """The file must be seekable, and stays open."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if (start := file.read(2)) == b"PK":
        try:
            archive = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            raise BadFile("the zip archive is cut short or damaged; copy it again") from None
        return [
            Part(name, partial(_member, archive, name), archive.getinfo(name).file_size)
            for name in _wanted(archive.namelist(), "zip archive", "unpack it first")
        ]

    def from_the_start() -> AbstractContextManager[Any]:
        file.seek(0)
        return gzip.GzipFile("", "rb", fileobj=file) if start == b"\x1f\x8b" else nullcontext(file)

    return [Part("", from_the_start, size, file)]


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except (RuntimeError, zipfile.BadZipFile):
        raise BadFile("it is encrypted, damaged or packed in a rare way; unpack it first") from None


def _wanted(names: Iterable[str], holder: str, remedy: str) -> list[str]:
    if found := sorted(filter(_WANTED.fullmatch, names)):
        return found
    raise BadFile(f"it is a {holder} without conversations.json or result.json; {remedy}")
