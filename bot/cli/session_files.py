"""The files and streams that `longthread sessions` reads and writes."""

import gzip
import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from channels.console import printable
from runtime.context.limits import Limits
from runtime.errors import StartError
from runtime.exchange.histories.parts import Part, parts_of_file, parts_of_folder
from runtime.exchange.importing import Imported, read_session
from runtime.exchange.source import BadFile
from runtime.system.files import atomic_write

STANDARD = Path("-")
MOST_PIPED = 1_000_000_000  # bytes; they are copied to a temporary file


def say(lines: Iterable[str]) -> None:
    for line in lines:
        sys.stdout.buffer.write(printable(line).encode(sys.stdout.encoding, "replace") + b"\n")


def read(path: Path, limits: Limits, now: float) -> Imported:
    """An export of ours or a message log."""
    with reading(path) as (file, _):
        return read_session(file, limits, now)


@contextmanager
def reading(path: Path) -> Iterator[tuple[IO[bytes], list[Part]]]:
    """Yield a file to import and its parts. Its faults become a `StartError` that names it."""
    try:
        with ExitStack() as stack:
            if path != STANDARD and path.is_dir():
                yield io.BytesIO(), parts_of_folder(path)
                return
            file: IO[bytes] = sys.stdin.buffer
            if path != STANDARD:
                file = stack.enter_context(path.open("rb"))
            if path == STANDARD or not path.is_file():  # its start is read twice
                source, file = file, stack.enter_context(tempfile.TemporaryFile())
                while file.tell() <= MOST_PIPED and (data := source.read(1 << 20)):
                    file.write(data)
                if file.tell() > MOST_PIPED:
                    raise BadFile(f"it holds more than {MOST_PIPED:,} bytes; save it as a file")
            parts = parts_of_file(file)
            file.seek(0)
            yield file, parts
    except (BadFile, OSError) as error:
        name = "standard input" if path == STANDARD else path
        cause = error.strerror if isinstance(error, OSError) else error
        raise StartError(
            printable(f"Cannot import {name}: {cause}. Nothing was imported.")
        ) from None


@contextmanager
def writing(path: Path) -> Iterator[Callable[[bytes], object]]:
    """Yield a write function. The file is private, and replaces an older one only when complete."""
    if path == STANDARD:
        yield sys.stdout.buffer.write
        return
    try:
        if path.exists() and not path.is_file():
            raise StartError(f"Cannot write {path}: it is not a regular file.")
        with atomic_write(path.resolve()) as file:
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                    yield packed.write
            else:
                yield file.write
    except OSError as error:
        raise StartError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def standard_output() -> Iterator[None]:
    """End quietly when a reader such as `head` has had enough."""
    try:
        yield
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more on its way out, and would report that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        raise StartError(f"Cannot write the output: {error.strerror}.") from None
