"""A button counts only until its question is answered."""

import pytest

from bot import texts
from bot.texts import erasures
from bot.texts.questions import ANSWERED
from tests.fakes.waiting import until
from tests.world import GROUP, MEMBER


async def ask(world, command, **where):
    await world.say(command, **where)
    return world.telegram.sent[-1]


async def press(world, label, under, **how):
    before = len(world.telegram.sent)
    world.telegram.press(label, under=under, **how)
    await until(lambda: len(world.telegram.sent) > before)
    await world.daemon.settled()
    return world.telegram.sent[before].text


@pytest.mark.parametrize("typed", [False, True])
async def test_an_answered_question_erases_nothing_after_a_restart_or_beside_a_new_one(
    world, typed
):
    await world.start()
    await world.say("hello all", chat=GROUP)
    first, again = [await ask(world, "/forget", chat=GROUP) for _ in range(2)]
    await (world.say("/forget no", chat=GROUP) if typed else press(world, "Keep it", again))
    await world.restart()
    new = await ask(world, "/forget", chat=GROUP)
    for old in (first, again):
        assert await press(world, "Erase it all", old) == ANSWERED
    assert await press(world, "Erase it all", new, data="/forget confirm") == ANSWERED  # untagged
    assert world.kinds()
    assert await press(world, "Erase it all", new) == texts.FORGOTTEN
    await world.say("a new start", chat=GROUP)
    assert await press(world, "Erase it all", new) == ANSWERED
    assert world.kinds()


async def test_only_its_member_answers_forget_me(world):
    await world.start()
    await world.say("hello all", chat=GROUP, user=MEMBER)
    question = await ask(world, "/forget me", chat=GROUP, user=MEMBER)
    assert await press(world, "Keep them", question) == erasures.NOT_YOUR_BUTTON
    assert await press(world, "Keep them", question, user=MEMBER) == texts.NOT_FORGOTTEN
    assert await press(world, "Erase my words", question, user=MEMBER) == ANSWERED
    assert world.kinds() == ["context"]


async def test_a_press_without_the_right_leaves_a_choice_open(world):
    await world.start()
    question = await ask(world, "/language", chat=GROUP)
    assert "admin" in await press(world, "Español", question, user=MEMBER)
    await press(world, "Español", question)
    await press(world, "Deutsch", question)
    assert world.daemon.app.people.language_of(f"telegram:{GROUP}") == "es"


async def test_an_answered_button_is_dead_on_discord(world):
    await world.start(platforms=["discord"], admins=["discord:2001"])
    discord = world.discord
    for text in ("hello", "/forget"):
        await discord.say(f"{discord.mention} {text}", channel=discord.channel)
    await until(lambda: len(discord.texts(discord.channel)) == 2)
    for label in ("Keep it", "Erase it all"):
        await discord.press(label)
    await until(lambda: len(discord.texts(discord.channel)) == 4)
    assert discord.texts(discord.channel)[2:] == [texts.NOT_FORGOTTEN, ANSWERED]
    assert world.kinds() == ["user", "assistant"]
