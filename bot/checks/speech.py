"""`[media.speech]`: having it say one word."""

from collections.abc import AsyncIterator

from bot.checks import CheckFailed, Finding, ok, warning
from bot.config.media import SpeechSettings
from bot.speech.synthesis import SpeechFailed, Synthesiser
from channels.files import is_voice_note
from runtime.media.isolation import can_run
from runtime.system.clock import Clock

_REMEDIES = {
    "openai": "Check base_url, api_key, model and voice in [media.speech].",
    "command": "Check command in [media.speech]. The program must read text on standard input, "
    "and write audio to standard output or to the file {output}.",
}


async def check(keys: SpeechSettings, clock: Clock, *, on_telegram: bool) -> AsyncIterator[Finding]:
    try:
        audio = await Synthesiser(keys, clock).speak("Hello.")
    except SpeechFailed as error:
        raise CheckFailed(f"Replies cannot be spoken: {error}", _REMEDIES[keys.kind]) from None
    if on_telegram and not is_voice_note(audio.data):
        yield warning(
            f"Speech works, but Telegram will show {audio.name} as a file, not as a voice note.",
            "Have it made as WAV, Ogg Opus or MP3."
            if can_run("opus")
            else "In Longthread's checkout, run pip install '.[speech]'",
        )
    else:
        yield ok("Speech works.")
