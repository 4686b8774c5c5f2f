"""The Jobs page, in a real browser."""

import math

from playwright.async_api import expect

from tests.bot.gateway.browser import dashboard
from tests.bot.gateway.test_reading import DIGEST
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER, Gate, calling, chatty


def job(page, name):
    return page.locator(f'section[data-key="{name}"]')


async def test_run_now_runs_once_however_it_is_pressed_and_redrawn(api, world):
    await api.start(jobs=[DIGEST])
    await world.say("hello")
    world.model.respond = gate = Gate(lambda _: True)
    async with dashboard(api, "jobs") as page:
        run = page.get_by_role("button", name="Run digest now")
        await run.dblclick()
        await expect(page.get_by_role("table")).to_contain_text("running")
        await expect(run).to_have_attribute("aria-busy", "true")
        await expect(run).to_be_focused()
        await page.keyboard.press("Enter")
        gate.opened.set()
        await expect(page.get_by_role("table")).to_contain_text("re: news")
        await run.dblclick(delay=100)
        await expect(run).to_be_enabled()
        await expect(page.get_by_role("alert")).to_be_hidden()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN).count("re: news") == 2


async def test_a_failure_has_the_servers_own_reason_and_no_secret(api, world):
    await api.start(jobs=[DIGEST])
    await world.say("hello")
    async with dashboard(api, "jobs") as page:
        world.model.fail(401, {"error": {"message": f"The key {world.model.api_key} was revoked"}})
        await page.get_by_role("button", name="Run digest now").click()
        await expect(job(page, "digest")).to_contain_text("was revoked")
        assert world.model.api_key not in await page.content()
        await world.daemon.settled()
        world.telegram.fail("blocked", math.inf)
        await page.get_by_role("button", name="Run digest now").click()
        await expect(job(page, "digest")).to_contain_text("bot was blocked by the user")


async def test_paused_finished_and_orphaned_jobs_are_marked(api, world):
    once = {"name": "once", "at": "2027-03-03T12:05:00", "prompt": "x", "deliver_to": "api:web"}
    await api.start(jobs=[DIGEST, once])
    world.model.respond = calling(
        ("schedule", {"action": "add", "prompt": "tea", "cron": "0 9 * * *"})
    )
    await world.say("remind me", user=MEMBER, name="Grace")
    world.model.respond = chatty
    await world.say(f"/ban {MEMBER}")
    world.clock.advance(600)
    await until(lambda: world.rows("SELECT 1 FROM job_runs WHERE ended IS NOT NULL"))
    async with dashboard(api, "jobs") as page:
        await expect(job(page, "once").locator(".badge").first).to_have_text("finished")
        await expect(job(page, "once").get_by_role("button")).to_have_text(["Run now"])
        await expect(job(page, "#1").locator(".badge").first).to_have_text("orphaned")
        await expect(job(page, "#1")).to_contain_text("made by Grace")
        await page.get_by_role("button", name="Pause digest").dblclick(delay=100)
        await expect(job(page, "digest").locator(".badge")).to_have_text("paused")
        await expect(job(page, "digest")).not_to_contain_text("next")
        await page.get_by_role("button", name="Resume digest").click()
        await expect(job(page, "digest")).to_contain_text("next Mar 4")


async def test_a_jobs_times_are_in_its_zone_and_name_it(api):
    await api.start(jobs=[DIGEST | {"timezone": "Asia/Tokyo"}])
    async with dashboard(api, "jobs", timezone_id="America/New_York", locale="en-US") as page:
        await expect(job(page, "digest")).to_contain_text("next Mar 4, 2027, 8:00 AM GMT+9")
        await page.get_by_role("button", name="Run digest now").click()
        await expect(page.get_by_role("table")).to_contain_text("Mar 3, 2027, 9:00 PM GMT+9")


async def test_the_page_and_the_scroll_survive_a_reload_and_back(api):
    await api.start(jobs=[DIGEST | {"name": f"job{n:02}"} for n in range(70)])
    async with dashboard(api, "jobs") as page:
        await page.get_by_role("button", name="Next").click()
        last = job(page, "job69")
        await expect(job(page, "job50")).to_be_in_viewport()
        await last.get_by_role("link").click()
        await expect(last).to_have_count(0)
        await page.go_back()
        await expect(last).to_be_in_viewport()
        await page.reload()
        await expect(last).to_be_in_viewport()
