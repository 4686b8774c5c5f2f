"""Headless Chromium."""

import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.bot.gateway.caller import TOKEN

expect.set_options(timeout=30_000)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@asynccontextmanager
async def browsing(**options):
    """A page. Its `faults` are its script errors, CSP violations and dialogs."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())
        page = await (await browser.new_context(**options)).new_page()
        page.faults = faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        try:
            yield page
        finally:
            await browser.close()


async def sign_in(page, token):
    await page.get_by_label("Gateway token").fill(token)
    await page.get_by_role("button", name="Sign in").click()


@asynccontextmanager
async def dashboard(api, path="", **options):
    """A page that is signed in and shows `#/path`. It must end without faults."""
    async with browsing(**options) as page:
        await page.goto(f"{api.origin}/#/{path}")
        await sign_in(page, TOKEN)
        await expect(page.get_by_role("status")).to_have_text("Live")
        yield page
        assert not page.faults


async def overflowing(page):
    """The text of whatever reaches past the window's sides or out of its card."""
    return await page.evaluate("""() => [...document.querySelectorAll("main *")].filter((node) => {
      const [own, card] = [node, node.parentElement.closest(".card") ?? document.documentElement]
        .map((one) => one.getBoundingClientRect());
      const spills = node.matches(".card, dd, .scrolls") && node.scrollWidth > node.clientWidth + 1;
      return own.width && (spills || own.right > card.right + 1 || own.left < card.left - 1);
    }).map((node) => node.textContent.slice(0, 80))""")
