"""The web chat, in a real browser."""

import asyncio

import pytest
from playwright.async_api import expect

from bot import texts
from tests.bot.gateway.browser import CHROMIUM, dashboard
from tests.fakes.model import Paced
from tests.fakes.waiting import until
from tests.world import Gate, said

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
expect.set_options(timeout=30_000)

PHONE = {"width": 390, "height": 800}
REPLY = f"""## Prices

| Item | {" | ".join(f"Column {n}" for n in range(8))} |
|---|{"--:|" * 8}
| **Tea** | {" | ".join(["1,234,567"] * 8)} |

```python
print("<b>{"wide " * 40}</b>")
```

See [the list](https://example.org/list), ![a cat](https://example.org/cat.png), `a*b`
and [this](javascript:alert(1)). <img src="https://example.org/x.png"> <script>alert(1)</script>
"""


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def test_a_reply_is_rendered_and_loads_nothing_and_other_words_stay_plain(api, world):
    world.model.respond = lambda _: REPLY
    await api.start()
    async with dashboard(api, "chat", viewport=PHONE) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        await say(page, "**prices**")
        reply = page.get_by_role("log").locator(".bubble.bot")
        await expect(reply.get_by_role("cell", name="Tea").locator("strong")).to_be_visible()
        await expect(reply.locator("pre")).to_contain_text('print("<b>wide')
        await expect(reply).to_contain_text("<script>alert(1)</script>")
        links = await reply.locator("a").evaluate_all("all => all.map(a => a.href)")
        assert links[:2] == ["https://example.org/list", "https://example.org/cat.png"]
        assert all(link.startswith("https://") for link in links)
        assert await page.locator("main img, main script").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert await page.locator(".conversation").evaluate("n => n.scrollWidth == n.clientWidth")
        await say(page, "/pin **tea**")
        await say(page, "/pins")
        await expect(reply.last).to_contain_text("**tea**")
        await expect(page.locator(".bubble.user").first).to_have_text("**prices**")
        assert all(url.startswith(api.origin) for url in asked)


async def test_answered_buttons_are_dead_and_a_message_behind_forget_stays(api, world):
    world.model.respond = gate = Gate(lambda seen: said(seen).endswith("slow"))
    await api.start()
    async with dashboard(api, "chat") as page:
        bubbles = page.get_by_role("log").locator(".bubble")
        erase = page.get_by_role("button", name="Erase it all")
        await say(page, "/forget")
        await page.get_by_role("button", name="Keep it").click()
        await expect(bubbles.last).to_have_text(str(texts.NOT_FORGOTTEN))
        await expect(page.locator(".bubble.user").last).to_have_text("Keep it")
        await say(page, "/forget")
        await page.reload()
        await expect(erase.nth(1)).to_be_enabled()
        await expect(erase.first).to_be_disabled()
        await say(page, "/forget no")
        await expect(erase.nth(1)).to_be_disabled()

        for text in ("slow", "/forget confirm", "still there?"):
            await say(page, text)
        await expect(bubbles.last).to_have_text("still there?")
        gate.opened.set()
        await expect(bubbles).to_have_text(
            ["still there?", str(texts.FORGOTTEN), "re: still there?"]
        )


async def test_a_reload_or_a_dropped_socket_leaves_one_answer_and_stop_only_in_a_turn(api, world):
    go_on = asyncio.Event()
    world.model.respond = lambda _: Paced("**Half**", go_on, " and whole")
    await api.start()
    async with dashboard(api, "chat") as page:
        stop, draft = page.get_by_role("button", name="Stop"), page.locator(".draft")
        await say(page, "hi")
        await expect(stop).to_be_visible()
        previews = world.daemon.app.previews
        await until(lambda: world.clock.advance(1) or previews.text_so_far("api:web"))
        await expect(draft.locator("strong")).to_have_text("Half")
        await api.chat("/whoami", "api:web")  # so the bot has the last word in mid-turn
        await page.reload()
        await expect(draft).to_have_text("Half")
        await expect(stop).to_be_visible()

        for connection in world.daemon.app.gateway._connections:
            if transport := connection._request.transport:
                transport.abort()
        go_on.set()
        await expect(page.get_by_text("Half and whole")).to_have_count(1)
        await expect(draft).to_be_hidden()
        await expect(stop).to_be_hidden()


async def test_a_long_chats_page_and_scroll_survive_a_reload_and_a_new_message(api):
    await api.start(profile={"compaction": {"strategy": "off"}})
    for number in range(55):
        await api.chat(f"number {number}", "api:web")
    async with dashboard(api, "chat") as page:
        await page.get_by_role("button", name="Older").click()
        middle = page.get_by_text("re: number 15", exact=True)
        await middle.scroll_into_view_if_needed()
        await page.wait_for_function("() => history.state?.chatTop > 0")
        await api.chat("one more", "api:web")
        await page.reload()
        await expect(middle).to_be_in_viewport()
