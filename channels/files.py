"""Size limits for downloads, safe names for files, and which audio can be a voice note."""

import itertools
import os
import re
from collections.abc import AsyncIterable
from pathlib import Path, PurePosixPath

from channels.base import TooLarge
from runtime.media.formats import sniff
from runtime.messages import File
from runtime.tokens import well_formed

_OGG_OPUS = rb"OggS.{24,300}?OpusHead"
_OPUS_RATE = 48_000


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


def is_voice_note(audio: bytes) -> bool:
    """Whether it is in one of the three formats that Telegram's `sendVoice` takes."""
    return sniff(audio) in ("mp3", "m4a") or bool(re.match(_OGG_OPUS, audio, re.DOTALL))


def opus_seconds(audio: bytes) -> int | None:
    """The length of Ogg Opus, from the position that its last page states. Else None."""
    if not re.match(_OGG_OPUS, audio, re.DOTALL):
        return None
    page = audio.rfind(b"OggS\0")
    samples = int.from_bytes(audio[page + 6 : page + 14], "little")
    return max(1, round(samples / _OPUS_RATE)) if 0 < samples < 86_400 * _OPUS_RATE else None


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
