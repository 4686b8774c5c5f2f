"""A `[chats]` table applies to the chats beneath it, and the nearest wins."""

from functools import partial

import pytest

from bot import texts
from bot.config.load import settings_from
from bot.texts.language import speaking
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.waiting import until
from tests.world import GROUP, calling, everything

SERVER, CHANNEL, THREAD = FakeDiscord.guild, FakeDiscord.channel, FakeDiscord.thread
AGENTS = {name: {"system_prompt": f"You are the {name}."} for name in ("host", "tutor", "judge")}


def options(chats):
    tables = {f"discord:{place}": keys for place, keys in chats.items()}
    return {"platforms": ["discord"], "agents": AGENTS, "chats": tables}


async def answer(world, post):
    before = len(world.discord.sent)
    chat = await post()
    await until(lambda: world.discord.sent[before:])
    await world.daemon.settled()
    return chat


async def persona(world, channel):
    say = partial(world.discord.say, f"{world.discord.mention} hi", channel=channel)
    await answer(world, say)
    return next((name for name in AGENTS if f"the {name}." in world.last.system), None)


async def test_the_nearest_table_wins_also_after_a_reload(world):
    chats = {SERVER: {"agent": "host"}, CHANNEL: {"agent": "tutor"}}
    await world.start(**options(chats))
    places = world.discord.other_channel, CHANNEL, THREAD, None
    assert [await persona(world, p) for p in places] == ["host", "tutor", "tutor", None]
    chats = {SERVER: {"agent": "tutor"}, CHANNEL: {"notices": False}, THREAD: {"agent": "judge"}}
    await world.daemon.reload(settings_from(world.config(**options(chats))))
    assert [await persona(world, p) for p in places] == ["tutor", "tutor", "judge", None]


async def test_each_key_comes_from_its_own_nearest_table_for_a_new_forum_post(world):
    server = {"agent": "host", "timezone": "Asia/Tokyo", "require_mention": True}
    await world.start(**options({SERVER: server, FakeDiscord.forum: {"require_mention": False}}))
    post = await answer(world, partial(world.discord.post, "Help", "no mention here"))
    assert "the host." in world.last.system
    assert world.daemon.app.people.zone_of_chat(f"discord:{post}").key == "Asia/Tokyo"


@pytest.mark.parametrize("user", [2001, 6666])
async def test_the_first_command_in_a_thread_is_answered_in_the_servers_language(world, user):
    await world.start(admins=["discord:2001"], **options({SERVER: {"language": "de"}}))
    await answer(world, partial(world.discord.slash, "new", user=user, channel=THREAD))
    with speaking("de"):
        expected = str(texts.NEW) if user == 2001 else texts.stranger("discord:6666", str(THREAD))
    assert world.discord.texts(THREAD) == [expected]


@pytest.mark.parametrize("stored_by_the_release", [False, True])
async def test_a_job_in_a_thread_has_the_persona_after_a_restart(world, stored_by_the_release):
    await world.start(**options({CHANNEL: {"agent": "tutor"}}))
    job = {"action": "add", "prompt": "set a quiz", "cron": "0 * * * *"}
    world.model.respond = calling(("schedule", job))
    await persona(world, THREAD)
    if stored_by_the_release:
        world.change("DELETE FROM marks WHERE name LIKE 'parents:%'")
    await world.restart()
    world.model.respond = lambda seen: "a quiz"
    world.clock.advance(3600)
    await until(lambda: any("a quiz" in text for text in world.discord.texts(THREAD)))
    assert "set a quiz" in everything(world.last)
    assert "the tutor." in world.last.system


async def test_a_telegram_topic_has_its_groups_persona_unless_it_has_its_own(world):
    chats = {f"telegram:{GROUP}": {"agent": "host", "require_mention": False}}
    await world.start(agents=AGENTS, chats=chats | {f"telegram:{GROUP}:8": {"agent": "judge"}})
    for topic, name in ((7, "host"), (8, "judge")):
        await world.say("hi", chat=GROUP, topic=topic)
        assert f"the {name}." in world.last.system
