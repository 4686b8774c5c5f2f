"""Running `child.py`. Unlike a thread it can be stopped, and its memory goes when it ends."""

import asyncio
import json
import logging
import os
import re
import signal
import sys
from importlib.util import find_spec

from bot.media import child
from bot.texts import media as texts
from runtime.errors import Unreadable
from runtime.system.process import running

log = logging.getLogger(__name__)

_NEEDS = {  # for each of the child's jobs, a module and the extra that installs it
    "pdf": ("pypdf", "documents"),
    "image": ("PIL", "documents"),
    "speech": ("faster_whisper", "voice"),
}
# The child gets these variables and no others, since the rest may hold keys.
_PASSED_ON = re.compile(r"PATH|HOME|TMPDIR|LANG|(PYTHON|LD_|XDG_)\w+")
_FOR_THE_HUB = re.compile(r"(HF|SSL_CERT)_\w+|\w+_(PROXY|CA_BUNDLE)", re.IGNORECASE)


def can_run(job: str) -> bool:
    return find_spec(_NEEDS[job][0]) is not None


class IsolatedConverter:
    """Converts PDFs, images and speech in child processes, a few at a time."""

    def __init__(self) -> None:
        self._slots = {job: asyncio.Semaphore(1 if job == "speech" else 2) for job in _NEEDS}

    async def run(self, job: str, data: bytes, seconds: float, /, **options: object) -> bytes:
        """Raises `Unreadable` with the cause."""
        if not can_run(job):
            raise Unreadable(texts.needs_extra(_NEEDS[job][1]))
        environment = {
            name: value
            for name, value in os.environ.items()
            if _PASSED_ON.fullmatch(name) or (job == "speech" and _FOR_THE_HUB.fullmatch(name))
        }
        # -P keeps the script's folder off the import path, where our modules would hide others.
        command = sys.executable, "-P", child.__file__, json.dumps([job, seconds, options])
        async with (
            self._slots[job],
            running(command, environment, sys.maxsize, feed=data, errors_apart=True) as process,
        ):
            await process.finished.wait()
        if not (status := process.code):
            return bytes(process.output)
        last = process.errors.decode(errors="replace").strip().rpartition("\n")[2][:600]
        log.warning("An attachment was not opened (%s, status %d): %s", job, status, last)
        if status == child.REFUSED:
            raise Unreadable(texts.REFUSALS.get(last.partition(" ")[0], texts.DAMAGED))
        raise Unreadable(texts.TOO_SLOW if status == -signal.SIGALRM else texts.DAMAGED)
