"""Keeping a received file in its chat's workspace."""

import os
import re
import unicodedata
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from runtime.tools.workspace import Workspace, footprint

FOLDER = "attachments"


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


def _holds(file: Path, data: bytes) -> bool:
    plain = file.is_file() and not file.is_symlink()
    return plain and file.stat().st_size == len(data) and file.read_bytes() == data
