"""Giving audio the format of a voice note. `opus.py` does it, so FFmpeg stays out of the daemon."""

import logging
import sys
from importlib.util import find_spec

from bot.speech import opus
from channels.files import is_voice_note
from runtime.system.process import inherited, running

log = logging.getLogger(__name__)


def can_encode() -> bool:
    return find_spec("av") is not None


async def as_voice_note(audio: bytes) -> bytes:
    """Audio that cannot be encoded is returned as it is, and still plays as a file."""
    if is_voice_note(audio) or not can_encode():
        return audio
    command = sys.executable, "-P", opus.__file__
    environment = inherited("HOME", "PYTHONPATH")
    async with running(command, environment, sys.maxsize, feed=audio, errors_apart=True) as child:
        await child.finished.wait()
    if child.code or not child.output:
        cause = child.errors.decode(errors="replace").strip().rpartition("\n")[2]
        log.warning("Speech is sent as a file, since it could not be encoded: %s", cause)
        return audio
    return bytes(child.output)
