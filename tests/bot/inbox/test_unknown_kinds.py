"""Messages that might be confirmed and then dropped: unknown, damaged or not yet stored."""

import sqlite3
from contextlib import closing

import pytest

from bot import texts
from bot.texts.delivery import NOT_STORED_YET, STALE_BUTTON
from channels.base import UNKNOWN_KIND
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, STRANGER, everything, said

TOLD = texts.unreadable(UNKNOWN_KIND)
ON_TELEGRAM = [{"hologram": {"depth": 3}}, {}, {"poll": {"id": 1}}, {"rich_message": {"blocks": 5}}]
ON_DISCORD = [
    {"type": 99},
    {"activity": {"type": 1}},
    {"attachments": [{"odd": 1}]},
    {"content": 5},
]


async def test_on_telegram_the_sender_is_told_each_time_if_it_was_for_the_bot(world):
    tg = world.telegram
    await world.start()
    await world.say(f"{tg.mention} hi", chat=GROUP, photo=[])
    ours = tg.sent[-1]
    for fields in ON_TELEGRAM:
        assert await world.say(None, **fields) == [TOLD]
        assert await world.say(None, chat=GROUP, reply_to=ours, **fields) == [TOLD]
        assert await world.say(None, chat=GROUP, **fields) == []
    assert "not allowed" in (await world.say(None, user=STRANGER, hologram={}))[0]
    assert len(world.model.requests) == 1


async def test_where_everything_is_answered_that_is_too(world):
    await world.start(chats={f"telegram:{GROUP}": {"require_mention": False}})
    assert await world.say(None, chat=GROUP, hologram={}) == [TOLD]


async def test_an_album_or_a_flood_of_them_does_not_flood_the_chat(world):
    await world.start(admins=[], limits={"messages_per_minute": 2})
    where = {"user": 1002, "date": 1_800_000_000, "hologram": {}}
    assert sum([len(await world.say(None, album="a", **where)) for _ in range(5)]) == 1
    assert sum([len(await world.say(None, **where)) for _ in range(5)]) == 2


@pytest.mark.parametrize(
    "news",
    [
        {"connected_website": "a.example"},
        {"write_access_allowed": {}},
        {"forum_topic_closed": {}},
        {"community_chat_added": {}},
        {"gift": {"of": "a new shape"}},
    ],
)
async def test_a_service_message_gets_no_answer(world, news):
    await world.start()
    assert await world.say(None, **news) == []


async def test_words_beside_what_is_unknown_or_broken_are_answered(world):
    await world.start()
    assert await world.say("one", reply_to_message={"poll": {"id": 1}}) == ["re: one"]
    assert await world.say("two", entities=[{"type": "bold"}]) == ["re: two"]
    assert await world.say("/start@other_bot") == ["re: /start@other_bot"]
    await world.say(None, caption="three", hologram={})
    assert texts.with_unread_attachment("three", UNKNOWN_KIND) in everything(world.last)


async def test_a_rich_message_is_answered(world):
    await world.start()
    words = {"type": "paragraph", "text": ["a ", {"type": "bold", "text": "plan"}]}
    blocks = [{"type": "blockquote", "blocks": [words]}]
    await world.say(None, rich_message={"blocks": blocks})
    assert world.telegram.texts(ADMIN) and said(world.last) == "> a plan"


async def test_a_broken_forward_is_still_no_command(world):
    await world.start()
    await world.say("/new", forward_origin={"type": "user"})
    assert world.kinds() == ["user", "assistant"]


async def test_a_press_is_read_under_a_broken_message_and_told_off_under_a_lost_one(world):
    tg = world.telegram
    await world.start()
    await world.say("/forget")
    await world.stop()
    for _ in range(2):
        tg.press(texts.FORGET_CHOICES[1].label)
    broken, lost = (update["callback_query"]["message"] for update in tg.unconfirmed)
    broken["poll"], lost["date"] = {"id": 1}, 0
    await world.start()
    await until(lambda: len(tg.answered) == 2)
    await world.daemon.settled()
    assert (tg.texts(ADMIN)[1:], tg.toasts) == ([texts.NOT_FORGOTTEN], [STALE_BUTTON])


@pytest.mark.parametrize("missed", [False, True])
async def test_on_discord_too_whether_live_or_from_the_history(world, missed):
    dc = world.discord
    dc.now = world.clock.now
    await world.start(platforms=["discord"])
    if missed:
        await world.stop()
    world.clock.advance(1)
    for fields in ON_DISCORD:
        chat = await dc.say("", wait=False, **fields)
        await dc.say("", channel=dc.channel, wait=False, **fields)
    await dc.say("", wait=False, type=6)  # a pin
    await dc.say("one", wait=False, type=99, sticker_items=[{"odd": 1}])
    if missed:
        await world.start(platforms=["discord"])
    await until(lambda: "re: one" in dc.texts(chat))
    assert [sent.text for sent in dc.sent] == [TOLD] * len(ON_DISCORD) + ["re: one"]


async def test_a_slash_command_that_cannot_be_stored_yet_is_not_confirmed(world):
    dc = world.discord
    await world.start(platforms=["discord"])
    await until(lambda: dc.commands)
    with closing(sqlite3.connect(world.data / "longthread.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        used = await dc.slash("whoami")
        receipt = await until(lambda: used.answer)
    assert receipt["data"]["content"] == NOT_STORED_YET
    assert "discord:2001" in (await until(lambda: dc.sent))[0].text
