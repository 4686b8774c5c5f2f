"""A chat on standard input and output."""

import asyncio
import os
import re
import sys
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from channels.base import Incoming, Piece, Receive, SendRefused, Span
from channels.files import save_privately
from runtime.messages import Button, File, Inbound
from runtime.system.clock import Clock

PROMPT = "> "


def printable(text: str) -> str:
    """A model's text must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


class ConsoleChannel:
    """The channel for a terminal or a pipe. `run` ends with the input.

    From a terminal, lines go in as they are typed, so /stop works during a turn. From a pipe, each
    line waits until `settled` says that the previous line was dealt with.
    """

    name = "console"
    problem = None

    def __init__(
        self, chat: str, clock: Clock, settled: Callable[[], Awaitable[None]], downloads: Path
    ) -> None:
        self.session_id = f"console:{chat}"
        self._clock = clock
        self._settled = settled
        self._downloads = downloads
        self._interactive = os.isatty(0) and os.isatty(1)

    def owns(self, session_id: str) -> bool:
        return session_id == self.session_id

    async def run(self, receive: Receive) -> None:
        self._write("")
        async for line in _lines():
            if not (text := line.decode("utf-8-sig", "replace").strip()):
                self._write("")
                continue
            key, session_id = f"console:{uuid.uuid4()}", self.session_id
            message = Inbound(key, session_id, session_id, "", text, self._clock.now())
            await receive([Incoming(message)])
            if not self._interactive:
                await self._settled()
        self._write("\n" if self._interactive else "", prompt=False)
        self._interactive = False
        await self._settled()

    def split(self, text: str) -> list[str]:
        return [text]

    def render(self, markdown: str) -> list[Piece]:
        return [Piece(markdown)]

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
        try:
            self._write(printable(text) + "\n")
        except OSError as error:
            raise SendRefused(f"standard output is closed: {error.strerror}") from None

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        try:
            path = await asyncio.to_thread(save_privately, file, self._downloads)
        except OSError as error:
            raise SendRefused(f"cannot save it in {self._downloads}: {error.strerror}") from None
        await self.send(session_id, f"{caption}\n{path}".lstrip(), silent=False, key=key)

    async def close(self) -> None:
        """Standard input and output belong to the process."""

    def _write(self, text: str, *, prompt: bool = True) -> None:
        if self._interactive:
            text = f"\r\x1b[K{text}{PROMPT if prompt else ''}"
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))
        sys.stdout.buffer.flush()


async def _lines() -> AsyncIterator[bytes]:
    pending = b""
    while chunk := await _read():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            yield line
    if pending:
        yield pending


async def _read() -> bytes:
    # The event loop cannot watch a regular file, and an executor would wait for the read at exit.
    loop = asyncio.get_running_loop()
    chunks: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        chunk = b""
        with suppress(OSError):  # no standard input is the same as an empty one
            chunk = os.read(0, 65536)
        with suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(chunks.put_nowait, chunk)

    threading.Thread(target=read, name="console", daemon=True).start()
    return await chunks.get()
