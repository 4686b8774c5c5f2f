"""Reading an HTTP response that may be of any size."""

import asyncio

import aiohttp


async def read_up_to(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The start of the body, counted after decompression."""
    try:
        return await response.content.readexactly(limit)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
