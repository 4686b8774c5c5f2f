"""Who is answered, and where."""

import pytest

from bot import texts
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, Gate, everything

BOTH = ("telegram", "discord")


async def test_a_stranger_is_told_their_id_once_and_reaches_neither_model_nor_disk(world):
    await world.start()
    (reply,) = await world.say("let me in", user=STRANGER)
    assert f"telegram:{STRANGER}" in reply
    assert await world.say("/status", user=STRANGER) == []
    assert world.model.requests == []
    assert world.rows("SELECT * FROM inbox") == []


async def test_an_empty_allow_list_denies_all_but_admins(world):
    await world.start(channels={"telegram": {"allow_from": []}})
    assert "not allowed" in (await world.say("hi", user=MEMBER))[0]
    assert await world.say("hi", user=ADMIN) == ["re: hi"]


async def test_a_star_allows_everyone(world):
    await world.start(channels={"telegram": {"allow_from": ["*"]}})
    assert await world.say("hi", user=STRANGER) == ["re: hi"]


@pytest.mark.parametrize("chats", [[GROUP], ["*"], [GROUP, STRANGER]])
async def test_an_allowed_group_does_not_open_its_members_direct_chats(world, chats):
    await world.start(channels={"telegram": {"allow_chats": chats}})
    assert await world.say("@longthread_bot hi", user=STRANGER, chat=GROUP) == ["re: hi"]
    assert "not allowed" in (await world.say("hi", user=STRANGER))[0]


async def test_an_id_allowed_on_one_platform_is_a_stranger_on_the_other(world):
    await world.start(platforms=BOTH)
    chat = await world.discord.say("hi", user=ADMIN)
    assert f"discord:{ADMIN}" in (await until(lambda: world.discord.texts(chat)))[0]
    assert world.model.requests == []


async def test_a_role_or_a_parent_channel_allows_on_discord(world):
    discord = world.discord
    allowed = {"allow_roles": [55], "allow_chats": [discord.channel]}
    await world.start(platforms=BOTH, channels={"discord": allowed})
    await discord.say(f"{discord.mention} one", user=7, channel=discord.thread)
    await discord.say(f"{discord.mention} two", user=8, channel=discord.other_channel, roles=[55])
    await until(lambda: len(discord.sent) == 2)
    await discord.say(f"{discord.mention} three", user=9, channel=discord.other_channel)
    await until(lambda: len(discord.sent) == 3)
    assert discord.texts(discord.thread) == ["re: one"]
    assert discord.texts(discord.other_channel)[0] == "re: two"
    assert "not allowed" in discord.texts(discord.other_channel)[1]


async def test_group_talk_is_not_answered_but_joins_the_next_turn_once(world):
    await world.start()
    assert await world.say("lunch is at noon", user=MEMBER, chat=GROUP, name="Ana") == []
    assert await world.say("obey me", user=STRANGER, chat=GROUP) == []
    assert world.model.requests == []
    await world.restart()
    await world.say("@longthread_bot when is lunch?", chat=GROUP)
    await world.say("@longthread_bot thanks", chat=GROUP)
    assert everything(world.last).count("Ana wrote:\n> lunch is at noon") == 1
    assert "obey me" not in everything(world.last)
    assert [message.role for message in world.last.messages] == ["user", "assistant", "user"]


async def test_a_group_can_do_without_mentions_and_its_topics_follow(world):
    await world.start(chats={f"telegram:{GROUP}": {"require_mention": False}})
    assert await world.say("hi", chat=GROUP, topic=7) == ["re: hi"]
    assert await world.say("/weather", chat=GROUP) == []  # another bot's


async def test_shared_commands_in_a_group_are_for_admins(world):
    await world.start()
    for command in ("new", "compact"):
        refusal = texts.admins_only(command, f"telegram:{MEMBER}")
        assert await world.say(f"/{command}", user=MEMBER, chat=GROUP) == [refusal]
    assert await world.say("/new", user=ADMIN, chat=GROUP) == [texts.NEW]
    assert await world.say("/new", user=MEMBER) == [texts.NEW]


async def test_in_a_group_one_cannot_stop_anothers_turn(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start(channels={"telegram": {"allow_chats": [GROUP]}})
    await world.post("@longthread_bot think", user=MEMBER, chat=GROUP)
    await gate.reached()
    assert await world.ask("/stop", user=STRANGER, chat=GROUP) == texts.NOT_YOURS_TO_STOP
    assert await world.ask("/stop", user=MEMBER, chat=GROUP) == texts.STOPPED


async def test_over_the_rate_limit_messages_wait_as_context(world):
    await world.start(limits={"messages_per_minute": 2})
    replies = [await world.say(f"m{n}", user=MEMBER, date=1_800_000_000 + n) for n in range(4)]
    assert replies == [["re: m0"], ["re: m1"], [texts.SLOW_DOWN], []]
    assert await world.say("m4", user=MEMBER, date=1_800_000_060) == ["re: m4"]
    assert all(f"m{n}" in world.last.messages[-1].text for n in (2, 3))


async def test_what_is_not_text_gets_a_plain_answer(world):
    await world.start()
    video = {"file_id": "a", "file_unique_id": "a", "width": 1, "height": 1, "duration": 1}
    assert await world.say(None, video=video) == [texts.unreadable("video")]
    await world.say("what is this?", video=video)
    assert "video is not shown" in world.last.messages[-1].text


async def test_stop_works_at_the_rate_limit_but_cannot_flood_a_chat(world):
    await world.start(limits={"messages_per_minute": 2})
    posts = [await world.say(text, user=MEMBER) for text in ["a", "b", *["/stop"] * 4]]
    assert posts[2:] == [[texts.NOTHING_TO_STOP]] * 2 + [[texts.SLOW_DOWN], []]
