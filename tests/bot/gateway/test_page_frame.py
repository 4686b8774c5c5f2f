"""What every page of the dashboard shares, in a real browser: signing in and out, and staleness."""

import signal

from playwright.async_api import expect

from tests.bot.gateway.browser import browsing, dashboard, sign_in
from tests.bot.gateway.caller import TOKEN
from tests.fakes.waiting import until
from tests.process import spawned


async def test_signing_in_leads_to_the_link_that_was_opened_even_after_a_slip(api):
    await api.start()
    await api.chat("hello", "api:notes")
    link = f"{api.origin}/#/sessions/api%3Anotes"
    async with browsing() as page:
        await page.goto(link)
        await sign_in(page, "wrong")
        await expect(page.get_by_role("alert")).to_be_visible()
        await sign_in(page, TOKEN)
        await expect(page.locator("main")).to_contain_text("re: hello")
        assert (page.url, page.faults) == (link, [])


async def test_signing_out_ends_every_tab(api):
    await api.start()
    async with dashboard(api) as page:
        other = await page.context.new_page()
        await other.goto(f"{api.origin}/#/sessions")
        await expect(other.get_by_role("status")).to_have_text("Live")
        await page.get_by_role("button", name="Sign out").click()
        for tab in (page, other):
            await expect(tab.get_by_label("Gateway token")).to_be_visible()


async def test_a_frozen_or_stopped_daemon_makes_the_figures_stale(api, world):
    config = world.config_file(gateway={"token": TOKEN})
    async with spawned("run", "--config", config) as daemon, browsing() as page:
        assert await world.ask("hi") == "re: hi"
        await page.clock.install()
        await page.goto(api.origin)
        await sign_in(page, TOKEN)
        notice, figures = page.locator("#stale"), page.locator(".figures")
        await expect(figures).to_be_visible()

        daemon.send_signal(signal.SIGSTOP)
        await page.clock.run_for(15_000)
        assert "stale" in await notice.inner_text()
        assert await page.get_by_role("status").inner_text() != "Live"
        await expect(notice).to_contain_text("not answering")
        await expect(page.locator(".stale .figures")).to_be_visible()

        daemon.send_signal(signal.SIGCONT)
        await expect(notice).to_be_hidden()
        await expect(page.get_by_role("status")).to_have_text("Live")

        daemon.terminate()
        await until(lambda: daemon.returncode is not None)
        await expect(notice).to_contain_text("not answering")


async def test_a_line_that_goes_silent_is_given_up_and_a_new_one_is_tried(api):
    await api.start()
    lines, cut = [], []

    def relay(browser):
        daemon = browser.connect_to_server()
        daemon.on_message(lambda frame: browser in cut or browser.send(frame))
        lines.append(browser)

    async with browsing() as page:
        await page.route_web_socket("**/rpc", relay)
        await page.clock.install()
        await page.goto(f"{api.origin}/#/jobs")
        await sign_in(page, TOKEN)
        await expect(page.locator("main")).to_contain_text("There are no jobs")
        cut.append(lines[-1])
        await page.clock.run_for(15_000)
        await until(lambda: lines[-1] not in cut)
        await expect(page.get_by_role("status")).to_have_text("Live")
        assert not page.faults
