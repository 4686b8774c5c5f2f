"""The file tools."""

import asyncio
import os
import stat
from collections.abc import Callable
from pathlib import PurePath
from typing import TypeVar

from pydantic import Field

from runtime.media import formats
from runtime.media.images import LARGEST_IMAGE, SMALL_IMAGE, image_of, needs_converting
from runtime.media.isolation import convert
from runtime.media.reader import MAX_DOCUMENT_BYTES, SECONDS, read_document
from runtime.media.refusals import ConversionRefused
from runtime.messages import File
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, ToolResult, always
from runtime.tools.builtin.paging import document_page
from runtime.tools.scheduler import Tags
from runtime.tools.workspace import ATTACHMENTS, BLOCK, Workspace, footprint, remove

MAX_FILE_BYTES = 10_000_000


class PathArguments(Arguments):
    path: str


class ReadFileArguments(PathArguments):
    offset: int = Field(0, ge=0, description="characters to skip")


class WriteFileArguments(PathArguments):
    content: str


class EditFileArguments(PathArguments):
    old_text: str = Field(min_length=1)
    new_text: str


class ListFilesArguments(PathArguments):
    path: str = ""


class SendFileArguments(PathArguments):
    caption: str = ""


P = TypeVar("P", bound=PathArguments)

# One scope for all: a link is another name for any file, and writes share the quota.
READS = Tags(read_only=True, side_effect_scope="files")
WRITES = Tags(side_effect_scope="files")


def _tool(
    name: str, description: str, shape: type[P], work: Callable[[P, Workspace], str], tags: Tags
) -> Tool[P]:
    async def run(arguments: P, context: ToolContext) -> str:
        return await asyncio.to_thread(work, arguments, context.workspace)

    return Tool(name, description, shape, run, always(tags))


def _load(path: str, workspace: Workspace, limit: int = MAX_FILE_BYTES) -> bytes:
    file = workspace.locate(path)
    if not file.is_file():
        raise ToolError(f"There is no file {path!r}. list_files shows what there is.")
    with workspace.opened(file.parent) as folder:
        # If the file has just been replaced by a pipe, opening it must not wait for a writer.
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with os.fdopen(os.open(file.name, flags, dir_fd=folder), "rb") as stream:
            data = stream.read(limit + 1) or b""
    if len(data) > limit:
        raise ToolError(f"{path!r} is larger than {limit} bytes.")
    return data


def _text(path: str, workspace: Workspace) -> str:
    try:
        return _load(path, workspace).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{path!r} is not UTF-8 text.") from None


def _save(path: str, workspace: Workspace, text: str) -> None:
    file, data = workspace.locate(path), text.encode()
    if file.is_dir():
        raise ToolError(f"{path!r} is a folder.")
    old = file.lstat() if file.is_file() else None
    new_folders = sum(not folder.exists() for folder in file.parents)
    freed = footprint(old.st_size) if old else 0
    workspace.check_room(footprint(len(data)) + new_folders * BLOCK - freed)
    workspace.write(file, data, old.st_mode & 0o777 if old else 0o600)


async def _read(arguments: ReadFileArguments, context: ToolContext) -> str | ToolResult:
    path, offset = arguments.path, arguments.offset
    data = await asyncio.to_thread(_load, path, context.workspace, MAX_DOCUMENT_BYTES)
    if not data:
        return _rest("", offset)
    try:
        if (kind := formats.sniff(data)) in formats.IMAGES + formats.OTHER_IMAGES:
            if needs_converting(data, kind, LARGEST_IMAGE):
                data, kind = await convert("image", data, SECONDS, most_bytes=SMALL_IMAGE), "jpeg"
            return ToolResult(f"[The image {path}]", images=(image_of(data, kind),))
        document = await read_document(data, path)
        # Of a working file that is too long, such as a log, the view shows the start and the end.
        if not document.converted and ATTACHMENTS not in PurePath(path).parts:
            return _rest(document.text, offset)
        return await document_page(document, data, offset, context.room, "read_file")
    except ConversionRefused as refusal:
        cause = refusal.explanation
        raise ToolError(f"{path!r} is not UTF-8 text, and was not converted: {cause}.") from None


def _rest(text: str, offset: int) -> str:
    return text[offset:] or f"(nothing to read: the file has {len(text)} characters)"


def _write(arguments: WriteFileArguments, workspace: Workspace) -> str:
    _save(arguments.path, workspace, arguments.content)
    return f"Wrote {len(arguments.content)} characters to {arguments.path}."


def _edit(arguments: EditFileArguments, workspace: Workspace) -> str:
    text = _text(arguments.path, workspace)
    if (count := text.count(arguments.old_text)) != 1:
        raise ToolError(f"old_text must occur exactly once, but it occurs {count} times.")
    _save(arguments.path, workspace, text.replace(arguments.old_text, arguments.new_text))
    return f"Edited {arguments.path}."


def _list(arguments: ListFilesArguments, workspace: Workspace) -> str:
    def line(entry: os.DirEntry[str]) -> str:
        name = os.fsencode(entry.name).decode(errors="replace")
        facts = entry.stat(follow_symlinks=False)
        if stat.S_ISREG(facts.st_mode):
            return f"{name} ({facts.st_size} bytes)"
        if stat.S_ISDIR(facts.st_mode):
            return f"{name}/"
        return f"{name} ({'link' if entry.is_symlink() else 'special file'})"

    if not (place := workspace.locate(arguments.path)).is_dir():
        raise ToolError(f"There is no folder {arguments.path!r}.")
    with workspace.opened(place) as folder, os.scandir(folder) as entries:
        return "\n".join(sorted(map(line, entries))) or "(empty)"


def _delete(arguments: PathArguments, workspace: Workspace) -> str:
    path = PurePath(arguments.path)
    if path.name in ("", "..") or "\0" in path.name:
        raise ToolError("Name a file or folder inside the workspace.")
    # Only its folder is located, so a link is removed and not what it leads to.
    with workspace.opened(workspace.locate(str(path.parent))) as folder:
        remove(path.name, folder)
    return f"Deleted {arguments.path}."


async def _send(arguments: SendFileArguments, context: ToolContext) -> str:
    if context.host is None:
        raise ToolError("This run has no chat to send a file to.")
    if not (data := await asyncio.to_thread(_load, arguments.path, context.workspace)):
        raise ToolError(f"{arguments.path!r} is empty, and an empty file cannot be sent.")
    file = File(PurePath(arguments.path).name, data)
    await context.host.send_file(context.caller, file, arguments.caption)
    return f"Sent {file.name}."


# Tagged as a write, so that files arrive in the order that the model gave.
SEND_FILE = Tool("send_file", "Send a file to the chat.", SendFileArguments, _send, always(WRITES))
FILE_TOOLS = (
    Tool(
        "read_file",
        "Read a text, document or image in this chat's workspace. attachments/ has those received.",
        ReadFileArguments,
        _read,
        always(READS),
    ),
    _tool(
        "write_file", "Create or overwrite a text file there.", WriteFileArguments, _write, WRITES
    ),
    _tool("edit_file", "Replace one exact passage in a file.", EditFileArguments, _edit, WRITES),
    _tool("list_files", "List a folder of the workspace.", ListFilesArguments, _list, READS),
    _tool(
        "delete_file", "Delete a file or folder.", PathArguments, _delete, Tags(destructive=True)
    ),
    SEND_FILE,
)
