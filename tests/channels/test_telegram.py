import asyncio
import logging
import math
import traceback

import aiohttp
import pytest
from pydantic import ValidationError

from channels.base import MAX_FILE_BYTES, UNSTORED, SendLater, SendRefused
from channels.settings import TelegramSettings
from channels.telegram.poller import RIVAL_GONE_AFTER
from runtime.errors import StartError
from runtime.messages import File
from runtime.store.base import StoreError
from tests.channels import telegram_harness as harness
from tests.fakes.telegram_api import FakeTelegram
from tests.fakes.waiting import until

pytestmark = pytest.mark.filterwarnings("error::telegram.warnings.PTBUserWarning")

tg, start, bot = harness.tg, harness.start, harness.bot
GROUP = -100123
FILE = {"file_id": "f", "file_unique_id": "u"}
CLIP = FILE | {"width": 1, "height": 1, "duration": 1}


@pytest.mark.parametrize(
    ("given", "ids"),
    [([1, " 02 ", -3], {"1", "2", "-3"}), ("1, 2", {"1", "2"}), (7, {"7"}), ("*", {"*"})],
)
def test_ids_are_numbers_or_strings(given, ids):
    assert TelegramSettings(token="t", allow_from=given).allow_from == ids


@pytest.mark.parametrize("given", [True, [True], 1.5, [1.0], ["@hunter2"], "1,hunter2", [[1]]])
def test_what_is_not_an_id_is_refused_and_not_echoed(given):
    with pytest.raises(ValidationError, match="numeric ids") as raised:
        TelegramSettings(token="t", allow_chats=given)
    assert "hunter2" not in str(raised.value)


def test_a_base_url_with_the_bot_suffix_is_refused():
    with pytest.raises(ValidationError, match="before /bot"):
        TelegramSettings(token="t", api_base_url="http://127.0.0.1:8081/bot")


async def test_a_direct_message(tg, bot):
    tg.say("hello", name="Ada", date=1_800_000_000)
    [incoming] = await bot.heard()
    message = incoming.message
    assert (message.session_id, message.sender) == ("telegram:1001", "telegram:1001")
    assert (message.speaker, message.text, message.at) == ("Ada", "hello", 1_800_000_000)
    assert message.addressed
    assert (incoming.message.in_group, incoming.places, incoming.attachment) == (
        False,
        ("1001",),
        "",
    )
    assert bot.channel.owns(message.session_id)
    assert not bot.channel.owns("discord:1001")


@pytest.mark.parametrize(
    ("said", "text", "addressed"),
    [
        ("just talking", "just talking", False),
        ("@longthread_bot hi", "hi", True),
        ("😀😀 @LongThread_Bot hi", "😀😀 @LongThread_Bot hi", True),
        ("\ud83d @longthread_bot", "\ufffd @longthread_bot", True),
        ("@longthread_bot", "@longthread_bot", True),
        ("@longthread_bot /status", "/status", True),
        ("@longthread_bot2 hi", "@longthread_bot2 hi", False),
        ("me@longthread_bot", "me@longthread_bot", False),
        ("/compact@LONGTHREAD_bot the plan", "/compact the plan", True),
        ("/status", "/status", False),
    ],
)
async def test_who_a_group_message_is_for(tg, bot, said, text, addressed):
    tg.say(said, chat=GROUP)
    [incoming] = await bot.heard()
    assert (incoming.message.text, incoming.message.addressed) == (text, addressed)
    assert (incoming.message.in_group, incoming.places) == (True, (str(GROUP),))


async def test_a_mention_by_id_counts(tg, bot):
    entity = {"type": "text_mention", "offset": 0, "length": 3, "user": tg.me}
    tg.say("Bot, hi", chat=GROUP, entities=[entity])
    [incoming] = await bot.heard()
    assert (incoming.message.text, incoming.message.addressed) == ("hi", True)


async def test_topics_and_replies(tg, bot):
    tg.open_chat(GROUP)
    await bot.send(f"telegram:{GROUP}")
    tg.say("in a topic", chat=GROUP, topic=7)
    tg.say("a reply in a topic", chat=GROUP, topic=7, reply_to=tg.sent[0])
    tg.say("a reply, which has a thread id", chat=GROUP, reply_to=tg.sent[0])
    tg.say("in General", chat=GROUP, is_topic_message=True, message_thread_id=1)
    tg.say("in a private topic", topic=9)
    assert [(i.message.session_id, i.message.addressed) for i in await bot.heard()] == [
        (f"telegram:{GROUP}:7", False),
        (f"telegram:{GROUP}:7", True),
        (f"telegram:{GROUP}", True),
        (f"telegram:{GROUP}", False),
        ("telegram:1001:9", True),
    ]


@pytest.mark.parametrize(("placeholder", "origin"), [(1087968824, GROUP), (136817688, -100999)])
async def test_an_anonymous_sender_is_the_chat_it_speaks_for(tg, bot, placeholder, origin):
    author = {"from": {"id": placeholder, "is_bot": True, "first_name": "Group"}}
    tg.say("hi", chat=GROUP, sender_chat={"id": origin, "type": "channel", "title": "Us"}, **author)
    [incoming] = await bot.heard()
    assert (incoming.message.sender, incoming.message.speaker) == (f"telegram:{origin}", "Us")


async def test_what_is_ignored(tg, bot):
    tg.say("beep", chat=GROUP, **{"from": {"id": 5, "is_bot": True, "first_name": "Other"}})
    tg.say("/status@other_bot", chat=GROUP)
    tg.say(None, chat=GROUP, new_chat_title="Renamed")
    tg.say("no origin", user=777000, chat=GROUP)
    tg.say("kept")
    assert [incoming.message.text for incoming in await bot.heard()] == ["kept"]


async def test_a_caption_is_the_text_and_the_attachment_is_named(tg, bot):
    tg.say(f"{tg.mention} what is this?", chat=GROUP, video=CLIP)
    tg.say(None, animation=CLIP, document=FILE)
    assert [(i.message.text, i.attachment, i.message.addressed) for i in await bot.heard()] == [
        ("what is this?", "video", True),
        ("", "animation", True),
    ]


async def test_an_unparsable_update_is_skipped_and_the_rest_go_on(tg, bot, caplog):
    tg.say("before")
    tg.push(message={"chat": "nonsense"})
    tg.say("after")
    tg.push(message=17)
    assert [incoming.message.text for incoming in await bot.heard()] == ["before", "after"]
    assert caplog.text.count("skipped update") == 2


async def test_it_is_connected_at_once_and_always_says_what_it_wants(tg, bot):
    assert bot.channel.problem
    async with bot.running():
        await until(lambda: tg.polling)
        assert bot.channel.problem is None
    assert bot.channel.problem
    wanted = '["message", "edited_message", "callback_query"]'
    assert [poll["allowed_updates"] for poll in tg.polls] == [wanted] * 2
    assert "offset" not in tg.polls[0]


async def test_a_crash_before_the_commit_redelivers_under_the_same_key(tg, bot, start):
    async def hang(batch):
        await bot.receive(batch)
        await asyncio.Event().wait()

    tg.say("precious")
    async with bot.running(hang):
        await until(lambda: bot.got)
    assert len(tg.unconfirmed) == 1
    assert await start().heard() == bot.got


async def test_what_the_store_refused_is_fetched_again(tg, bot):
    async def flaky(batch):
        if len(bot.clock.sleeps) < 3:
            raise StoreError("disk full")
        await bot.receive(batch)

    tg.say("precious")
    async with bot.running(flaky):
        await until(lambda: not tg.unconfirmed)
    assert [incoming.message.text for incoming in bot.got] == ["precious"]
    assert bot.clock.sleeps == [1, 2, 4]


async def test_update_ids_that_restart_lose_nothing_and_collide_with_nothing(tg, bot):
    tg.next_update_id = 500
    tg.say("first")
    async with bot.running():
        await until(lambda: tg.polling)
        tg.next_update_id = 500
        tg.say("a week later")
        await until(lambda: len(bot.got) == 2)
    assert bot.got[0].message.key != bot.got[1].message.key


async def test_another_bot_has_other_keys(tg, bot, start):
    async with FakeTelegram(bot_id=42) as other:
        other.next_update_id = tg.next_update_id
        tg.say("hi")
        other.say("hi")
        [ours], [theirs] = await bot.heard(), await start(other).heard()
    assert ours.message.key != theirs.message.key


@pytest.mark.parametrize(
    ("on", "fault", "named"),
    [
        ("poll", 409, "second poller"),
        ("poll", "webhook", "webhook"),
        ("poll", 502, "Bad Gateway"),
        ("poll", "drop", "cannot get updates"),
        ("login", "page", "HTTP 404"),
    ],
)
async def test_an_outage_is_reported_and_ridden_out(tg, bot, caplog, on, fault, named):
    tg.fail(fault, math.inf, on=on)
    async with bot.running():
        await until(lambda: len(bot.clock.sleeps) >= 7)
        assert named in bot.channel.problem
        tg.heal()
        await until(lambda: tg.polling)
        bot.clock.advance(RIVAL_GONE_AFTER if fault == 409 else 0)
        assert bot.channel.problem is None
        tg.say("back")
        await until(lambda: bot.got)
    assert named in caplog.text
    assert bot.clock.sleeps[:7] == [1, 2, 4, 8, 16, 30, 30]


async def test_a_live_second_poller_is_a_problem_until_it_has_long_been_silent(tg, bot, caplog):
    async with bot.running(), aiohttp.ClientSession() as rival:
        await until(lambda: tg.polling)
        for turn in range(1, 6):
            await rival.post(f"{tg.url}/bot{tg.token}/getUpdates")
            await until(lambda turn=turn: len(bot.clock.sleeps) == turn and tg.polling)
            assert "second poller" in bot.channel.problem
            bot.clock.advance(30)  # the rival pauses, and a long poll of ours gets through
            tg.say("hi")
            await until(lambda: not tg.unconfirmed and tg.polling)
            assert "second poller" in bot.channel.problem
        bot.clock.advance(RIVAL_GONE_AFTER - 30)
        assert bot.channel.problem is None
    assert "second poller" in caplog.text


async def test_it_is_not_well_while_messages_cannot_be_stored(tg, bot):
    problems = []

    async def full_at_first(batch):
        problems.append(bot.channel.problem)
        if len(problems) < 4:
            raise StoreError("disk full")

    async with bot.running(full_at_first):
        await until(lambda: tg.polling)
        tg.say("hi")
        await until(lambda: not tg.unconfirmed)
        assert [*problems, bot.channel.problem] == [None, UNSTORED, UNSTORED, UNSTORED, None]


async def test_a_poll_obeys_a_429(tg, bot):
    tg.fail(429, on="poll", retry_after=90)
    async with bot.running():
        await until(lambda: tg.polling)
    assert bot.clock.sleeps == [90]


async def test_a_rejected_token_stops_the_run_keeps_the_reply_and_is_never_shown(start, caplog):
    caplog.set_level(logging.DEBUG)
    token = "7000001:hunter2"
    bot = start(token=token)
    with pytest.raises(StartError, match="BotFather") as stopped:
        await bot.channel.run(bot.receive)
    with pytest.raises(SendLater, match="token") as kept:
        await bot.send()
    shown = traceback.format_exception(stopped.value) + traceback.format_exception(kept.value)
    assert "hunter2" not in "".join(shown) + caplog.text


async def test_a_token_revoked_later_stops_the_run(tg, bot):
    async def revoke(batch):
        tg.token = "another"

    tg.say("hi")
    with pytest.raises(StartError, match="token"):
        await bot.channel.run(revoke)


async def test_sends_reach_the_chat_or_topic_as_written(tg, bot):
    tg.open_chat(GROUP, topic=7)
    await bot.send(text="List<int> 2*3*4 _a & b+c")
    await bot.send(f"telegram:{GROUP}:7", silent=True)
    await bot.send(f"telegram:{GROUP}:1")
    assert [(sent.chat, sent.topic, sent.text, sent.silent) for sent in tg.sent] == [
        (1001, None, "List<int> 2*3*4 _a & b+c", False),
        (GROUP, 7, "hi", True),
        (GROUP, None, "hi", False),
    ]


async def test_every_piece_of_a_long_reply_is_accepted(tg, bot):
    text = "😀" * 5000
    for piece in bot.channel.split(text):
        await bot.send(text=piece)
    assert "".join(tg.texts(1001)) == text


@pytest.mark.parametrize(
    ("session_id", "text", "reason"),
    [
        ("telegram:555", "hi", "not found"),
        ("telegram:1001:8", "hi", "thread not found"),
        ("telegram:@name", "hi", "not the id"),
        ("telegram:1001", " ", "empty"),
        pytest.param("telegram:1001", "x" * 4097, "too long", id="oversized"),
    ],
)
async def test_what_can_never_be_sent_is_refused(bot, session_id, text, reason):
    with pytest.raises(SendRefused, match=reason):
        await bot.send(session_id, text)


async def test_a_blocked_bot_is_refused(tg, bot):
    tg.fail("blocked")
    with pytest.raises(SendRefused, match="blocked"):
        await bot.send()


@pytest.mark.parametrize(("fault", "wait"), [(429, 3), (500, None), ("drop", None), ("page", None)])
async def test_a_passing_fault_means_later(tg, start, caplog, fault, wait):
    caplog.set_level(logging.DEBUG)
    bot = start()
    tg.fail(fault)
    with pytest.raises(SendLater) as raised:
        await bot.send()
    assert raised.value.retry_after == wait
    assert tg.token not in "".join(traceback.format_exception(raised.value)) + caplog.text
    await bot.send()
    assert tg.texts(1001) == ["hi"]


async def test_a_send_follows_a_group_that_became_a_supergroup(tg, bot):
    tg.migrate(-5, GROUP)
    await bot.send("telegram:-5")
    assert tg.texts(GROUP) == ["hi"]


@pytest.mark.parametrize(
    ("chat", "rate_limit", "sleeps"), [(1001, True, [1] * 3), (GROUP, True, [4]), (1001, False, [])]
)
async def test_sends_are_paced_unless_that_is_off(tg, start, chat, rate_limit, sleeps):
    bot = start(rate_limit=rate_limit)
    tg.open_chat(chat)
    for _ in range(6):
        await bot.send(f"telegram:{chat}")
    assert [seconds for seconds in bot.clock.sleeps if seconds >= 0.5] == pytest.approx(
        sleeps, abs=0.1
    )


async def test_sending_outlives_the_run(tg, bot):
    async with bot.running():
        await until(lambda: tg.polling)
    await bot.send()
    assert tg.texts(1001) == ["hi"]


async def test_a_reply_carries_what_it_answers_and_a_partial_quote_wins(tg, bot):
    await bot.send(text="one two three")
    tg.say("whole", reply_to=tg.sent[0])
    tg.say("part", reply_to=tg.sent[0], quote={"text": "two", "position": 4})
    tg.say("no reply", chat=GROUP, topic=7)
    assert [got.message.quoted for got in await bot.heard()] == ["one two three", "two", ""]


async def test_a_file_reaches_its_topic_with_a_caption_that_fits(tg, bot):
    tg.open_chat(GROUP, 7)
    file = File("notes/olá 1.txt", bytes(MAX_FILE_BYTES))
    await bot.channel.send_file(f"telegram:{GROUP}:7", file, "😀" * 600, key="k")
    [sent] = tg.sent
    assert (sent.topic, sent.text, sent.file) == (7, "😀" * 512, ("olá 1.txt", file.data))


@pytest.mark.parametrize("data", [b"", b"too large"])
async def test_a_file_that_telegram_will_never_take_is_refused(tg, bot, data):
    tg.upload_limit = 5
    with pytest.raises(SendRefused):
        await bot.channel.send_file("telegram:1001", File("a", data), "", key="k")
