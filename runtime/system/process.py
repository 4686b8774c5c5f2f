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
        self.errors = bytearray()  # standard error, if it has a pipe of its own
        self.flooded = False  # it was killed for printing more than the limit
        self.code: int | None = None
        self.exited = asyncio.Event()
        self.finished = asyncio.Event()  # it has exited, and its output has ended
        self._limit = limit
        self._transport: asyncio.SubprocessTransport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        received = self.errors if fd == 2 else self.output
        received.extend(data)
        if len(received) > self._limit and self._transport:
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

    async def start(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        *,
        folder: Path | None = None,
        stdin: int = PIPE,
        stderr: int | None = None,
    ) -> None:
        """A session of its own keeps it off our tty: Ctrl-C is for the daemon to handle."""
        await asyncio.get_running_loop().subprocess_exec(
            lambda: self,
            *command,
            stdin=stdin,
            stderr=stderr,
            env=environment,
            cwd=folder,
            start_new_session=True,
        )

    def send(self, data: bytes, *, last: bool = False) -> None:
        """Write to its standard input, if that is a pipe."""
        stdin = self._transport and self._transport.get_pipe_transport(0)
        if isinstance(stdin, asyncio.WriteTransport):
            stdin.write(data)
            if last:
                stdin.close()

    async def wait(self) -> int | None:
        """Its exit status, or None if it never started. Closes its pipes."""
        if self._transport:
            try:
                await self.exited.wait()
            finally:
                self._transport.close()
        return self.code

    def kill(self) -> None:
        """The whole process group."""
        if self._transport:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)


class StreamingChild(Child):
    """A long-lived child, whose output is read from `stdout` as it comes and is not kept."""

    def __init__(self) -> None:
        super().__init__(limit=0)
        self.stdout = asyncio.StreamReader()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.stdout.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.stdout.feed_eof()


@asynccontextmanager
async def running(
    command: Sequence[str],
    environment: Mapping[str, str],
    limit: int,
    *,
    folder: Path | None = None,
    feed: bytes = b"",
    with_errors: bool = True,
    errors_apart: bool = False,
) -> AsyncIterator[Child]:
    """A block that is left early kills the group.

    Standard error is part of the output, or dropped without `with_errors`, or kept in
    `Child.errors` with `errors_apart`.
    """
    child = Child(limit)
    stderr = PIPE if errors_apart else STDOUT if with_errors else DEVNULL
    try:
        await child.start(
            command, environment, folder=folder, stdin=PIPE if feed else DEVNULL, stderr=stderr
        )
        child.send(feed, last=True)
        yield child
    except BaseException:
        child.kill()
        raise
    finally:
        await child.wait()
