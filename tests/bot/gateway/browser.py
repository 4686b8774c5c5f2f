"""Headless Chromium."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@asynccontextmanager
async def browsing(**options):
    """A page. Its `faults` are its script errors, CSP violations and dialogs."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())
        page = await browser.new_page(**options)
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
