import asyncio
import math

import pytest
from pydantic import ValidationError

from channels.base import MAX_FILE_BYTES, SendLater, SendRefused
from channels.settings import DiscordSettings
from runtime.errors import StartError
from runtime.messages import File
from runtime.store.base import StoreError
from tests.channels.discord_harness import CHANNEL
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.waiting import until

ME = FakeDiscord.mention
MY_ROLE = f"<@&{FakeDiscord.bot_role}>"


@pytest.fixture
async def idle(start):
    return start()


@pytest.fixture
async def bot(idle):
    async with idle.running():
        await until(lambda: idle.channel.problem is None)
        yield idle


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("http://127.0.0.1:1/", "http://127.0.0.1:1/api/v10"),
        ("http://127.0.0.1:1/proxy/v10", "http://127.0.0.1:1/proxy/v10"),
    ],
)
def test_a_bare_host_gets_the_api_path(given, used):
    assert DiscordSettings(token="t", api_base_url=given).api_base_url == used


def test_the_gateway_is_a_websocket_address():
    with pytest.raises(ValidationError, match="ws://"):
        DiscordSettings(token="t", gateway_url="http://127.0.0.1:1")


async def test_a_direct_message(dc, bot):
    dm = await dc.say("hello", name="Ada")
    [incoming] = await bot.heard()
    message = incoming.message
    assert (message.session_id, message.sender) == (f"discord:{dm}", "discord:2001")
    assert (message.speaker, message.text, message.addressed) == ("Ada", "hello", True)
    assert (incoming.message.in_group, incoming.places, incoming.roles) == (False, (str(dm),), ())
    assert bot.channel.owns(message.session_id)
    assert not bot.channel.owns("telegram:1")


async def test_a_thread_has_its_own_session_and_lies_within_its_channel(dc, bot):
    await dc.say("hi", channel=dc.channel, roles=[31, 32])
    await dc.say("hi", channel=dc.thread)
    in_channel, in_thread = await bot.heard()
    assert in_channel.places == (str(dc.channel), str(dc.guild))
    assert set(in_channel.roles) == {"31", "32"}
    assert in_thread.places == (str(dc.thread), str(dc.channel), str(dc.guild))
    assert (in_thread.message.session_id, in_thread.roles) == (f"discord:{dc.thread}", ())


async def test_an_unknown_channel_is_not_taken_for_a_direct_message(dc, bot):
    await dc.say("hi", channel=55)
    await until(lambda: bot.got)
    [incoming] = await bot.heard()
    assert (incoming.message.in_group, incoming.message.addressed) == (True, False)
    assert incoming.places == ("55", str(dc.guild))


@pytest.mark.parametrize(
    ("said", "text", "addressed"),
    [
        ("just talking", "just talking", False),
        (f"{ME} /status", "/status", True),
        (f"<@!{FakeDiscord.bot_id}> hi", "hi", True),
        (f"{MY_ROLE} hi", "hi", True),
        (ME, "@Longthread", True),
        (f"ask {ME} or <@2002>", "ask @Longthread or @User2002", True),
        (f"/compact{ME} the plan", "/compact the plan", True),
        (f"<@&31> see <#{FakeDiscord.channel}> <#9>", "@Role31 see #general #9", False),
        ("@everyone hi", "@everyone hi", False),
        ("/status", "/status", False),
    ],
)
async def test_who_a_server_message_is_for(dc, bot, said, text, addressed):
    await dc.say(said, channel=dc.channel)
    [incoming] = await bot.heard()
    assert (incoming.message.text, incoming.message.addressed) == (text, addressed)


async def test_a_reply_to_the_bot_counts_even_without_a_ping(dc, bot):
    await bot.send()
    await dc.say("why?", channel=dc.channel, reply_to=dc.sent[0])
    [incoming] = await bot.heard()
    assert incoming.message.addressed


async def test_what_is_ignored(dc, bot):
    other = {"id": "5", "username": "Other", "discriminator": "0", "avatar": None, "bot": True}
    await bot.send()
    await dc.say(f"{ME} beep", channel=dc.channel, author=other)
    await dc.say("from a webhook", channel=dc.channel, webhook_id="6")
    await dc.say("a new thread's name", channel=dc.channel, type=18)
    await dc.say("/status<@5>", channel=dc.channel)
    edit = {"id": "7", "channel_id": str(dc.dm(2001)), "type": 0, "content": "edited"}
    await dc.push("MESSAGE_UPDATE", edit | {"author": other | {"bot": False}})
    assert await bot.heard() == []


async def test_an_unparsable_event_is_skipped(dc, bot, caplog):
    await dc.push("MESSAGE_CREATE", {"content": "no ids"})
    assert await bot.heard() == []
    assert "skipped an event" in caplog.text


async def test_messages_wait_in_order_for_a_failing_store(dc, idle):
    async def flaky(batch):
        await asyncio.sleep(0)
        if len(idle.clock.sleeps) < 3:
            raise StoreError("disk full")
        await idle.receive(batch)

    said = [str(n) for n in range(250)]
    async with idle.running(flaky):
        for text in said:
            await dc.say(text)
        await idle.heard()
    assert idle.texts[:-1] == said
    assert len({incoming.message.key for incoming in idle.got}) == len(idle.got)
    assert idle.clock.sleeps == [1, 2, 4]


async def test_a_stop_offers_what_is_unstored_once_more(dc, idle):
    offered = []

    async def slow_at_first(batch):
        offered.append(batch)
        if len(offered) == 1:
            await asyncio.Event().wait()
        await idle.receive(batch)

    async with idle.running(slow_at_first):
        await dc.say("precious")
        await until(lambda: offered)
    assert idle.texts == ["precious"]


async def test_what_is_said_during_an_outage_arrives_on_resume(dc, bot):
    dc.fail(503, math.inf, on="gateway")
    dc.disconnect()
    await dc.say("meanwhile", wait=False)
    await until(lambda: len(bot.clock.sleeps) >= 3)
    assert "cannot connect" in bot.channel.problem
    await bot.send()
    dc.heal()
    await until(lambda: bot.channel.problem is None)
    assert [incoming.message.text for incoming in await bot.heard()] == ["meanwhile"]
    assert (dc.identifies, dc.resumes) == (1, 1)
    assert bot.clock.sleeps[:3] == [1, 2, 4]


async def test_an_expired_session_is_replaced(dc, bot):
    dc.disconnect(resumable=False)
    await bot.heard()
    assert (dc.identifies, bot.channel.problem, bot.clock.sleeps) == (2, None, [1, 5])


@pytest.mark.parametrize(
    ("on", "fault"),
    [("login", 503), ("login", "drop"), ("login", "page"), ("login", 200), ("gateway", 503)],
)
async def test_an_outage_at_the_start_is_ridden_out(dc, idle, on, fault):
    dc.fail(fault, math.inf, on=on)
    async with idle.running():
        await until(lambda: len(idle.clock.sleeps) >= 2)
        assert "cannot connect" in idle.channel.problem
        dc.heal()
        await idle.heard()
        assert idle.channel.problem is None


@pytest.mark.parametrize("fault", [429, "banned"])
async def test_a_login_obeys_a_429(dc, idle, fault):
    dc.fail(fault, on="login", retry_after=600)
    async with idle.running():
        await idle.heard()
    assert idle.clock.sleeps == [600]


async def test_a_rejected_token_stops_the_run_and_keeps_the_reply(start):
    bot = start(token="hunter2")
    with pytest.raises(StartError, match="Reset Token") as raised:
        await bot.channel.run(bot.receive)
    assert "hunter2" not in str(raised.value)
    with pytest.raises(SendLater):
        await bot.send()


async def test_a_token_revoked_later_stops_the_run_and_keeps_the_reply(dc, idle):
    await idle.send()
    dc.token = "another"
    with pytest.raises(StartError, match="Reset Token"):
        await idle.channel.run(idle.receive)
    with pytest.raises(SendLater, match="401"):
        await idle.send()


async def test_a_refused_intent_names_the_switch(dc, idle):
    dc.message_content = False
    with pytest.raises(StartError, match="Message Content Intent"):
        await idle.channel.run(idle.receive)


async def test_sending_outlives_the_run_and_a_new_client_takes_over(dc, idle, start):
    async with idle.running():
        await idle.heard()
    await until(lambda: not dc.connected)
    await idle.send()
    assert idle.channel.problem
    again = start()
    async with again.running():
        await again.heard()
    assert (dc.texts(dc.channel), dc.identifies) == (["hi"], 2)


async def test_sends_need_no_gateway_and_ping_nobody(dc, idle):
    await idle.send(text="@everyone <@2001>", key="a")
    await idle.send(f"discord:{dc.thread}", silent=True, key="b")
    assert [(s.chat, s.text, s.silent, s.nonce, s.may_ping) for s in dc.sent] == [
        (dc.channel, "@everyone <@2001>", False, "a", False),
        (dc.thread, "hi", True, "b", False),
    ]


async def test_every_piece_of_a_long_reply_is_accepted(dc, idle):
    text = "😀" * 2500
    for n, piece in enumerate(idle.channel.split(text)):
        await idle.send(text=piece, key=str(n))
    assert "".join(dc.texts(dc.channel)) == text


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"session_id": "discord:5"}, "Unknown Channel"),
        ({"session_id": "discord:general"}, "not the id"),
        ({"session_id": "discord:@5"}, "Invalid Recipient"),
        ({"text": " "}, "empty"),
        ({"text": "x" * 2001}, "content"),
        ({"key": "k" * 26}, "nonce"),
    ],
)
async def test_what_can_never_be_sent_is_refused(idle, changes, reason):
    with pytest.raises(SendRefused, match=reason):
        await idle.send(**changes)


async def test_a_send_to_a_person_opens_their_direct_chat(dc, idle):
    dc.fail(503, on="dm")
    with pytest.raises(SendLater):
        await idle.send("discord:@2077")
    await idle.send("discord:@2077")
    assert dc.texts(dc.dm(2077)) == ["hi"]


async def test_a_blocked_bot_is_refused(dc, idle):
    dc.fail("blocked")
    with pytest.raises(SendRefused, match="Cannot send"):
        await idle.send()


@pytest.mark.parametrize(
    ("fault", "wait"),
    [(429, 60), ("banned", 60), (503, None), ("page", None), ("drop", None), ("lost", None)],
)
async def test_a_passing_fault_means_later_and_the_retry_is_no_duplicate(dc, idle, fault, wait):
    dc.fail(fault)
    with pytest.raises(SendLater) as raised:
        await idle.send()
    assert raised.value.retry_after == wait
    await idle.send()
    assert dc.texts(dc.channel) == ["hi"]


@pytest.mark.parametrize(("rate_limit", "sleeps"), [(True, [1, 1]), (False, [])])
async def test_sends_are_paced_unless_that_is_off(start, rate_limit, sleeps):
    bot = start(rate_limit=rate_limit)
    for n in range(7):
        await bot.send(key=str(n))
    assert bot.clock.sleeps == sleeps


async def test_a_reply_carries_what_it_answers(dc, bot):
    await bot.send(text="one two")
    await dc.say("why?", channel=dc.channel, reply_to=dc.sent[0])
    await dc.say("no reply", channel=dc.channel)
    assert [got.message.quoted for got in await bot.heard()] == ["one two", ""]


async def test_a_file_sent_again_under_its_key_arrives_once(dc, idle):
    file = File("a.txt", bytes(MAX_FILE_BYTES))
    for _ in range(2):
        await idle.channel.send_file(CHANNEL, file, "@everyone", key="k")
    [sent] = dc.sent
    assert (sent.text, sent.file, sent.may_ping) == ("@everyone", ("a.txt", file.data), False)


async def test_a_file_over_the_limit_is_refused(dc, idle):
    dc.upload_limit = 5
    with pytest.raises(SendRefused, match="too large"):
        await idle.channel.send_file(CHANNEL, File("a", b"too large"), "", key="k")
