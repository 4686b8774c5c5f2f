"""The file tools."""

import asyncio
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from runtime.tools.base import Arguments, Tool, ToolContext, ToolError
from runtime.tools.scheduler import Tags

MAX_FILE_BYTES = 10_000_000


class AtPath(Arguments):
    path: str


class Read(AtPath):
    offset: int = Field(0, ge=0, description="characters to skip")


class Write(AtPath):
    content: str


class Edit(AtPath):
    old_text: str = Field(min_length=1)
    new_text: str


class List(AtPath):
    path: str = "."


P = TypeVar("P", bound=AtPath)


def _tool(
    name: str, description: str, shape: type[P], work: Callable[[P, Path], str], *, reads: bool
) -> Tool[P]:
    async def run(arguments: P, context: ToolContext) -> str:
        locate = context.workspace.locate
        return await asyncio.to_thread(lambda: work(arguments, locate(arguments.path)))

    def tags(arguments: P) -> Tags:
        path = os.path.normpath(arguments.path).lower()
        plain = not path.startswith(("/", "."))  # any other may be another name for any file
        return Tags(read_only=reads, side_effect_scope=f"files/{path}" if plain else "files")

    return Tool(name, description, shape, run, tags)


def _load(name: str, file: Path) -> str:
    if not file.is_file():
        raise ToolError(f"There is no file {name!r}. list_files shows what there is.")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{name!r} is larger than {MAX_FILE_BYTES} bytes.")
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        raise ToolError(f"{name!r} is not UTF-8 text.") from None


def _save(name: str, file: Path, text: str) -> None:
    """Replace the file in one step, so that a crash leaves the old text or the new."""
    if file.is_dir():
        raise ToolError(f"{name!r} is a folder.")
    file.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(text.encode())
            stream.flush()
            os.fsync(descriptor)
        Path(draft).replace(file)
    finally:
        Path(draft).unlink(missing_ok=True)


def _read(arguments: Read, file: Path) -> str:
    text = _load(arguments.path, file)
    return text[arguments.offset :] or f"(nothing to read: the file has {len(text)} characters)"


def _write(arguments: Write, file: Path) -> str:
    _save(arguments.path, file, arguments.content)
    return f"Wrote {len(arguments.content)} characters to {arguments.path}."


def _edit(arguments: Edit, file: Path) -> str:
    text = _load(arguments.path, file)
    if (count := text.count(arguments.old_text)) != 1:
        raise ToolError(f"old_text must occur exactly once, but it occurs {count} times.")
    _save(arguments.path, file, text.replace(arguments.old_text, arguments.new_text))
    return f"Edited {arguments.path}."


def _list(arguments: List, folder: Path) -> str:
    if not folder.is_dir():
        raise ToolError(f"There is no folder {arguments.path!r}.")
    lines = (
        f"{item.name}/" if item.is_dir() else f"{item.name} ({item.lstat().st_size} bytes)"
        for item in sorted(folder.iterdir())
    )
    return "\n".join(lines) or "(empty)"


FILE_TOOLS = (
    _tool("read_file", "Read a text file in this chat's workspace.", Read, _read, reads=True),
    _tool("write_file", "Create or overwrite a text file there.", Write, _write, reads=False),
    _tool("edit_file", "Replace one exact passage in a file.", Edit, _edit, reads=False),
    _tool("list_files", "List a folder of the workspace.", List, _list, reads=True),
)
