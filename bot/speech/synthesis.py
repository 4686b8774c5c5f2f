"""Words to audio, by an OpenAI-compatible server or by a program."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.config.media import SpeechSettings
from bot.texts.language import current_language
from channels.base import MAX_FILE_BYTES
from channels.files import is_voice_note
from runtime.media.formats import AUDIO, AUDIO_OR_VIDEO, sniff
from runtime.media.isolation import convert
from runtime.media.refusals import ConversionRefused
from runtime.messages import File
from runtime.providers.base import Fault, ProviderError
from runtime.providers.wire.endpoint import Endpoint
from runtime.system.clock import Backoff, Clock
from runtime.system.process import inherited, running

TRIES = 3
OUTPUT = "{output}"  # in a command, stands for a file that the program writes
LANGUAGE = "{language}"  # and for the code of the language in force
MOST_BYTES = 64_000_000  # before encoding; ten minutes of WAV
_FORMATS = ("opus", "mp3", "wav")  # best first; many compatible servers lack Opus


class SpeechFailed(Exception):
    """There is no audio. The text is for the log and `doctor`."""


class Synthesiser:
    """Makes the audio of `SpokenReplies`, and remembers which format the server takes."""

    def __init__(self, settings: SpeechSettings, clock: Clock) -> None:
        self.settings = settings
        self._clock = clock
        self._formats: tuple[str, ...] = _FORMATS

    async def speak(self, words: str) -> File:
        """Audio, in a voice note's format if that can be had. Raises `SpeechFailed`."""
        settings = self.settings
        try:
            async with asyncio.timeout(settings.timeout):
                make = self._from_server if settings.kind == "openai" else self._from_program
                data = await make(words)
                if len(data) > MOST_BYTES:
                    raise SpeechFailed(f"the audio is larger than {MOST_BYTES // 10**6} MB")
                if sniff(data) not in (*AUDIO, *AUDIO_OR_VIDEO):
                    raise SpeechFailed(f"what came back ({len(data)} bytes) is not audio")
                if not is_voice_note(data):
                    with suppress(ConversionRefused):  # it still plays as a file
                        data = await convert("opus", data, settings.timeout)
        except TimeoutError:
            raise SpeechFailed(f"there was no audio after {settings.timeout:g} s") from None
        if len(data) > MAX_FILE_BYTES:
            raise SpeechFailed("the audio is too large to send; lower media.speech.max_chars")
        return File(f"reply.{sniff(data)}", data)

    async def _from_server(self, words: str) -> bytes:
        server = self.settings.server
        headers = {"Authorization": f"Bearer {server.credential}"} if server.credential else {}
        endpoint = Endpoint(server.address, headers, server.credential, proxy=server.proxy)
        body = {"model": server.model, "voice": self.settings.voice, "input": words}
        formats, backoff, outages = list(self._formats), Backoff(self._clock), 0
        try:
            while True:
                try:
                    request = body | {"response_format": formats[0]}
                    data = await endpoint.download("/audio/speech", request, MOST_BYTES + 1)
                except ProviderError as error:
                    if error.fault is Fault.UNAVAILABLE and (outages := outages + 1) < TRIES:
                        await backoff.pause(error.retry_after or 0)
                    elif error.fault is Fault.REJECTED and formats[1:]:
                        del formats[0]
                    else:
                        raise SpeechFailed(str(error)) from None
                else:
                    self._formats = tuple(dict.fromkeys([formats[0], *_FORMATS]))
                    return data
        finally:
            await endpoint.close()

    async def _from_program(self, words: str) -> bytes:
        """The words go to standard input, so that none of them can be taken for an option."""
        template = self.settings.command
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "speech.wav")
            language = current_language()
            command = [p.replace(OUTPUT, str(output)).replace(LANGUAGE, language) for p in template]
            feed = f"{words}\n".encode()
            try:
                async with running(
                    command, inherited("HOME"), MOST_BYTES, feed=feed, errors_apart=True
                ) as child:
                    await child.finished.wait()
                if child.code and not child.flooded:
                    said = child.errors.decode(errors="replace").strip()[-300:]
                    raise SpeechFailed(f"{command[0]} ended with status {child.code}: {said}")
                if any(OUTPUT in part for part in template):
                    return await asyncio.to_thread(_read, output)
            except OSError as error:
                raise SpeechFailed(f"{error.filename or command[0]}: {error.strerror}") from None
        return bytes(child.output)


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MOST_BYTES + 1)
