"""The list of sessions and a session's page, in a real browser."""

from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from runtime.messages import Entry, Kind
from runtime.store.archive import WholeSession
from tests.bot.gateway.browser import CHROMIUM, dashboard, overflowing
from tests.bot.gateway.caller import SMALL
from tests.bot.gateway.test_web_chat import PHONE
from tests.world import ADMIN, GROUP, MEMBER, chatty, wants_summary

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

CHAT = f"telegram:{ADMIN}"
NEW_YEAR = datetime(2026, 1, 1, 12, tzinfo=UTC).timestamp()
LONG_NAME = "Wolfeschlegelsteinhausenbergerdorff" * 2


async def store(world, session_id, name, texts):
    """Overheard lines, a day apart."""
    entries = [
        Entry(Kind.CONTEXT, text, n + 1, NEW_YEAR + 86_400 * n, session_id, speaker=name)
        for n, text in enumerate(texts)
    ]
    await world.daemon.app.store.archive.restore(session_id, WholeSession(entries))


async def test_the_list_finds_names_and_keeps_its_filter_page_and_scroll(api, world):
    await api.start()
    for number in range(120):
        await store(world, f"telegram:{5000 + number}", f"Ирина {number}", ["hello"])
    await world.say("hello", name=LONG_NAME)
    await world.say("hello all", user=MEMBER, chat=GROUP, name="Grace")
    async with dashboard(api, "sessions", viewport=PHONE) as page:
        await expect(page.get_by_role("link", name=LONG_NAME)).to_be_visible()
        assert not await overflowing(page)
        search = page.get_by_role("searchbox")
        await search.fill("grace")
        await expect(page.locator("tbody tr")).to_have_count(1)
        await expect(page.locator("tbody tr")).to_contain_text("Book Club")
        await search.fill("ИРИНА")
        await expect(page.get_by_text("1–50 of 120")).to_be_visible()
        await page.get_by_role("button", name="Next").click()
        await expect(page.get_by_role("link", name="Ирина 50")).to_be_in_viewport()
        row = page.get_by_role("link", name="Ирина 90")
        await row.click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("Ирина 90")
        await expect(page.locator(".entry")).to_have_count(1)
        # The page that is left ends a scroll just as the address changes.
        await page.evaluate("onpopstate = () => dispatchEvent(new Event('scrollend')); 0")
        for come_back in (page.go_back, page.reload):
            await come_back()
            await expect(row).to_be_in_viewport()
            await expect(search).to_have_value("ИРИНА")

        await page.goto(f"{api.origin}/#/sessions/{CHAT}")
        await expect(page.locator(".entry")).to_have_count(2)
        assert not await overflowing(page)
        await world.say("/forget confirm")
        await page.reload()
        await expect(page.get_by_role("heading")).to_have_text("Session not found")


async def test_a_long_transcript_is_searched_and_jumped_in_and_holds_still(api, world):
    await api.start()
    lines = [f"line {n}" for n in range(1, 301)]
    lines[99] = "the invoice is in the blue folder"
    await store(world, CHAT, "Ada", lines)
    async with dashboard(api, f"sessions/{CHAT}", timezone_id="UTC") as page:
        texts = page.locator(".entry > .text")

        async def press(label):
            await page.get_by_role("button", name=label, exact=True).first.click()

        read = page.get_by_text("line 252", exact=True)
        await read.scroll_into_view_if_needed()
        await page.wait_for_url("**held=300")
        await world.talk(3)
        await expect(page.get_by_role("button", name="Newer").last).to_be_enabled()
        await expect(read).to_be_in_viewport()
        await page.reload()
        await expect(read).to_be_in_viewport()
        await page.evaluate("scrollTo(0, 0)")
        await expect(texts.first).to_have_text("re: turn 2")

        await page.get_by_role("button", name="Older").last.click()
        await expect(texts.first).to_have_text("line 256")
        await expect(texts.first).to_be_in_viewport()
        await press("Oldest")
        await expect(texts.first).to_have_text("line 1")
        await page.get_by_label("Date").fill("2026-02-01")
        await press("Go to date")
        await expect(texts.first).to_have_text("line 32")
        await page.reload()
        await expect(texts.first).to_have_text("line 32")
        await page.get_by_label("Date").fill("2030-01-01")
        await press("Go to date")
        await expect(page.get_by_role("alert")).to_contain_text("Nothing was said")

        for words in ("nvoic", "Invoices"):
            await page.get_by_role("searchbox").fill(words)
            await page.wait_for_url(f"**search={words}")
            await expect(texts).to_have_text([lines[99]])
        await press("Show in place")
        await expect(page.locator(".sought + .entry")).to_contain_text("line 101")
        await page.go_back()
        await expect(texts).to_have_text([lines[99]])


async def test_recalled_entries_are_in_view_and_the_chart_follows_each_command(api, world):
    world.model.respond = lambda seen: (
        "They talked.\n" * 40 if wants_summary(seen) else chatty(seen)
    )
    await api.start(profile=SMALL)
    await world.say("The spare key is under the blue flowerpot. " + "So it is. " * 100)
    await world.talk(3)
    await world.say("Where is the spare key?")
    socket = await api.connect()
    async with dashboard(api, f"sessions/{CHAT}", timezone_id="Asia/Kolkata") as page:
        await expect(page.locator(".chart text", has_text="GMT+5:30").first).to_be_visible()
        recalled = page.locator('.entry[data-key="1"]')
        await expect(recalled).to_contain_text("recalled, in view")
        assert "gone" not in await recalled.get_attribute("class")
        await expect(page.locator("details")).to_contain_text("blue flowerpot")
        for command in ("/pin the door code is 4711", "/summary undo", "/new"):
            await world.say(command)
            tokens = (await socket.call("session/view", session_id=CHAT))["tokens"]
            await expect(page.locator(".chart .mark").last).to_contain_text(f"now {tokens:,} tok")
            await expect(page.locator(".standing").get_by_text("4711")).to_be_in_viewport()
        await expect(page.locator(".entry.recalled")).to_have_count(0)
