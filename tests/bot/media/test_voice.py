"""Voice messages, through an endpoint's emulator and through a real Whisper model."""

import asyncio
import os
import re
import shutil

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from bot.texts import media as texts
from runtime.providers.base import Fault
from tests.fakes import openai_api, whisper
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.proxy import FakeProxy
from tests.fakes.samples import voice_note
from tests.fakes.waiting import until
from tests.world import MEMBER, said

OGG = b"OggS\0 the emulator does not listen"
WORDS = "Please remind me to call the doctor tomorrow morning."


def refusal(cause):
    return [texts.unopened("the voice message", cause)]


@pytest.fixture
async def ears():
    async with FakeOpenAI(api_key="sk-voice-0123456789") as server:
        yield server


def using(ears, **keys):
    return {"voice": {"kind": "openai", "base_url": ears.base_url, "api_key": ears.api_key} | keys}


async def test_an_endpoint_gets_the_audio_with_its_own_key_through_its_proxy(world, ears):
    async with FakeProxy() as proxy:
        await world.start(media=using(ears, proxy=proxy.url, language="de", model="ears-1"))
        ears.fail(503, times=2)
        await world.say(None, voice=OGG)
    assert said(world.last) == texts.spoken("hello")
    form = {"model": "ears-1", "language": "de", "response_format": "json"}
    assert ears.recordings == [form | {"file": ("audio.ogg", OGG)}] * 3
    assert set(proxy.targets) == {ears.base_url.split("/")[2]}


@pytest.mark.parametrize(
    ("status", "body", "fault", "tries"),
    [
        (500, None, Fault.UNAVAILABLE, 3),
        (401, "bad key sk-voice-0123456789", Fault.DENIED, 1),
        (413, None, Fault.OVERFLOW, 1),
        (307, None, Fault.REJECTED, 1),
        (200, "<html>", Fault.EMPTY, 1),
    ],
)
async def test_a_failing_endpoint_is_named(world, ears, caplog, status, body, fault, tries):
    await world.start(media=using(ears))
    ears.fail(status, body, headers={"Location": world.model.base_url}, times=5)
    assert await world.say(None, voice=OGG) == refusal(texts.TRANSCRIBER[fault])
    assert (len(ears.recordings), world.model.requests) == (tries, [])
    assert ears.api_key not in caplog.text


async def test_an_endpoint_that_hangs_is_given_up(world, ears):
    ears.transcript = asyncio.Event()
    await world.start(media=using(ears, timeout="0.05s"))
    assert await world.say(None, voice=OGG) == refusal(texts.TOO_SLOW)


async def test_a_long_transcript_is_saved_and_an_audio_file_is_quoted(world, ears):
    await world.start(media=using(ears))
    await world.say(None, document=("talk.bin", b"ID3\x03", "application/octet-stream"))
    assert ears.recordings[0]["file"][0] == "audio.mp3" and said(world.last).endswith("> hello")
    ears.transcript = "word " * 30_000 + "end"
    await world.say(None, voice=OGG)
    [kept] = world.data.glob("workspaces/*/attachments/audio.transcript.txt")
    assert kept.read_text() == ears.transcript and "Characters 0-" in said(world.last)


async def test_nothing_is_transcribed_for_someone_over_their_cap(world, ears):
    await world.start(media=using(ears), limits={"daily_tokens_per_user": 1})
    await world.say("hello", user=MEMBER)
    [reply] = await world.say(None, voice=OGG, user=MEMBER)
    assert "today's limit" in reply and ears.recordings == []


async def test_transcription_can_be_turned_off(world):
    await world.start(media={"voice": {"kind": "off"}})
    assert await world.say(None, voice=OGG) == refusal(texts.VOICE_OFF)
    assert world.telegram.downloads == []


def test_openais_key_goes_to_openai_alone(monkeypatch):
    def voice(**keys):
        return settings_from({"media": {"voice": keys}}).media.voice

    with pytest.raises(ConfigError, match=r"media\.voice: api_key is missing"):
        voice(kind="openai")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-0123456789")
    assert voice(kind="openai").server.credential == "sk-real-0123456789"
    assert voice(kind="openai", base_url="http://127.0.0.1:1/v1").server.credential is None
    assert (voice().kind, voice().api_key) == ("local", None)
    with pytest.raises(ConfigError, match='base_url applies only to kind = "openai"'):
        voice(base_url="http://127.0.0.1:1/v1")
    with pytest.raises(ConfigError, match="base_url: must hold no user"):
        voice(kind="openai", base_url="http://me:pw@127.0.0.1:1/v1")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    try:
        assert shutil.which("espeak-ng"), "espeak-ng is not installed"
        files = whisper.download()
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"no real speech: {error}")
    whisper.convert(files, folder := tmp_path_factory.mktemp("whisper"))
    yield {"model": str(folder), "threads": 1}
    shutil.rmtree(folder)


@pytest.mark.timeout(900)  # the first run downloads 151 MB
async def test_a_spoken_sample_is_transcribed_by_a_real_whisper(world, tiny):
    await world.start(platforms=["telegram", "discord"], media={"voice": tiny})
    note = voice_note(WORDS)
    await world.say(None, voice=note)
    await world.discord.say("", files=[("voice-message.ogg", note, "audio/ogg")], voice=True)
    await until(lambda: world.discord.downloads)
    await world.daemon.settled()
    heard = [said(seen) for seen in world.model.requests]
    assert len(heard) == 2
    for text in heard:
        assert text.startswith(texts.spoken(""))
        assert {"remind", "doctor", "tomorrow", "morning"} <= set(re.findall(r"\w+", text.lower()))


@pytest.mark.timeout(900)
async def test_the_default_model_is_fetched_once_and_then_needs_no_hub(world, tiny, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    await world.start(media={"voice": {"language": "en"}})
    async with whisper.hub("Systran/faster-whisper-small", tiny["model"]) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        await world.say(None, voice=voice_note(WORDS))
    await world.say(None, voice=voice_note(WORDS))
    assert ["doctor" in said(seen) for seen in world.model.requests] == [True, True]
    assert list(world.data.glob("models/**/model.bin"))


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("make", "keys", "cause"),
    [
        (lambda: voice_note(""), {}, texts.NO_SPEECH),
        (lambda: voice_note(WORDS), {"max_duration": "1s"}, texts.REFUSALS["long"]),
        (lambda: voice_note("Hi"), {"model": "no such size"}, texts.REFUSALS["model"]),
        (lambda: OGG, {}, texts.DAMAGED),
    ],
)
async def test_what_whisper_cannot_take_gets_its_cause(world, tiny, make, keys, cause):
    await world.start(media={"voice": tiny | keys})
    assert await world.say(None, voice=make()) == refusal(cause)


@pytest.mark.parametrize(
    ("base_url", "model"),
    [
        (None, "gpt-transcribe"),
        ("https://api.openai.com/v1/", "gpt-transcribe"),
        ("http://127.0.0.1:1/v1", "whisper-1"),
    ],
)
def test_the_default_model_is_one_that_the_server_has(base_url, model):
    keys = {"kind": "openai", "base_url": base_url, "api_key": "key"}
    assert settings_from({"media": {"voice": keys}}).media.voice.model_name == model


async def test_gpt_transcribe_gets_the_language_as_a_list(world, ears, monkeypatch):
    monkeypatch.setattr(openai_api, "_AUDIO_FIELDS", openai_api._AUDIO_FIELDS | {"languages[]"})
    await world.start(media=using(ears, language="de", model="gpt-transcribe"))
    await world.say(None, voice=OGG)
    [form] = ears.recordings
    assert (form["languages[]"], "language" in form) == ("de", False)
