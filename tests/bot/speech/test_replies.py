"""Spoken replies through the whole daemon, with a server's emulator and with espeak-ng."""

import io
import shutil
import sys

import pytest

from bot.checks.doctor import run
from bot.checks.speech import check
from bot.config.files import ConfigError
from bot.config.load import settings_from
from bot.config.media import SpeechSettings
from bot.texts import speech as texts
from channels.files import opus_seconds
from tests.fakes.speech_api import FakeSpeech, silence
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import ADMIN, GROUP, MEMBER

av = pytest.importorskip("av")
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


@pytest.fixture
async def server():
    async with FakeSpeech() as server:
        yield server


async def speaking(world, speech, **options):
    await world.start(media={"speech": speech}, **options)
    await world.say("/voice on")


def program(*command, **keys):
    return {"kind": "command", "command": list(command), **keys}


def audio(world):
    return [sent for sent in world.telegram.sent if sent.file]


async def test_a_voice_note_follows_the_text_only_while_voice_is_on(world, server):
    await world.start(media={"speech": server.settings | {"voice": "nova"}})
    assert await world.say("one") == ["re: one"]
    assert await world.say("/voice ON") == [texts.turned_on(2000)]
    assert await world.say("**two**") == ["re: two", ""]
    assert await world.say("three", user=MEMBER) == ["re: three"]
    assert await world.say("/voice off") == [texts.turned_off()]
    assert await world.say("four") == ["re: four"]
    assert await world.say("/voice loud") == [texts.usage()]
    (note,) = audio(world)
    assert note.voice and note.file == ("reply.ogg", silence("opus"))
    assert server.requests == [
        {"model": "tts-1", "voice": "nova", "input": "re: two.", "response_format": "opus"}
    ]


async def test_without_the_table_the_command_names_it(world):
    await world.start()
    assert "[media.speech]" in (await world.say("/voice on"))[0]


async def test_the_setting_survives_a_restart_and_a_new_chat(world, server):
    await speaking(world, server.settings)
    await world.say("/new")
    await world.restart()
    assert await world.say("/voice") == [texts.turned_on(2000)]
    assert await world.say("hi") == ["re: hi", ""]


async def test_the_setting_goes_with_forget_and_comes_back_with_an_import(world, server):
    await speaking(world, server.settings)
    await world.say("hi")
    await world.say("/export")
    (export := world.folder / "chat.jsonl").write_bytes(world.telegram.sent[-1].file[1])
    await world.say("/forget confirm")
    assert await world.say("/voice") == [texts.turned_off()]
    await world.stop()
    imported = await longthread("sessions", "import", export, "--config", world.config_file())
    assert imported.code == 0, imported.err
    await world.restart()
    assert await world.say("again") == ["re: again", ""]


async def test_in_a_group_an_admin_decides_and_the_note_stays_in_its_topic(world, server):
    await world.start(
        media={"speech": server.settings}, chats={f"telegram:{GROUP}": {"require_mention": False}}
    )
    topic = {"chat": GROUP, "topic": 7}
    assert "admin" in (await world.say("/voice on", user=MEMBER, **topic))[0]
    await world.say("/voice on", **topic)
    await world.say("hi", user=MEMBER, **topic)
    await world.say("hi", chat=GROUP, topic=8)
    assert [(note.chat, note.topic, note.voice) for note in audio(world)] == [(GROUP, 7, True)]


async def test_on_discord_it_is_a_file_in_the_same_thread(world, server):
    discord = world.discord
    await world.start(
        platforms=["discord"], admins=["discord:2001"], media={"speech": server.settings}
    )
    for count, words in ((1, "/voice on"), (3, "hi")):
        chat = await discord.say(f"{discord.mention} {words}", 2001, discord.thread)
        await until(lambda: len(discord.visible(chat)) == count)  # noqa: B023
    *_, text, sound = discord.visible(chat)
    assert (text.text, sound.file) == ("re: hi", ("reply.ogg", silence("opus")))


async def test_texts_do_not_wait_for_speech_and_the_notes_keep_their_order(world, server):
    await speaking(world, server.settings)
    server.open.clear()
    assert [await world.ask(word) for word in ("a", "b")] == ["re: a", "re: b"]
    server.open.set()
    await world.daemon.settled()
    assert server.inputs == ["re: a.", "re: b."] and len(audio(world)) == 2


async def test_voice_off_drops_the_audio_that_is_being_made(world, server):
    await speaking(world, server.settings)
    server.open.clear()
    await world.ask("a")
    await world.ask("/voice off")
    server.open.set()
    await world.daemon.settled()
    assert not audio(world)


@pytest.mark.parametrize(
    "failure", [(500, "down"), (401, f"bad key {FakeSpeech.api_key}"), (400, "no"), (200, "<html>")]
)
async def test_a_failure_is_told_once_until_speech_has_worked(world, server, caplog, failure):
    await speaking(world, server.settings)
    server.failure = failure
    assert await world.say("a") == ["re: a", texts.failed()]
    assert await world.say("b") == ["re: b"]
    server.failure = None
    assert await world.say("c") == ["re: c", ""]
    server.failure = failure
    assert await world.say("d") == ["re: d", texts.failed()]
    assert "was not spoken" in caplog.text and server.api_key not in caplog.text


async def test_an_upload_that_keeps_failing_is_given_up(world, server):
    await speaking(world, server.settings)
    world.telegram.chokes = lambda params: 502 if "voice" in params else None
    assert await world.say("a") == ["re: a", texts.failed()]
    assert await world.say("b") == ["re: b"]


async def test_where_voice_notes_are_forbidden_it_is_a_file(world, server):
    await speaking(world, server.settings)
    world.telegram.no_voice.add(ADMIN)
    await world.say("a")
    assert [note.voice for note in audio(world)] == [False]


@pytest.mark.parametrize(("only", "name"), [("mp3", "reply.mp3"), ("wav", "reply.ogg")])
async def test_a_server_without_opus_is_asked_for_it_once(world, server, only, name):
    server.formats = {only}
    await speaking(world, server.settings)
    await world.talk(2)
    assert [(note.voice, note.file[0]) for note in audio(world)] == [(True, name)] * 2
    assert [request["response_format"] for request in server.requests].count("opus") == 1


async def test_without_the_extra_wav_is_a_file(world, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    server.formats = {"wav"}
    await speaking(world, server.settings)
    await world.say("a")
    assert [(note.voice, note.file[0]) for note in audio(world)] == [(False, "reply.wav")]


async def test_a_long_reply_is_read_up_to_the_limit_and_code_not_at_all(world, server):
    await speaking(world, server.settings | {"max_chars": 50})
    world.model.respond = lambda seen: "This is a sentence. " * 20
    assert (await world.say("a"))[-1] == texts.only_the_start()
    world.model.respond = lambda seen: "```\nprint(1)\n```"
    assert await world.say("b") == ["print(1)"]
    assert server.inputs == ["This is a sentence. This is a sentence."]


@needs_espeak
@pytest.mark.parametrize("output", [["--stdout"], ["-w", "{output}"]])
async def test_espeak_reads_every_line_into_an_opus_voice_note(world, output):
    await speaking(world, program("espeak-ng", *output))
    for lines in (1, 4):
        world.model.respond = lambda seen, n=lines: "--version is $(not) an option\n\n" * n
        await world.say("speak")
    seconds = []
    for note in audio(world):
        with av.open(io.BytesIO(note.file[1])) as container:
            assert note.voice and container.streams.audio[0].codec.name == "opus"
            seconds.append(sum(f.samples / f.sample_rate for f in container.decode(audio=0)))
        assert opus_seconds(note.file[1]) == pytest.approx(seconds[-1], abs=0.6)
    assert seconds[0] > 1 and seconds[1] > 3 * seconds[0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (program("no-such-program"), "no-such-program: No such file"),
        (program(sys.executable, "-c", "exit('no voice')"), "status 1: no voice"),
        (program("cat"), "is not audio"),
        (program("true", "{output}"), "speech.wav: No such file"),
        (program("sleep", "60", timeout="0.1s"), "no audio after 0.1 s"),
    ],
)
async def test_doctor_names_what_is_wrong_with_a_program(world, keys, cause):
    checks = {"speech": check(SpeechSettings(**keys), world.clock, on_telegram=True)}
    ((_, finding),) = await run(checks, 60)
    assert finding.status == "failed" and cause in finding.text


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({}, "media.speech.kind: is required"),
        ({"kind": "command"}, "command is required"),
        (program("say", voice="nova"), 'voice applies only to kind = "openai"'),
        (program("say", max_chars=5000), "max_chars: must be less than or equal to 4096"),
    ],
)
def test_a_wrong_table_is_refused(world, keys, fault):
    with pytest.raises(ConfigError, match=fault):
        settings_from({"media": {"speech": keys}})


async def test_a_program_is_told_each_chats_language(world, tmp_path):
    (sound := tmp_path / "sound").write_bytes(silence("opus"))
    script = f'echo "$0" >> {tmp_path}/languages; cat {sound}'
    await speaking(world, program("sh", "-c", script, "{language}"))
    await world.say("hello")
    await world.say("/language es")
    await world.say("hola")
    assert (tmp_path / "languages").read_text().split() == ["en", "es"]
