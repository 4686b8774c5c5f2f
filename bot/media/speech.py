"""Transcription by an OpenAI-compatible endpoint."""

import asyncio
import logging

from aiohttp import FormData

from bot.config.media import VoiceSettings
from bot.texts import media as texts
from runtime.errors import Unreadable
from runtime.providers.base import Fault, ProviderError
from runtime.providers.wire.endpoint import Endpoint
from runtime.system.clock import Backoff, Clock
from runtime.tokens import well_formed

log = logging.getLogger(__name__)

TRIES = 3


async def transcribe(data: bytes, extension: str, settings: VoiceSettings, clock: Clock) -> str:
    """Raises `Unreadable` with the cause."""
    server, backoff = settings.server, Backoff(clock)
    headers = {"Authorization": f"Bearer {server.credential}"} if server.credential else {}
    endpoint = Endpoint(server.address, headers, server.credential, proxy=server.proxy)
    try:
        async with asyncio.timeout(settings.timeout):
            for tries_left in reversed(range(TRIES)):
                try:
                    answer = await endpoint.upload(
                        "/audio/transcriptions", _form(data, extension, settings)
                    )
                    break
                except ProviderError as error:
                    log.warning("Transcription failed: %s", error)
                    if error.fault is not Fault.UNAVAILABLE or not tries_left:
                        raise Unreadable(texts.TRANSCRIBER[error.fault]) from None
                    await backoff.pause(error.retry_after or 0)
    except TimeoutError:
        raise Unreadable(texts.TOO_SLOW) from None
    finally:
        await endpoint.close()
    match answer:
        case {"text": str(text)}:
            return well_formed(text)
    log.warning("%s sent no transcript; check media.voice.base_url", server.address)
    raise Unreadable(texts.TRANSCRIBER[Fault.EMPTY])


def _form(data: bytes, extension: str, settings: VoiceSettings) -> FormData:
    form = FormData({"model": settings.model_name, "response_format": "json"})
    if settings.language:
        takes_list = "gpt-transcribe" in settings.model_name
        form.add_field("languages[]" if takes_list else "language", settings.language)
    # OpenAI goes by the extension, so it is the real format's and not the sender's.
    form.add_field("file", data, filename=f"audio.{extension}")
    return form
