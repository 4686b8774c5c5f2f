import aiohttp
import pytest

from tests.bot.gateway.caller import Caller


@pytest.fixture
async def api(world):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield (caller := Caller(world, http))
        for socket in caller.sockets:
            await socket.socket.close()
            await socket.reader
