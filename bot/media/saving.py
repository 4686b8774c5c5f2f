"""Keeping a received file in its chat's workspace."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

from runtime.tools.workspace import ATTACHMENTS, Workspace, footprint

FOLDER = ATTACHMENTS
PHOTO_SHARE = 0.8  # of the quota, so that photos never leave a chat without room for other files
_NAMELESS = re.compile(r"(image\d*\.\w+)?")  # Discord calls every pasted picture image.png


def safe_name(name: str, default: str) -> str:
    """One visible file name, in any script, that a shell or a path reads nothing into."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[-1]
    kept = "".join(c if c in ".-" or unicodedata.category(c)[0] in "LMN" else "_" for c in last)
    path = Path(re.sub("_+", "_", kept).strip("._-") or default)
    return path.stem.encode()[:120].decode(errors="ignore") + path.suffix[:16]


def save(workspace: Workspace, name: str, contents: Mapping[str, bytes]) -> str:
    """Store each content as `name` plus its suffix, and return the path of `name`. It blocks.

    Nothing is overwritten, and a file that is there already is not stored twice.
    """
    folder, first = workspace.locate(FOLDER), Path(name)
    for number in count(2):
        files = {folder / (name + suffix): data for suffix, data in contents.items()}
        missing = {file: data for file, data in files.items() if not os.path.lexists(file)}
        if all(file in missing or _holds(file, data) for file, data in files.items()):
            break
        name = f"{first.stem}-{number}{first.suffix}"
    workspace.check_room(sum(footprint(len(data)) for data in missing.values()))
    for file, data in missing.items():
        workspace.write(file, data)
    return f"{FOLDER}/{name}"


def save_photo(workspace: Workspace, name: str, data: bytes, kind: str, at: datetime) -> str:
    """Like `save`. The name gets the real format's suffix; a photo without one is named by `at`."""
    suffixes = {"jpeg": (".jpg", ".jpeg"), "tiff": (".tiff", ".tif")}.get(kind, (f".{kind}",))
    if _NAMELESS.fullmatch(name := safe_name(name, "")):
        # A reply to a photo brings it again, at another time.
        earlier = workspace.locate(FOLDER).glob("photo-*")
        copy = next((file.name for file in earlier if _holds(file, data)), None)
        name = copy or f"photo-{at:%Y-%m-%d-%H%M}"
    name += "" if name.lower().endswith(suffixes) else suffixes[0]
    return save(replace(workspace, quota=int(workspace.quota * PHOTO_SHARE)), name, {"": data})


def _holds(file: Path, data: bytes) -> bool:
    plain = file.is_file() and not file.is_symlink()
    return plain and file.stat().st_size == len(data) and file.read_bytes() == data
