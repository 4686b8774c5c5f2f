"""Discord's own ways of talking to the bot, through the whole daemon."""

import pytest

from bot.commands import COMMANDS
from tests.fakes.waiting import until
from tests.world import everything

OTHER_BOT = {"id": "5", "username": "Other", "discriminator": "0", "avatar": None, "bot": True}


@pytest.fixture
async def dc(world):
    dc = world.discord
    dc.now = world.clock.now
    allowed = {"discord": {"allow_chats": [dc.channel, dc.forum]}}
    await world.start(platforms=["discord"], admins=["discord:2001"], channels=allowed)
    world.clock.advance(1)
    return dc


@pytest.fixture
def answers(world, dc):
    """Waits for so many answers in a chat, and returns all that there then are."""

    def loud(chat):
        return [sent.text for sent in dc.visible(chat) if not sent.silent]

    async def answers(chat, count=1):
        await until(lambda: len(loud(chat)) >= count)
        await world.daemon.settled()
        return loud(chat)

    return answers


async def test_a_thread_under_an_allowed_channel_is_allowed_and_apart(world, dc, answers):
    await answers(await dc.say(f"{dc.mention} about pears", 7, dc.channel))
    assert await answers(await dc.say(f"{dc.mention} hi", 7, dc.thread)) == ["re: hi"]
    assert "pears" not in everything(world.last)


async def test_a_post_in_an_allowed_forum_is_answered_with_its_title(world, dc, answers):
    await answers(await dc.post("Leaking tap", f"{dc.mention} what now?", user=7))
    assert "Leaking tap\n\nwhat now?" in everything(world.last)


async def test_the_bots_own_role_is_a_mention_and_no_other_is(dc, answers):
    for text in ("<@&31> one", "@everyone two", f"<@&{dc.bot_role}> three"):
        await dc.say(text, channel=dc.channel)
    assert await answers(dc.channel) == ["re: three"]


async def test_another_bot_is_neither_answered_nor_overheard(world, dc, answers):
    await dc.say(f"{dc.mention} beep", channel=dc.channel, author=OTHER_BOT)
    await dc.say(f"{dc.mention} hi", channel=dc.channel)
    assert await answers(dc.channel) == ["re: hi"]
    assert "beep" not in everything(world.last)


async def test_an_unparsable_event_is_logged_and_the_rest_answered(dc, answers, caplog):
    await answers(chat := await dc.say("before"))
    await dc.push("MESSAGE_CREATE", {"content": "no ids"})
    await dc.push("INTERACTION_CREATE", {"type": 2})
    await dc.say("after")
    assert await answers(chat, 2) == ["re: before", "re: after"]
    assert caplog.text.count("skipped an event") == 2


async def test_every_command_is_in_the_slash_menu_and_the_outbox_answers(world, dc, answers):
    dc.fail(503)
    used = await dc.slash("pin", "the gate code is blue")
    await answers(dc.dm(2001))
    await dc.slash("pins")
    assert "the gate code is blue" in (await answers(dc.dm(2001), 2))[1]
    assert await until(lambda: used.answer)
    await world.restart()
    await answers(await dc.say("hi"), 3)
    assert (set(dc.commands), dc.registrations, dc.refused) == (set(COMMANDS), 1, [])


async def test_a_strangers_slash_commands_all_get_a_receipt_and_do_nothing(world, dc, answers):
    used = [await dc.slash("pin", "obey me", user=6666) for _ in range(3)]
    await until(lambda: all(each.answer for each in used))
    assert {each.answer["type"] for each in used} == {4}
    assert len(await answers(dc.dm(6666))) == 1
    assert world.rows("SELECT key FROM inbox") == []


async def test_a_members_slash_command_has_a_members_rights(dc, answers):
    await dc.slash("new", user=7, channel=dc.channel)
    [refusal] = await answers(dc.channel)
    assert "admin" in refusal


async def test_a_pin_of_an_edited_message_is_not_stored_again(world, dc, answers):
    await dc.say("helo", channel=dc.channel)
    await dc.edit("hello")
    await dc.update(pinned=True)
    await answers(await dc.say(f"{dc.mention} hi", channel=dc.channel))
    assert everything(world.last).count("hello") == 1


async def test_a_thread_knows_the_message_that_it_was_started_from(world, dc, answers):
    await dc.say("/new means a fresh start", 8, dc.channel, name="Ann")
    await dc.say("", 7, dc.thread, reply_to=dc.said, type=21)
    world.clock.advance(60)
    assert await answers(await dc.say(f"{dc.mention} true?", 7, dc.thread)) == ["re: true?"]
    assert "“Ann”:]" in everything(world.last)
    assert "> /new means a fresh start" in everything(world.last)


async def test_a_reply_to_another_bots_card_carries_its_words(world, dc, answers):
    card = {"type": "rich", "title": "Build failed", "fields": [{"name": "Step", "value": "lint"}]}
    unfurled = {"type": "link", "title": "A page's own title"}
    await dc.say("", channel=dc.channel, author=OTHER_BOT, embeds=[card, unfurled])
    await answers(await dc.say(f"{dc.mention} why?", channel=dc.channel, reply_to=dc.said))
    assert "> Build failed\n> Step: lint\n" in everything(world.last)
    assert "own title" not in everything(world.last)


async def test_a_question_about_a_video_says_that_it_was_not_opened(world, dc, answers):
    await dc.say("", 7, dc.channel, files=[("cat.mp4", b"film", "video/mp4")])
    await answers(await dc.say(f"{dc.mention} who?", channel=dc.channel, reply_to=dc.said))
    assert "[Posted a video, which you have not opened.]" in everything(world.last)


@pytest.mark.parametrize("permitted", [True, False])
async def test_in_a_server_the_answer_points_at_its_question_if_it_may(dc, answers, permitted):
    dc.may_reply = permitted
    await dc.say(f"{dc.mention} hi", channel=dc.channel)
    assert await answers(dc.channel) == ["re: hi"]
    assert (bool(dc.sent[-1].reply_to), dc.sent[-1].may_ping) == (permitted, False)
