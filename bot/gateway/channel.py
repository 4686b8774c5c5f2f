"""The channel of the `api:` sessions.

No platform keeps these chats, so each message in them is stored as an event of its session. It can
then be read at any time, and /forget and retention erase it with the rest.
"""

import asyncio
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.gateway.updates import UpdateFeed
from bot.media import saving
from bot.texts import gateway as texts
from channels.base import MAX_FILE_BYTES, Piece, Receive, SendLater, Span
from runtime.address import API, Address
from runtime.chats.services import Services
from runtime.events import Event, Occurrence
from runtime.messages import Button, File
from runtime.store.base import Change, StoreError
from runtime.system.clock import Clock
from runtime.tools.workspace import OutsideWorkspace, Workspace, WorkspaceFull


@dataclass(frozen=True, slots=True)
class ApiMessage(Event):
    """One message of an `api:` chat, stored as an event."""

    type = "message"
    key: str  # stays the same if a crash makes the message repeat
    role: str  # "user", "bot" or "notice"
    text: str
    buttons: tuple[Button, ...] = ()
    file: str = ""
    markdown: bool = False  # a model's words


@dataclass(frozen=True, slots=True)
class ApiPreview(Event):
    """The reply so far. It is not stored, and an empty text ends the preview."""

    type = "preview"
    text: str


class ApiChannel:
    """The `Channel` of the `api:` sessions. It stores each post and publishes it to listeners."""

    name = "api"
    problem = None

    def __init__(self, updates: UpdateFeed, clock: Clock) -> None:
        self._updates = updates
        self._clock = clock
        self._attached = asyncio.Event()

    def attach(self, services: Services) -> None:
        self._services = services
        self._attached.set()

    def owns(self, session_id: str) -> bool:
        return Address.parse(session_id).platform == API

    async def run(self, receive: Receive) -> None:
        """Nothing to do: messages come in with the gateway's requests."""

    def split(self, text: str) -> list[str]:
        return [text]

    def render(self, markdown: str) -> list[Piece]:
        """The text stays as it is. The span only tells `send` that it is Markdown."""
        return [Piece(markdown, (Span("markdown", 0, len(markdown)),))]

    async def record(self, session_id: str, message: ApiMessage, *, trace_id: str = "") -> None:
        """Store and publish a message, bypassing the event stream, which is logged.

        By its `trace_id`, a prompt that still waits outlasts a /forget. Raises `StoreError`.
        """
        item = Occurrence(session_id, self._clock.now(), trace_id, message)
        await self._services.store.commit(Change(session_id, events=[item]))
        self._updates.publish(item)

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
        reply_to: str = "",
    ) -> None:
        role = "notice" if silent else "bot"
        await self._post(session_id, ApiMessage(key, role, text, (*buttons,), markdown=bool(spans)))

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        await self._attached.wait()
        try:
            name = await asyncio.to_thread(
                _save_to_workspace, file, self._services.workspace(session_id)
            )
        except (OSError, OutsideWorkspace, WorkspaceFull) as error:
            name, caption = "", f"{caption}\n{texts.file_not_kept(file.name, error)}".lstrip()
        await self._post(session_id, ApiMessage(key, "bot", caption, file=name))

    async def show_typing(self, session_id: str) -> None:
        """Nothing to do: an API caller knows that its prompt is unanswered."""

    async def preview(
        self, session_id: str, piece: Piece, handle: str, *, lasting: bool = False
    ) -> str | None:
        if not self._updates.heard(session_id):
            return None
        self._updates.publish(Occurrence(session_id, self._clock.now(), "", ApiPreview(piece.text)))
        return handle or uuid.uuid4().hex

    async def withdraw(self, session_id: str, handle: str) -> None:
        await self.preview(session_id, Piece(""), handle)

    async def close(self) -> None:
        """The sockets belong to the gateway."""

    async def _post(self, session_id: str, message: ApiMessage) -> None:
        await self._attached.wait()  # delivery of an earlier run's posts starts before `attach`
        try:
            await self.record(session_id, message)
        except StoreError as error:
            raise SendLater(str(error)) from None


def _save_to_workspace(file: File, workspace: Workspace) -> str:
    path = saving.save(workspace, saving.safe_name(file.name, "file"), {"": file.data})
    return path.removeprefix(f"{saving.FOLDER}/")


def kept_file(workspace: Workspace, name: str) -> bytes | None:
    """The bytes of a file that a message names, or None.

    It blocks. It follows no symbolic link, since the exec tool may have made one.
    """
    if "/" in name or not workspace.root.is_dir():
        return None
    with suppress(OutsideWorkspace, OSError, ValueError):
        with workspace.opened(workspace.locate(saving.FOLDER)) as folder:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            return os.read(descriptor, MAX_FILE_BYTES)
        finally:
            os.close(descriptor)
    return None
