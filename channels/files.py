"""Size limits for downloads, and safe names for files that are sent or saved."""

import itertools
import os
import re
from collections.abc import AsyncIterable
from pathlib import Path, PurePosixPath

from channels.base import TooLarge
from runtime.messages import File
from runtime.tokens import well_formed


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the file has more than {limit} bytes")


async def read_capped(chunks: AsyncIterable[bytes], limit: int) -> bytes:
    """Raises `TooLarge` as soon as the limit is passed, whatever size the sender declared."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        check_size(len(data), limit)
    return bytes(data)


def plain_name(name: str) -> str:
    """A name that is safe in an upload's header and on a disk. A model may have chosen it."""
    last = PurePosixPath(well_formed(name).replace("\\", "/")).name
    path = PurePosixPath(re.sub(r'[\x00-\x1f\x7f-\x9f":]', "_", last).strip(". ") or "file")
    return _cut(path.stem, 200) + _cut(path.suffix, 20)


def save_privately(file: File, folder: Path) -> Path:
    """Save the file, readable by its owner only, under a name that is unused in the folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    name = Path(plain_name(file.name))
    numbers = itertools.count(2)
    path = folder / name
    while True:
        try:
            with open(path, "xb", opener=_for_owner) as saved:
                saved.write(file.data)
        except FileExistsError:
            path = folder / f"{next(numbers)}-{name}"
        else:
            return path


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
