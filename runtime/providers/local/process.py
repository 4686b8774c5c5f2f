"""The model's process, seen from the daemon.

Downloads and llama.cpp block and cannot be interrupted, write to the terminal, and can crash. In
a process of their own they can be killed, muted and started again.
"""

import asyncio
import logging
import os
import sys
from collections import deque

from runtime.errors import StartError
from runtime.providers.local.protocol import (
    LoadFailed,
    LoadRequest,
    LogLine,
    Ready,
    decode_report,
    encode_order,
)
from runtime.system.process import StreamingChild

log = logging.getLogger(__name__)


class ServerProcess:
    def __init__(self) -> None:
        self._process: StreamingChild | None = None
        self._drain: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._drain is not None and not self._drain.done()

    async def launch(self, order: LoadRequest) -> Ready:
        # -P: import nothing from the working directory.
        command = sys.executable, "-P", "-m", "runtime.providers.local.child"
        self._process = StreamingChild()
        try:
            await self._process.start(command, os.environ)
        except OSError as error:
            raise StartError(f"Cannot start the local model's process: {error}.") from None
        try:
            self._process.send(encode_order(order))
            ready = await _await_ready(self._process, self._process.stdout)
        except BaseException:
            await self.stop()
            raise
        self._drain = asyncio.create_task(_log_output(self._process.stdout))
        return ready

    async def stop(self) -> None:
        process, self._process = self._process, None
        drain, self._drain = self._drain, None
        if drain:
            drain.cancel()
        if process:
            if not process.exited.is_set():
                process.kill()  # it holds nothing that needs saving
            await process.wait()
        if drain:
            await asyncio.wait([drain])


async def _await_ready(process: StreamingChild, output: asyncio.StreamReader) -> Ready:
    errors: deque[str] = deque(maxlen=6)
    while (line := await _next_line(output)) is not None:
        match decode_report(line):
            case Ready() as ready:
                return ready
            case LogLine(level, text):
                log.log(level, "%s", text)
            case LoadFailed(reason):
                raise StartError(reason + (f" llama.cpp said: {errors[0]}" if errors else ""))
            case None if line:
                errors.append(line[:300])
    raise StartError(
        f"The local model's process ended with status {await process.wait()} before it was ready. "
        "If memory ran out, lower context_window or choose a smaller model. " + " ".join(errors)
    )


async def _log_output(output: asyncio.StreamReader) -> None:
    last = ""
    while (line := await _next_line(output)) is not None:
        if line:
            log.debug("llama.cpp: %s", last := line[:300])
    log.warning("The local model's process ended; the next call starts it again. %s", last)


async def _next_line(output: asyncio.StreamReader) -> str | None:
    try:
        line = await output.readline()
    except ValueError:  # an overlong line of the log, now discarded
        return ""
    return line.decode(errors="replace").strip() if line else None
