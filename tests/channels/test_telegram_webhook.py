import asyncio
import io
import math
import socket
from contextlib import asynccontextmanager

import aiohttp
import pytest
from pydantic import ValidationError

from channels.base import UNSTORED
from channels.settings import WebhookSettings
from channels.telegram.webhook import CHECK_EVERY, MOST_BYTES
from runtime.errors import StartError
from runtime.store.base import StoreError
from tests.channels import telegram_harness as harness
from tests.fakes.waiting import until
from tests.world import free_port

tg, start = harness.tg, harness.start


@pytest.fixture
def hook():
    port = free_port()
    return {"url": f"http://127.0.0.1:{port}/telegram", "port": port}


@pytest.fixture
async def bot(start, hook, store):
    return start(webhook=hook, store=store)


@asynccontextmanager
async def listening(bot, receive=None):
    async with bot.running(receive):
        await until(lambda: bot.clock.alarms)
        yield


async def post(hook, data, secret):
    headers = {} if secret is None else {"X-Telegram-Bot-Api-Secret-Token": secret}
    async with (
        aiohttp.ClientSession() as http,
        http.post(hook["url"], data=data, headers=headers) as r,
    ):
        return r.status


async def check(bot):
    bot.clock.advance(CHECK_EVERY)
    await until(lambda: any(moment > bot.clock.now() for moment in bot.clock.alarms.values()))
    return bot.channel.problem


@pytest.mark.parametrize("secret", ["hunter2!", "hunter2" * 40])
def test_a_secret_that_telegram_would_refuse_is_refused_and_not_echoed(hook, secret):
    with pytest.raises(ValidationError, match="letters, digits") as raised:
        WebhookSettings(**hook, secret=secret)
    assert "hunter2" not in str(raised.value)


async def test_updates_arrive_in_order_and_bad_ones_are_skipped(tg, bot, hook):
    tg.say("while down")
    tg.push(message={"chat": "nonsense"})
    tg.say("after")
    async with listening(bot):
        assert bot.channel.problem is None
        assert await tg.deliver() == [200] * 3
        for junk in (b"\xff{", b"[]", b"[" * 100_000):
            assert await post(hook, junk, tg.webhook["secret_token"]) == 200
    assert [got.message.text for got in bot.got] == ["while down", "after"]
    assert (tg.webhook["max_connections"], tg.polls, bot.channel.problem) == ("1", [], "stopped")
    assert len(tg.webhook["secret_token"]) > 40


async def test_only_the_secret_opens_it_and_only_to_small_bodies(tg, start, hook):
    bot = start(webhook=hook | {"secret": "s3cret"})
    async with listening(bot):
        for secret in (None, "", "s3cre", "s3cret2", "sécret"):
            assert await post(hook, b'{"update_id": 1}', secret) == 403
        assert await post(hook, b'{"update_id": 1}', "s3cret") == 200
        assert await post(hook, io.BytesIO(bytes(MOST_BYTES + 1)), "s3cret") == 413


async def test_the_answer_waits_for_the_store_and_reports_its_failure(tg, bot):
    commit = asyncio.Queue()

    async def receive(batch):
        await bot.receive(batch)
        if not await commit.get():
            raise StoreError("disk full")

    tg.say("precious")
    async with listening(bot, receive):
        delivery = asyncio.create_task(tg.deliver())
        await until(lambda: bot.got)
        assert (await check(bot), delivery.done()) == (None, False)
        commit.put_nowait(False)
        assert (await delivery, bot.channel.problem) == ([503], UNSTORED)
        commit.put_nowait(True)
        assert (await tg.deliver(), bot.channel.problem) == ([200], None)
    assert bot.got[0] == bot.got[1]


async def test_health_follows_what_telegram_says_of_the_webhook(tg, bot, hook):
    async with listening(bot):
        tg.say("stuck")
        tg.webhook_error = "Connection timed out"
        assert "Connection timed out" in await check(bot)
        await tg.deliver()
        assert (bot.channel.problem, await check(bot), await check(bot)) == (None, None, None)
        tg.webhook = {"url": "http://127.0.0.1/theirs"}
        assert "another program" in await check(bot)
        assert tg.webhook["url"].endswith("theirs")
        tg.webhook = None
        assert (await check(bot), tg.webhook["url"]) == (None, hook["url"])


async def test_an_outage_at_the_start_is_ridden_out(tg, bot):
    tg.fail(502, math.inf, on="webhook")
    async with bot.running():
        await until(lambda: len(bot.clock.sleeps) > 2)
        assert "Bad Gateway" in bot.channel.problem
        tg.heal()
        await until(lambda: bot.channel.problem is None)
    assert tg.webhook


async def test_what_only_an_admin_can_mend_stops_it(tg, start, hook):
    async def fails(reason, **settings):
        bot = start(**{"webhook": hook} | settings)
        with pytest.raises(StartError, match=reason):
            await bot.channel.run(bot.receive)

    await fails("BotFather", token="1:wrong")
    await fails("webhook.url: .*not allowed", webhook=hook | {"url": "http://localhost"})
    with socket.create_server(("127.0.0.1", hook["port"])):
        await fails("cannot listen")
    assert tg.webhook is None


@pytest.mark.parametrize("ours", [True, False])
async def test_polling_removes_our_own_webhook_and_no_other(tg, bot, start, store, ours):
    async with listening(bot):
        tg.say("kept")
    polling = start(store=store)
    if ours:
        assert [got.message.text for got in await polling.heard()] == ["kept"]
        assert polling.clock.sleeps == []
    else:
        tg.webhook = {"url": "http://127.0.0.1/theirs"}
        async with polling.running():
            await until(lambda: polling.clock.sleeps)
            assert "a webhook is set" in polling.channel.problem
    assert (tg.webhook is None) == ours
