"""The Pairing page, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.bot.gateway.browser import dashboard
from tests.world import MEMBER, STRANGER

PEOPLE = [f"telegram:{STRANGER + n}" for n in range(4)]


async def strangers_ask(world):
    for n in range(len(PEOPLE)):
        world.clock.advance(1)
        await world.say("let me in", user=STRANGER + n, name=f"Stranger {n}")


async def paired(world):
    return [one.person for one in await world.daemon.app.pairing.all() if one.approved_at]


def section(page, title):
    return page.locator(f"section[data-key={title}]")


async def press_twice(page, name, count):
    """The second press comes just as the list is redrawn. With a `count` of 1 it is a new tap."""
    button = page.get_by_role("button", name=name)
    await expect(button).to_be_enabled()
    box = await button.bounding_box()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 1)
    await page.mouse.click(box["x"] + 10, box["y"] + 10)
    await expect(button).to_have_count(0)
    await page.mouse.down(click_count=count)
    await page.mouse.up(click_count=count)
    await page.clock.resume()
    await expect(page.locator("[aria-disabled]")).to_have_count(0)


@pytest.mark.parametrize("count", [1, 2])
async def test_a_double_press_acts_once_on_the_chosen_row(api, world, count):
    await api.start()
    await strangers_ask(world)
    async with dashboard(api, "pairing") as page:
        for done, person in enumerate(PEOPLE[:2], 1):
            await press_twice(page, f"Approve {person}", count)
            assert await paired(world) == PEOPLE[:done]
        await press_twice(page, f"Revoke {PEOPLE[0]}", count)
        assert await paired(world) == [PEOPLE[1]]


async def test_a_refusal_is_shown_and_its_bar_moves_no_live_button_under_the_pointer(api, world):
    await api.start()
    await strangers_ask(world)
    async with dashboard(api, f"pairing?search=nowhere:{STRANGER}") as page:
        await page.get_by_role("button", name="Allow").click()
        await expect(page.get_by_role("alert")).to_contain_text("nowhere")
        await page.get_by_label("Find a person").fill("")
        await press_twice(page, f"Approve {PEOPLE[0]}", 1)
        await expect(page.get_by_role("alert")).to_be_hidden()
        assert await paired(world) == PEOPLE[:1]


async def test_the_keyboard_stays_with_its_person(api, world):
    await api.start()
    await strangers_ask(world)
    async with dashboard(api, "pairing") as page:
        second = page.get_by_role("button", name=f"Approve {PEOPLE[1]}")
        await second.focus()
        await world.say(f"/deny {PEOPLE[0]}")
        await expect(page.get_by_text("Stranger 0")).to_have_count(0)
        await expect(second).to_be_focused()
        await expect(second).to_be_enabled()
        await page.keyboard.press("Enter")
        await expect(section(page, "Paired")).to_contain_text("Stranger 1")
        await expect(page.locator("[aria-disabled], button:focus")).to_have_count(0)
        await page.keyboard.press("Enter")
        assert await paired(world) == [PEOPLE[1]]


async def test_revoking_someone_in_allow_from_says_so_and_offers_a_ban(api, world):
    await api.start()
    await strangers_ask(world)
    for request in await world.daemon.app.pairing.all():
        await world.daemon.app.pairing.approve(request.code)
    await world.stop()
    await api.start(channels={"telegram": {"allow_from": [STRANGER]}})
    async with dashboard(api, "pairing") as page:
        outcome = page.locator(".outcome")
        await page.get_by_role("button", name=f"Revoke {PEOPLE[0]}").click()
        await expect(outcome).to_contain_text("Stranger 0 is still admitted, through allow_from")
        await outcome.get_by_role("button", name="Ban").click()
        await expect(section(page, "Banned")).to_contain_text(PEOPLE[0])
        assert "re: hi" not in await world.say("hi", user=STRANGER)
        await page.get_by_role("button", name="Unban").click()
        await expect(page.get_by_text("Nobody is banned.")).to_be_visible()
        assert await world.say("hi", user=STRANGER) == ["re: hi"]
        await page.get_by_role("button", name=f"Revoke {PEOPLE[1]}").click()
        await expect(outcome).to_have_text("")


async def test_a_person_is_found_by_name_or_id_to_be_banned_or_allowed(api, world):
    await api.start()
    await world.say("hello", user=MEMBER, name="Zoë Quill")
    async with dashboard(api, "pairing") as page:
        await page.get_by_label("Find a person").fill("zoe")
        await page.get_by_role("button", name=f"Ban telegram:{MEMBER}").click()
        await expect(section(page, "Banned")).to_contain_text("Zoë Quill")
        await page.get_by_label("Find a person").fill(str(STRANGER))
        await page.reload()
        await page.get_by_role("button", name=f"Allow {STRANGER}").click()
        await expect(section(page, "Paired")).to_contain_text(f"telegram:{STRANGER}")
        assert await world.say("hi", user=STRANGER) == ["re: hi"]
