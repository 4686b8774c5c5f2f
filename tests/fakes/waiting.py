"""Waiting for something that another task or process does."""

import asyncio


async def until(condition, seconds=60):
    """Return the first true value of `condition()`. The limit only keeps a failure from hanging."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110 - there is no event to wait on
            await asyncio.sleep(0.002)
    return value
