"""Files, forwards, edits and presses."""

import asyncio
import logging
import traceback
from dataclasses import replace

import pytest

from channels.base import FetchFailed, MenuItem, TooLarge
from runtime.messages import Attachment, Button, Media
from runtime.store.base import StoreError
from tests.channels import telegram_harness as harness
from tests.fakes.proxy import PASSWORD, SCHEMES, FakeProxy
from tests.fakes.waiting import until

tg, start, bot = harness.tg, harness.start, harness.bot
GROUP = -100123
FILE = {"file_id": "f", "file_unique_id": "u"}
PLACE = {"latitude": 38.7, "longitude": -9.14}
STICKER = FILE | {"type": "regular", "width": 1, "height": 1, "is_animated": 0, "is_video": 0}
YES = [Button("Yes", "/forget now")]


async def test_photos_documents_and_sound_can_be_fetched(tg, bot):
    tg.say("look", photo=b"jpeg")
    tg.say(None, document=("a.pdf", b"%PDF", "application/pdf"))
    tg.say(None, voice=b"ogg")
    tg.say(None, audio=("talk.mp3", b"mp3", "audio/mpeg"))
    got = await bot.heard()
    files = [file for incoming in got for file in incoming.message.attachments]
    assert [(f.kind, f.name, f.media_type, f.size) for f in files] == [
        (Media.PHOTO, "", "image/jpeg", 4),
        (Media.FILE, "a.pdf", "application/pdf", 4),
        (Media.VOICE, "", "audio/ogg", 3),
        (Media.VOICE, "talk.mp3", "audio/mpeg", 3),
    ]
    assert [await bot.channel.fetch(f, 4) for f in files] == [b"jpeg", b"%PDF", b"ogg", b"mp3"]
    assert {incoming.attachment for incoming in got} == {""}


@pytest.mark.parametrize(("sides", "chosen"), [([2560, 90, 1280, 800], 1280), ([4000, 2560], 2560)])
async def test_a_photo_comes_in_a_size_that_a_model_can_use(tg, bot, sides, chosen):
    tg.say(None, photo=[FILE | {"file_id": str(n), "width": n // 2, "height": n} for n in sides])
    [incoming] = await bot.heard()
    assert [file.ref for file in incoming.message.attachments] == [str(chosen)]


async def test_a_reply_brings_the_file_that_it_asks_about(tg, bot):
    tg.say("my cat", chat=GROUP, photo=b"cat")
    tg.say(f"{tg.mention} what is this?", user=1002, chat=GROUP, reply_to=tg.said[0])
    _, asked = await bot.heard()
    assert (asked.message.addressed, asked.message.quoted) == (True, "my cat")
    assert [await bot.channel.fetch(file, 9) for file in asked.message.attachments] == [b"cat"]


async def test_a_file_is_too_large_by_its_label_its_bytes_or_telegrams_word(tg, bot):
    tg.say(None, voice=bytes(300_000))
    [file] = (await bot.heard())[0].message.attachments
    with pytest.raises(TooLarge):
        await bot.channel.fetch(file, 299_999)
    assert "getFile" not in tg.calls
    with pytest.raises(TooLarge):
        await bot.channel.fetch(replace(file, size=0), 299_999)
    tg.download_limit = 10
    with pytest.raises(TooLarge):
        await bot.channel.fetch(file, 300_000)


@pytest.mark.parametrize("on", ["file", "download"])
@pytest.mark.parametrize("fault", [400, 429, 500, "drop", "page"])
async def test_a_failed_download_shows_neither_token_nor_address(tg, start, caplog, on, fault):
    caplog.set_level(logging.DEBUG)
    tg.files["a"] = b"data"
    tg.fail(fault, 2, on=on)
    with pytest.raises(FetchFailed) as raised:
        await start().channel.fetch(Attachment(Media.FILE, "a"), 9)
    assert type(raised.value) is FetchFailed
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "fake-telegram-token" not in shown
    assert f"{tg.url}/file" not in shown


async def test_a_path_that_leaves_the_servers_files_is_not_followed(tg, bot):
    tg.files["../a"] = b"data"
    with pytest.raises(FetchFailed, match="does not serve"):
        await bot.channel.fetch(Attachment(Media.FILE, "../a"), 9)


async def test_album_items_and_long_pieces_may_be_continued(tg, bot):
    tg.say("trip", photo=b"1", album="a")
    tg.say(None, photo=b"2")
    tg.say("😀" * 2048)
    tg.say("the end")
    assert [got.message.continued for got in await bot.heard()] == [True, False, True, False]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"sticker": STICKER | {"emoji": "👍"}}, "[sticker: 👍]"),
        ({"sticker": STICKER}, "[sticker]"),
        ({"location": PLACE}, "[location: 38.70000, -9.14000]"),
        (
            {"location": PLACE, "venue": {"location": PLACE, "title": "Café", "address": "Rua 1"}},
            "[location: Café, Rua 1, 38.70000, -9.14000]",
        ),
        ({"contact": {"first_name": "Ada", "phone_number": "+100"}}, "[contact: Ada, +100]"),
    ],
)
async def test_what_is_as_good_as_text_becomes_text(tg, bot, fields, text):
    tg.say(None, **fields)
    [incoming] = await bot.heard()
    assert (incoming.message.text, incoming.attachment) == (text, "")


async def test_hidden_link_targets_are_kept(tg, bot):
    entities = [
        {"type": "mention", "offset": 0, "length": 15},
        {"type": "text_link", "offset": 19, "length": 4, "url": "https://a.example/"},
        {"type": "text_link", "offset": 27, "length": 4, "url": "https://b.example/"},
    ]
    tg.say(f"{tg.mention} 😀 this or that?", chat=GROUP, entities=entities)
    [incoming] = await bot.heard()
    assert incoming.message.text == "😀 this (https://a.example/) or that (https://b.example/)?"
    assert incoming.message.addressed


@pytest.mark.parametrize("text", ["@longthread_bot hi", "/new@longthread_bot", "/new@other_bot"])
async def test_forwarded_words_address_nobody(tg, bot, text):
    tg.say(text, chat=GROUP, forward_from="Ada")
    [got] = await bot.heard()
    assert (got.message.text, got.message.addressed, got.forwarded_from) == (text, False, "Ada")


async def test_every_kind_of_origin_has_a_name(tg, bot):
    news = {"id": -1009, "type": "channel", "title": "News"}
    for origin in (
        {"type": "hidden_user", "sender_user_name": "Ada"},
        {"type": "chat", "sender_chat": news},
        {"type": "channel", "chat": news, "message_id": 1},
        {"type": "not invented yet"},
    ):
        tg.say("hi", forward_origin=origin | {"date": 1})
    assert [got.forwarded_from for got in await bot.heard()] == ["Ada", "News", "News", "someone"]


async def test_an_edit_is_a_message_of_its_own_unless_it_changes_no_text(tg, bot):
    tg.say("teh plan", chat=GROUP)
    tg.edit(None, after=2)
    tg.edit(f"{tg.mention} teh plan", after=7)
    tg.edit(f"{tg.mention} teh plan", after=8)
    tg.say(None, location=PLACE | {"live_period": 900})
    tg.edit(None, location={"latitude": 1, "longitude": 2, "live_period": 900})
    first, edit, _ = await bot.heard()
    assert (first.edited_after, edit.edited_after, edit.message.addressed) == (None, 7, True)
    assert edit.message.at == first.message.at + 7
    assert edit.message.key != first.message.key


async def test_an_edit_reported_again_after_a_restart_has_the_same_key(tg, bot, start):
    tg.say("one")
    tg.edit("two")
    _, edit = await bot.heard()
    tg.edit("two")
    assert await start().heard() == [edit]


async def test_an_edit_that_the_store_refused_is_not_taken_for_a_repeat(tg, bot):
    async def flaky(batch):
        if not bot.clock.sleeps:
            raise StoreError("disk full")
        await bot.receive(batch)

    tg.say("one")
    await bot.heard()
    tg.edit("two")
    async with bot.running(flaky):
        await until(lambda: not tg.unconfirmed)
    assert [got.message.text for got in bot.got] == ["one", "two"]


async def test_a_press_is_answered_once_stored_and_takes_private_buttons_away(tg, bot):
    stored = asyncio.Event()

    async def slow(batch):
        await bot.receive(batch)
        await stored.wait()

    await bot.send(buttons=YES)
    press = tg.press("Yes")
    async with bot.running(slow):
        await until(lambda: bot.got)
        await bot.send(text="a call that began later")
        assert "answerCallbackQuery" not in tg.calls
        stored.set()
        await until(lambda: tg.edits)
    message = bot.got[0].message
    assert (message.text, message.addressed, message.at) == ("/forget now", True, bot.clock.now())
    assert (tg.answered, tg.visible(1001)[0].buttons, tg.refused) == ([press], (), [])


async def test_in_a_group_each_press_is_its_pressers_and_the_buttons_stay(tg, bot):
    tg.open_chat(GROUP, 7)
    await bot.send(f"telegram:{GROUP}:7", buttons=YES)
    for user in (1002, 1001):
        tg.press("Yes", user)
    one, two = await bot.heard()
    await until(lambda: len(tg.answered) == 2)
    assert (one.message.sender, two.message.sender) == ("telegram:1002", "telegram:1001")
    assert (one.message.session_id, one.places) == (f"telegram:{GROUP}:7", (str(GROUP),))
    assert one.message.in_group
    assert one.message.key != two.message.key
    assert "editMessageReplyMarkup" not in tg.calls


async def test_a_press_that_is_no_command_or_has_no_place_is_only_answered(tg, bot):
    tg.open_chat(GROUP)
    await bot.send(f"telegram:{GROUP}", buttons=YES)
    for data in ("tell me a story", "/etc/hosts", "/new\nmore"):
        tg.press("Yes", data=data)
    tg.press("Yes", user=1087968824)
    tg.press("Yes")
    tg.unconfirmed[-1]["callback_query"]["message"] = {
        "chat": {"id": GROUP, "type": "supergroup"},
        "message_id": 1,
        "date": 0,
    }
    assert await bot.heard() == []
    await until(lambda: len(tg.answered) == 5)


@pytest.mark.parametrize(
    "update",
    [
        {"callback_query": {"id": "1", "chat_instance": "1", "from": None, "message": {"date": 0}}},
        {"callback_query": {"id": "1", "chat_instance": "1", "from": None}},
        {"message": {"message_id": 1, "date": 1, "migrate_to_chat_id": -2}},
        {
            "message": {
                "message_id": 1,
                "date": 1,
                "chat": {"id": -1, "type": "group"},
                "migrate_to_chat_id": "x",
            }
        },
        {"edited_message": {"message_id": 1, "date": 1, "text": 5}},
    ],
)
async def test_a_malformed_press_move_or_edit_holds_nothing_up(tg, start, store, update):
    tg.push(**update)
    tg.say("after")
    assert [got.message.text for got in await start(store=store).heard()] == ["after"]
    assert await store.marks("telegram:") == {}


async def test_the_menu_is_set_and_its_failure_is_harmless(tg, start):
    menu = [MenuItem("status", "word " * 99, False)]
    tg.fail(500, on="menu")
    tg.say("hi")
    bot = start(menu=menu)
    assert len(await bot.heard()) == 1
    await until(lambda: "setMyCommands" in tg.calls)
    assert (tg.commands, bot.clock.sleeps) == ([], [])
    async with start(menu=menu).running():
        await until(lambda: tg.commands)
    assert tg.commands == [("status", ("word " * 51).strip())]


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_everything_goes_through_the_proxy(tg, start, scheme):
    async with FakeProxy(scheme) as proxy:
        bot = start(proxy=proxy.url)
        tg.say(None, voice=b"ogg")
        [incoming] = await bot.heard()
        assert await bot.channel.fetch(incoming.message.attachments[0], 9) == b"ogg"
        assert set(proxy.targets) == {tg.url.removeprefix("http://")}
        await bot.channel.close()


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_proxy_that_refuses_is_named_and_not_bypassed(tg, start, caplog, scheme):
    async with FakeProxy(scheme) as proxy:
        bot = start(proxy=proxy.url.replace(f"bot:{PASSWORD}", "nobody:wr0ng-word"))
        async with bot.running():
            await until(lambda: bot.clock.sleeps)
            assert "the proxy failed" in bot.channel.problem
        with pytest.raises(FetchFailed):
            await bot.channel.fetch(Attachment(Media.FILE, "a"), 9)
    assert tg.calls == []
    assert "wr0ng-word" not in caplog.text
