"""The Spend and Health pages, in a real browser."""

from datetime import date, timedelta

import pytest
from playwright.async_api import expect

from bot.gateway.spend import RANKED
from runtime.providers.base import Usage
from runtime.store.ledger import Charge, Payer, Purpose
from tests.bot.gateway.browser import dashboard, overflowing
from tests.bot.gateway.test_reading import DIGEST
from tests.world import GROUP, MEMBER, STRANGER

TODAY = date(2027, 3, 3)


async def charge(world, user, tokens, cost, cached=0, days_ago=0):
    ledger, person = world.daemon.app.store.ledger, f"telegram:{user}"
    day, payer = TODAY - timedelta(days=days_ago), Payer(person, Purpose.TURN, person)
    ledger.add(Charge(day, payer, "main", Usage(tokens, 0, cache_read_tokens=cached), cost))
    await ledger.spent(day, payer)


def figure(page, name):
    return page.locator(".figures .card", has=page.get_by_text(name, exact=True)).locator("dd")


async def test_the_report_has_the_sums_of_the_command_line_and_follows_the_day(api, world):
    await api.start()
    for n in range(RANKED + 15):
        await charge(world, 5000 + n % (RANKED + 3), 100 * n, n / 7, cached=n % 2, days_ago=n)
    socket = await api.connect()
    for last in (TODAY, TODAY, TODAY + timedelta(days=1)):
        await charge(world, 5000, 10, 0.5)
        world.clock.advance(86_400 * (last != TODAY))
        report = await socket.call("usage/report")
        wanted = await world.daemon.app.store.ledger.report(last - timedelta(days=29), last)
        (total,), people = wanted["total"], report["people"]
        assert report["total"] == {
            key: pytest.approx(getattr(total, key)) for key in report["total"]
        }
        assert [line["id"] for line in people["lines"]] == [
            x.name for x in wanted["people"][:RANKED]
        ]
        assert sum(line["calls"] for line in [*people["lines"], people["others"]]) == total.calls
    assert "1 to 90" in (await socket.refusal("usage/report", days=91))["message"]


async def test_spend_has_todays_hits_and_ranks_people_by_name(api, world):
    await api.start(provider={"model": "a-model-of-our-own"})
    await world.say("hello", name="Ada")
    await world.say("hello", user=MEMBER, name="Grace")
    world.change("UPDATE usage SET cache_misses = 0")
    await charge(world, MEMBER, 9000, 1.25, days_ago=3)
    async with dashboard(api, "spend") as page:
        people = page.locator(".card", has_text="By person").locator("td bdi")
        await expect(people).to_have_text(["Grace", "Ada"])
        await expect(figure(page, "Cache hits today")).to_have_text("100% of 2 calls")
        await expect(figure(page, "Cost")).to_have_text("1.2500 + unknown")
        await page.get_by_label("Period").select_option("Today")
        await page.get_by_label("Filter by name").fill("ADA")
        await page.reload()
        await expect(people).to_have_text(["Ada"])
        await expect(figure(page, "Cost")).to_have_text("unknown")


async def test_a_reached_cap_says_who_is_blocked_and_until_when(api, world):
    await api.start(timezone="Asia/Tokyo", limits={"daily_tokens_per_user": 50_000})
    await world.say("hello", user=MEMBER, name="Grace")
    await charge(world, MEMBER, 50_000, 0)
    async with dashboard(api, locale="en-US") as page:
        for name in ("Spend", "Health"):
            await page.get_by_role("navigation").get_by_role("link", name=name).click()
            await expect(page.get_by_role("heading", level=1)).to_have_text(name)
            await expect(page.locator(".alarm bdi")).to_have_text("Grace")
            await expect(page.locator(".alarm")).to_contain_text("Mar 4, 2027, 12:00 AM GMT+9")


async def test_health_shows_a_provider_that_is_down_with_its_error(api, world):
    await api.start()
    async with dashboard(api) as page:
        row = page.locator("li[data-key=main]")
        await expect(row.locator(".badge")).to_have_text("not called yet")
        world.model.fail(401, {"error": {"message": "The key was revoked"}})
        await world.say("hello")
        await expect(row.locator(".badge")).to_have_text("down")
        await expect(row).to_contain_text("The key was revoked")
        await world.say("hello")
        await expect(row.locator(".badge")).to_have_text("ok")


async def test_long_names_and_large_numbers_fit_a_phone(api, world):
    name = "W" * 64
    jobs = [DIGEST | {"name": "w" * 60, "prompt": name * 5}]
    await api.start(
        jobs=jobs,
        provider={"prices": {"input": 3, "output": 15}},
        limits={"daily_cost_per_user": 1_000_000},
    )
    await world.say("hello", user=MEMBER, name=name)
    await world.say("hello", chat=GROUP, name=name)
    await world.say("let me in", user=STRANGER, name=name)
    await world.say(f"/jobs run {'w' * 60}")
    await charge(world, MEMBER, 987_654_321_012, 12_345_678.9)
    pages = {"": "987,654", "spend": "987,654", "jobs": name, "pairing": name, "sessions": name}
    async with dashboard(api, viewport={"width": 390, "height": 800}, locale="en-US") as page:
        for path, words in pages.items():
            await page.goto(f"{api.origin}/#/{path}")
            await page.reload()
            await expect(page.locator("main")).to_contain_text(words)
            assert await overflowing(page) == [], path
            assert await page.evaluate("document.documentElement.scrollWidth") == 390
