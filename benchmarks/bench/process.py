"""A program under measurement. CPU and memory come from Linux's /proc, children included."""

import asyncio
import os
import signal
import sys
import time
from asyncio.subprocess import DEVNULL, Process
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from shutil import which
from typing import TypeVar

from benchmarks.bench.peers import HERE, Peer, Setup
from benchmarks.bench.stage import Stage

T = TypeVar("T")
STALLED_AFTER = 60.0  # seconds with no model call, reply or preview
_TICK = os.sysconf("SC_CLK_TCK")
_FORMATS = {".svg": "flamegraph", ".json": "speedscope"}


class Unfinished(Exception):
    """The program left a message unanswered. The text goes into the table."""


class Running:
    def __init__(self, process: Process, stage: Stage, began: float, log: Path) -> None:
        self.began = began
        self.peak = 0.0
        self._process = process
        self._stage = stage
        self._log = log

    def cpu(self) -> float:
        """Seconds so far, user and system, with those of children that have ended."""
        return sum(sum(map(int, stat[11:15])) for _, stat in self._family()) / _TICK

    def memory(self, field: str = "VmRSS") -> float:
        """Resident megabytes. With `VmHWM`, the most that each process has had."""
        kibibytes = 0
        for folder, _ in self._family():
            with suppress(OSError):
                lines = (folder / "status").read_text().splitlines()
                kibibytes += sum(int(line.split()[1]) for line in lines if line.startswith(field))
        megabytes = kibibytes * 1024 / 1e6
        self.peak = max(self.peak, megabytes)
        return megabytes

    async def settle(self) -> None:
        """Wait for the work that follows a start or a reply, so that it is counted with that."""
        for _ in range(100):
            before = self.cpu()
            await asyncio.sleep(0.3)
            if self.cpu() - before < 1.5 / _TICK:
                return

    async def watch(self, work: Awaitable[T], limit: float = float("inf")) -> T:
        """Await the work, unless the program ends, stalls, or takes more than `limit` seconds."""
        stage, task = self._stage, asyncio.ensure_future(work)
        began = moved = time.monotonic()
        before, seen = stage.answered, stage.activity
        try:
            while not (await asyncio.wait([task], timeout=1))[0]:
                self.memory()
                now = time.monotonic()
                if seen != (seen := stage.activity):
                    moved = now
                if self._process.returncode is not None:
                    fault = f"exited with {self._process.returncode}"
                elif now - moved > STALLED_AFTER:
                    fault = "stalled"
                elif now - began > limit:
                    fault = f"cut off at {limit:g} s, {now - moved:.0f} s after its last call"
                else:
                    continue
                print(self._log.read_text(errors="replace")[-1500:], file=sys.stderr)
                raise Unfinished(f"{fault}: {stage.answered - before:,} answered")
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    @asynccontextmanager
    async def profiled(self, file: Path | None) -> AsyncIterator[None]:
        if not file:
            yield
            return
        spy = which("py-spy", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
        if not spy:
            raise SystemExit("--profile needs py-spy. Install it with: pip install py-spy")
        output = "--format", _FORMATS.get(file.suffix, "raw"), "--output", str(file)
        target = "--pid", str(self._process.pid), "--nonblocking", "--threads"
        profiler = await asyncio.create_subprocess_exec(
            spy, "record", *target, *output, stdin=DEVNULL, stdout=sys.stderr
        )
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                profiler.send_signal(signal.SIGINT)
            await profiler.wait()

    def _family(self) -> Iterator[tuple[Path, list[str]]]:
        children: dict[str, list[str]] = {}
        stats: dict[str, list[str]] = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, IndexError):  # it has just ended
                stat = (folder / "stat").read_text(errors="replace").rpartition(")")[2].split()
                children.setdefault(stat[1], []).append(folder.name)
                stats[folder.name] = stat
        family = [str(self._process.pid)]
        for pid in family:
            family += children.get(pid, ())
            if pid in stats:
                yield Path("/proc", pid), stats[pid]


@asynccontextmanager
async def started(peer: Peer, setup: Setup, stage: Stage) -> AsyncIterator[Running]:
    """In a bare environment: a user's own tokens or proxy could lead it off this machine."""
    variables = {"PATH": os.defpath, "HOME": str(setup.folder), "LANG": "C.UTF-8"}
    command, log = peer.command(setup), setup.folder / "log"
    stage.forget_poller()
    with log.open("ab") as output:
        began = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *command,
            env=variables | peer.variables(),
            cwd=HERE.parents[1],
            stdin=DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield Running(process, stage, began, log)
    finally:
        with suppress(ProcessLookupError, TimeoutError):
            process.terminate()
            await asyncio.wait_for(process.wait(), 5)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
