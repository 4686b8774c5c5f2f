"""Running `child.py`. Unlike a thread it can be stopped, and its memory goes when it ends."""

import asyncio
import json
import logging
import os
import re
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from runtime.media.refusals import REFUSED, ConversionRefused, Reason
from runtime.system.process import running

log = logging.getLogger(__name__)

MOST_PARSERS = 4  # of HTML, at once


class _Job(NamedTuple):
    at_once: int
    needs: tuple[str, ...] = ()  # modules that an extra installs


_JOBS = {
    "pdf": _Job(2, ("pypdfium2", "pypdf", "anydoc")),
    "scans": _Job(2, ("pypdfium2", "PIL")),
    "office": _Job(2, ("anydoc", "python_calamine")),
    "html": _Job(MOST_PARSERS),
    "image": _Job(2, ("PIL",)),
    "chart": _Job(2, ("matplotlib",)),
    "speech": _Job(1, ("faster_whisper",)),
    "opus": _Job(2, ("av",)),
}
_CHILD = Path(__file__).with_name("child.py")
# The child gets these variables and no others, since the rest may hold keys.
_PASSED_ON = re.compile(r"PATH|HOME|TMPDIR|LANG|(PYTHON|LD_|XDG_)\w+")
_FOR_THE_HUB = re.compile(r"(HF|SSL_CERT)_\w+|\w+_(PROXY|CA_BUNDLE)", re.IGNORECASE)
# All chats and tools share these. A semaphore belongs to one event loop.
_slots = WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, asyncio.Semaphore]]()


def can_run(job: str) -> bool:
    return all(map(find_spec, _JOBS[job].needs))


async def convert(job: str, data: bytes, seconds: float, /, **options: object) -> bytes:
    """What the child's function of that name returns. Raises `ConversionRefused`."""
    if not can_run(job):
        raise ConversionRefused(Reason.NEEDS_EXTRA)
    slots = _slots.setdefault(asyncio.get_running_loop(), {})
    # -P keeps the script's folder off the import path, where our modules would hide others.
    command = sys.executable, "-P", str(_CHILD), json.dumps([job, seconds, options])
    async with (
        slots.setdefault(job, asyncio.Semaphore(_JOBS[job].at_once)),
        running(command, _environment(job), sys.maxsize, feed=data, errors_apart=True) as process,
    ):
        await process.finished.wait()
    if not (status := process.code):
        return bytes(process.output)
    errors = process.errors.decode(errors="replace").strip()
    last = errors.rpartition("\n")[2][:600]
    log.warning("A file was not opened (%s, status %d): %s", job, status, last)
    if status == REFUSED:
        raise ConversionRefused(last.partition(" ")[0])
    if status == -signal.SIGALRM:
        raise ConversionRefused(Reason.TOO_SLOW)
    # Python's words and Rust's for reaching the limit of memory.
    out_of_memory = re.search("^MemoryError|^memory allocation of", errors, re.MULTILINE)
    raise ConversionRefused(Reason.OVERSIZED if out_of_memory else Reason.DAMAGED)


def _environment(job: str) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if _PASSED_ON.fullmatch(name) or (job == "speech" and _FOR_THE_HUB.fullmatch(name))
    }
    # The child imports this copy of the package, whether or not it is the installed one.
    folders = environment.get("PYTHONPATH"), str(_CHILD.parents[2])
    return environment | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
