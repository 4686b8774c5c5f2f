"""The dashboard, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.bot.gateway.browser import CHROMIUM, browsing, sign_in
from tests.bot.gateway.caller import SMALL, TOKEN
from tests.bot.gateway.test_reading import DIGEST
from tests.runtime.chats.test_pruning import READ
from tests.runtime.tools.test_mcp import SERVER
from tests.world import ADMIN, STRANGER, SUMMARY, Gate, calling, chatty, wants_summary

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)

MARKUP = "<script>alert(1)</script><img src=x>"


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def go(page, name):
    await page.get_by_role("navigation").get_by_role("link", name=name).click()


async def test_a_chat_is_compacted_before_our_eyes_and_markup_stays_text(api, world):
    world.model.respond = gate = Gate(wants_summary)
    await api.start(profile=SMALL)
    async with browsing() as page:
        await page.goto(api.origin)
        await sign_in(page, "wrong")
        await expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        await sign_in(page, TOKEN)
        await expect(page.get_by_role("status")).to_have_text("Live")
        await go(page, "Chat")
        for text in (MARKUP, "two", "three", "four"):
            await say(page, text)
            await expect(page.get_by_role("log").get_by_text(f"re: {text}")).to_be_visible()
        await expect(page.locator(".bubble.user").first).to_have_text(MARKUP)
        assert await page.locator("main script, main img").count() == 0

        await page.get_by_role("link", name="api:web").click()
        await expect(page.locator(".chart circle")).to_have_count(4)
        assert await page.locator(".chart .mark, .entry.gone").count() == 0
        gate.opened.set()
        await expect(page.locator(".chart .mark.compaction path")).to_be_visible()
        await expect(page.locator(".entry.gone")).to_have_count(4)
        await expect(page.locator(".entry.gone .text").last).to_have_text(MARKUP)
        await expect(page.locator(".tall")).to_have_text(SUMMARY)
        assert await page.locator("main script, main img").count() == 0

        await go(page, "Chat")
        await expect(page.locator(".bubble.notice")).to_contain_text("Summarised 2 earlier turns")
        await say(page, "/export")
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download").click()
        assert "re: four" in (await (await download.value).path()).read_text()
        await say(page, "/forget")
        await page.get_by_role("button", name="Erase it all").click()
        await expect(page.get_by_role("log").locator(".bubble")).to_have_count(1)
        assert not page.faults


async def test_the_other_pages_work_on_a_phone_and_outlive_a_restart(api, world):
    await api.start(jobs=[DIGEST])
    await world.say("hello")
    await world.say("let me in", user=STRANGER, name=MARKUP)
    async with browsing(viewport={"width": 360, "height": 700}) as page:

        async def shows(name, text):
            await go(page, name)
            await expect(page.locator("main")).to_contain_text(text)
            assert await page.evaluate("document.documentElement.scrollWidth") == 360

        await page.goto(api.origin)
        await sign_in(page, TOKEN)
        await shows("Health", "telegram")
        await shows("Spend", "User1001")
        await shows("Jobs", "It has not run yet.")
        await page.get_by_role("button", name="Run digest now").click()
        await expect(page.get_by_role("table")).to_contain_text("re: news")
        await shows("Pairing", MARKUP)
        await page.get_by_role("button", name="Approve").click()
        await expect(page.get_by_text("Nobody is waiting.")).to_be_visible()
        assert await world.say("hi", user=STRANGER)
        assert world.telegram.sent[-1].text == "re: hi"
        await page.get_by_role("button", name="Revoke").click()
        await expect(page.get_by_text("Nobody is paired.")).to_be_visible()

        await shows("Sessions", "telegram:1001")
        await world.stop()
        await expect(page.get_by_role("status")).to_have_text("Reconnecting")
        await api.start()
        await api.chat("hello", "api:later")
        await expect(page.get_by_role("link", name="api:later")).to_be_visible()
        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_label("Gateway token")).to_be_visible()
        assert not page.faults


async def test_a_message_that_was_taken_is_not_offered_again_and_its_turn_can_be_stopped(
    api, world
):
    world.model.respond = gate = Gate(lambda _: True)
    await api.start()
    async with browsing() as page:
        await page.goto(api.origin)
        await sign_in(page, TOKEN)
        await expect(page.get_by_role("status")).to_have_text("Live")
        await go(page, "Chat")
        await say(page, "slow")
        await gate.reached()
        await world.stop()
        await expect(page.get_by_role("status")).to_have_text("Reconnecting")
        await expect(page.get_by_label("Message")).to_have_value("")
        await say(page, "unheard")
        await expect(page.get_by_role("alert")).to_have_text("Not connected to the daemon.")
        await expect(page.get_by_label("Message")).to_have_value("unheard")
        await api.start()
        await gate.reached(2)
        await expect(page.get_by_role("alert")).to_be_hidden()
        await page.get_by_role("button", name="Stop").click()
        await expect(page.get_by_role("log").locator(".bubble")).to_have_count(3)
        await expect(page.get_by_role("button", name="Stop")).to_be_hidden()
        gate.opened.set()
        assert not page.faults


async def test_prunes_trims_and_undos_are_marked_and_each_mcp_server_has_a_row(api, world):
    world.model.window = 200_000
    await api.start(
        provider={"model": "anthropic/claude-x"},
        profile={
            "max_history_messages": 18,
            "compaction": {"strategy": "off"},
            "context_pruning": {"mode": "cache-ttl", "ttl": "1m"},
        },
        mcp={"servers": {"sums": {"command": SERVER}, "gone": {"command": ["./no-such-server"]}}},
    )
    world.put_file("f", "x" * 14_000)
    world.model.respond = calling(READ)
    await world.talk(4)
    world.model.respond = chatty
    world.clock.advance(61)
    for text in ("cold", "one too many", "/undo"):
        await world.say(text)
    (pruned,) = world.events("context_pruned")
    async with browsing() as page:
        await page.goto(api.origin)
        await sign_in(page, TOKEN)
        rows = page.get_by_role("listitem")
        await expect(rows.filter(has_text="sums").locator(".badge")).to_have_text("ok")
        await expect(rows.filter(has_text="cannot be started")).to_contain_text("gone")
        await expect(rows.filter(has_text="gone").locator(".badge")).to_have_text("down")
        await page.goto(f"{api.origin}/#/sessions/telegram:{ADMIN}")
        sizes = f"{pruned['tokens_before']:,} → {pruned['tokens_after']:,} tokens"
        for kind, words in ("prune", sizes), ("trim", "message cap"), ("reset", "Took back"):
            await expect(page.locator(f".chart .mark.{kind}")).to_contain_text(words)
        assert not page.faults
    metrics = (await api.request("GET", "/metrics")).content_bytes
    assert b'mcp_server_up{server="sums"} 1.0' in metrics
    assert b'mcp_server_up{server="gone"} 0.0' in metrics
