"""Direct messages to a Telegram channel, where each person has a topic."""

import pytest

from bot import texts
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER, STRANGER, calling, everything

CHAT = -2_070_000_000_001
REMINDER = {"action": "add", "prompt": "tea", "delay": "10m"}
OPEN = {"telegram": {"allow_chats": [CHAT]}}


@pytest.fixture
def write(world):
    """Returns the topic and the text of all that the bot then posts."""

    async def write(text, user, **more):
        tg, before = world.telegram, len(world.telegram.sent)
        tg.write_to_channel(text, user, CHAT, **more)
        await until(lambda: not tg.unconfirmed)
        await world.daemon.settled()
        assert tg.refused == []
        return [(sent.topic, sent.text) for sent in tg.sent[before:]]

    return write


async def test_each_person_has_a_session_and_the_rights_of_a_direct_chat(world, write):
    tg, far = world.telegram, 2**40
    await world.start(channels=OPEN)
    assert await write("my secret", MEMBER) == [(MEMBER, "re: my secret")]
    assert await write("hello", far) == [(far, "re: hello")]
    assert "secret" not in everything(world.last)
    assert f"telegram:{CHAT}:{far}" in (await write("/whoami", far))[0][1]
    await write("/export", far)
    assert (tg.sent[-1].topic, bool(tg.sent[-1].file)) == (far, True)
    await write("/forget", far)
    tg.press(texts.FORGET_CHOICES[0].label, far)
    await until(lambda: tg.sent[-1].text == texts.FORGOTTEN)
    assert (tg.sent[-1].topic, world.kinds()) == (far, ["user", "assistant"])


async def test_a_message_that_is_read_only_in_part_stays_in_its_persons_topic(world):
    tg = world.telegram
    await world.start()
    await world.stop()
    tg.write_to_channel("hi", MEMBER, CHAT)
    tg.unconfirmed[0]["message"]["direct_messages_topic"]["user"] = {"odd": 1}
    await world.start()
    [sent] = await until(lambda: tg.sent)
    assert (sent.topic, sent.text) == (MEMBER, "re: hi")


async def test_a_stranger_is_refused_and_can_pair_there(world, write):
    await world.start()
    [(topic, refusal)] = await write("hi", STRANGER)
    assert (topic, f"{CHAT} to allow_chats" in refusal) == (STRANGER, True)
    await world.say(refusal[refusal.index("/approve") :])
    assert await write("hi", STRANGER) == [(STRANGER, "re: hi")]


async def test_what_the_channels_admin_writes_to_the_person_is_only_overheard(world, write):
    await world.start(channels=OPEN)
    channel = {"sender_chat": {"id": -1009, "type": "channel", "title": "Shop"}}
    assert await write("we open at nine", 136817688, to=MEMBER, **channel) == []
    await write("when?", MEMBER)
    assert "we open at nine" in everything(world.last)


async def test_a_preview_goes_to_the_topic_and_no_typing_is_tried(world, write):
    tg = world.telegram
    await world.start()
    await write("hi", MEMBER)
    channel, session = world.daemon.app.listeners.channels[0], f"telegram:{CHAT}:{MEMBER}"
    await channel.show_typing(session)
    handle = await channel.preview(session, channel.render("so")[0], "")
    await channel.preview(session, channel.render("so far")[0], handle)
    assert [(sent.topic, sent.text) for sent in tg.visible(CHAT)[1:]] == [(MEMBER, "so far")]
    await channel.withdraw(session, handle)
    assert tg.visible(CHAT)[1:] == tg.typing == tg.drafts == tg.refused == []


async def test_a_reminder_of_someone_let_in_by_the_chat_arrives_after_a_restart(world, write):
    tg = world.telegram
    world.model.respond = calling(("schedule", REMINDER))
    await world.start(channels=OPEN)
    await write("remind me", STRANGER)
    await world.stop()
    world.model.respond = lambda seen: "Time for tea."
    world.clock.advance(3600)
    await world.start(channels=OPEN)
    await until(lambda: "tea" in tg.sent[-1].text)
    assert (tg.sent[-1].topic, tg.refused) == (STRANGER, [])


async def test_a_persons_zone_is_that_of_their_topic_alone_also_after_a_restart(world, write):
    await world.start(channels=OPEN)
    for user in (MEMBER, STRANGER):
        await write("pears", user, date=int(world.clock.now()))
    await write("/tz Asia/Tokyo", MEMBER)
    for _ in range(2):
        assert " 21:00" in (await write("/search pears", MEMBER))[0][1]
        assert " 12:00" in (await write("/search pears", STRANGER))[0][1]
        await world.restart()


async def test_a_configured_job_can_post_before_anyone_has_written(world):
    tg = world.telegram
    tg.direct_chats.add(CHAT)
    tg.open_chat(CHAT, ADMIN)
    job = {
        "name": "news",
        "every": "1h",
        "prompt": "news",
        "deliver_to": f"telegram:{CHAT}:{ADMIN}",
    }
    await world.start(jobs=[job])
    await until(lambda: world.clock.alarms)
    world.clock.advance(3600)
    [sent] = await until(lambda: tg.sent)
    assert (sent.chat, sent.topic, sent.text) == (CHAT, ADMIN, "re: news")
