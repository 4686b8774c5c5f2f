"""Which language a chat gets."""

import re

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from bot.texts.language_names import language_named
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import ADMIN, GROUP, MEMBER, STRANGER

IDLE = {
    "Nothing is running.": "en",
    "No hay nada en marcha.": "es",
    "Não há nada em andamento.": "pt",
    "Gerade läuft nichts.": "de",
    "Rien n’est en cours.": "fr",
    "Сейчас ничего не выполняется.": "ru",
    "当前没有正在进行的操作。": "zh",
}


async def spoken(world, **where):
    (answer,) = await world.say("/stop", **where)
    return IDLE[answer]


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        *[(typed, "pt") for typed in ("pt", "PT_br", "pt-PT", "Português", "portugues", "por")],
        *[(typed, "es") for typed in ("en español", "Spanish, please", "«es»", "Spanisch")],
        *[(typed, "zh") for typed in ("中文", "zh-Hans", "cn", "китайский")],
        *[(typed, None) for typed in ("it", "klingon", "", "German or French", "de " * 99)],
    ],
)
def test_a_language_as_people_type_it(typed, code):
    assert language_named(typed) == code


def test_a_setting_names_the_languages_that_there_are():
    assert settings_from({"language": "pt-BR"}).language == "pt"
    with pytest.raises(ConfigError, match="en, es, pt, de, fr, ru, zh"):
        settings_from({"language": "it"})


async def test_the_command_then_the_chats_setting_then_the_app_then_the_default(world):
    await world.start(language="fr", chats={f"telegram:{ADMIN}": {"language": "de"}})
    assert await spoken(world, user=MEMBER) == "fr"
    world.telegram.languages |= {MEMBER: "pt-br", ADMIN: "ru"}
    assert await spoken(world, user=MEMBER) == "pt"
    assert await spoken(world, user=MEMBER, chat=GROUP) == "fr"
    assert await spoken(world) == "de"
    assert "模型翻译" in (await world.say("/language zh"))[0]
    for text in ("你好", "/new", "/rewind"):
        await world.say(text)
    await world.restart()
    assert await spoken(world) == "zh"
    assert "Zurzeit: Deutsch" in (await world.say("/language auto"))[0]
    world.telegram.languages[MEMBER] = "it"
    assert await spoken(world, user=MEMBER) == "fr"


async def test_an_unknown_language_changes_nothing_and_a_button_chooses(world):
    await world.start()
    (answer,) = await world.say("/language Italiano")
    assert answer.startswith("I have no translation for “Italiano”. I have these:\n● en: English")
    await world.say("/language")
    world.telegram.press("Español")
    await until(lambda: "Idioma de mis avisos" in world.telegram.sent[-1].text)
    assert await spoken(world) == "es"


async def test_in_a_group_an_admin_chooses_and_topics_follow(world):
    await world.start()
    assert "for the bot's admins" in (await world.say("/language es", user=MEMBER, chat=GROUP))[0]
    await world.say("/language es", chat=GROUP)
    await world.say("/language ru", chat=GROUP, topic=8)
    assert [await spoken(world, chat=GROUP, topic=n) for n in (None, 7, 8)] == ["es", "es", "ru"]
    assert await spoken(world) == "en"


async def test_the_choice_goes_with_an_export_and_with_forget(world):
    await world.start()
    await world.say("hola")
    await world.say("/language es")
    await world.say("/export")
    assert await world.say("/forget confirm") == ["Hecho. No me queda nada de este chat."]
    assert await spoken(world) == "en"
    await world.stop()
    export = next(sent.file[1].decode() for sent in world.telegram.sent if sent.file)
    config = "--config", world.config_file()
    imported = await longthread("sessions", "import", "-", *config, stdin=export)
    assert imported.code == 0, imported.err
    await world.start()
    assert await spoken(world) == "es"


async def test_a_stranger_is_refused_and_welcomed_in_their_apps_language(world):
    await world.start()
    world.telegram.languages[STRANGER] = "de"
    (refusal,) = await world.say("hallo", user=STRANGER)
    assert refusal.startswith("Ich darf noch nicht mit dir sprechen.")
    await world.restart()
    await world.say(re.search(r"/approve \w+", refusal)[0])
    assert world.telegram.texts(STRANGER)[-1].startswith("Ein Admin hat dich freigeschaltet.")
    assert world.telegram.texts(ADMIN)[-1].endswith("may now talk to me.")


async def test_telegrams_menu_follows_the_app_and_the_choice(world):
    tg = world.telegram
    await world.start(language="fr")
    await until(lambda: tg.menu_of(MEMBER).get("help") == "cette liste")
    tg.languages[MEMBER] = "de"
    await world.say("hallo", user=MEMBER)
    await until(lambda: tg.menu_of(MEMBER)["help"] == "diese Liste")
    await world.say("/language es", user=MEMBER)
    await until(lambda: tg.menu_of(MEMBER)["help"] == "esta lista")
    await world.say("/language auto", user=MEMBER)
    await until(lambda: tg.menu_of(MEMBER)["help"] == "diese Liste")
    assert tg.menu_of(ADMIN)["help"] == "cette liste"


async def test_discord_gets_every_menu_and_tells_the_apps_language_with_a_command(world):
    dc = world.discord
    dc.now, dc.locales[2001] = world.clock.now, "es-419"
    await world.start(platforms=["discord"], admins=["discord:2001"])
    world.clock.advance(1)
    await dc.slash("stop")
    assert IDLE[await until(lambda: dc.sent and dc.sent[0].text)] == "es"
    described = dc.commands["help"]["description_localizations"]
    assert (described["pt-BR"], described["zh-CN"]) == ("esta lista", "显示本列表")
    assert "it" not in described
    await dc.slash("stop", channel=dc.channel)
    assert IDLE[await until(lambda: dc.sent[1:] and dc.sent[1].text)] == "en"


async def test_a_discord_thread_follows_its_channels_choice(world):
    dc = world.discord
    dc.now = world.clock.now
    await world.start(platforms=["discord"], admins=["discord:2001"])
    world.clock.advance(1)
    await dc.say(f"{dc.mention} /language fr", channel=dc.channel)
    await until(lambda: dc.sent)
    await dc.say(f"{dc.mention} /stop", channel=dc.thread)
    assert IDLE[await until(lambda: dc.texts(dc.thread) and dc.sent[-1].text)] == "fr"
