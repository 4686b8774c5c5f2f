"""Running another program, so that all it starts can be ended with it."""

import asyncio
import os
import shlex
import signal
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, cast

from pydantic import BeforeValidator

Command = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)
]


def inherited(*names: str) -> dict[str, str]:
    """What a child prints reaches a model, so it gets no variable that could hold a secret."""
    return {n: os.environ[n] for n in ("PATH", "LANG", "LC_ALL", "TZ", *names) if n in os.environ}


class Child(asyncio.SubprocessProtocol):
    """Not asyncio's `Process`, whose `wait` hangs while any descendant holds the output open."""

    def __init__(self, limit: int) -> None:
        self.output = bytearray()
        self.flooded = False  # it was killed for printing more than the limit
        self.code: int | None = None
        self.exited = asyncio.Event()
        self.finished = asyncio.Event()  # it has exited, and its output has ended
        self._limit = limit
        self._transport: asyncio.SubprocessTransport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output += data
        if len(self.output) > self._limit and self._transport:
            self.flooded = True
            self.kill()
            if pipe := self._transport.get_pipe_transport(fd):
                pipe.close()

    def process_exited(self) -> None:
        self.code = self._transport.get_returncode() if self._transport else None
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.finished.set()

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace").strip()

    def kill(self) -> None:
        """The whole process group."""
        if self._transport:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)


@asynccontextmanager
async def running(
    command: Sequence[str],
    environment: Mapping[str, str],
    limit: int,
    *,
    folder: Path | None = None,
    feed: bytes = b"",
    with_errors: bool = True,
) -> AsyncIterator[Child]:
    """A block that is left early kills the group. A session of its own keeps it off our tty."""
    child, transport = Child(limit), None
    try:
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *command,
            stdin=PIPE if feed else DEVNULL,
            stderr=STDOUT if with_errors else DEVNULL,
            env=environment,
            cwd=folder,
            start_new_session=True,
        )
        if isinstance(stdin := transport.get_pipe_transport(0), asyncio.WriteTransport):
            stdin.write(feed)
            stdin.close()
        yield child
    except BaseException:
        child.kill()
        raise
    finally:
        if transport:
            try:
                await child.exited.wait()
            finally:
                transport.close()
