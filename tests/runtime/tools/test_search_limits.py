"""`web_search` when the service is blocked or limited."""

import asyncio
import json
import math

import pytest
from aiohttp import web

from runtime.tools.box import Toolbox
from runtime.tools.builtin.search import RETRIES, search_tool
from runtime.tools.settings import SearchSettings
from tests.fakes.clock import FakeClock
from tests.fakes.site import FakeSite
from tests.runtime.tools.using import box, call


class Brave(FakeSite):
    """It answers one request per `gap` seconds, and 429 to the others."""

    def __init__(self, gap):
        super().__init__()
        self.clock, self.gap, self.free_at = FakeClock(), gap, 0

    async def _serve(self, request):
        self.requests.append(request)
        if self.clock.now() < self.free_at:
            return web.json_response({"error": {"code": "RATE_LIMITED"}}, status=429)
        self.free_at = self.clock.now() + self.gap
        return web.json_response({"web": {"results": [{"title": request.query["q"]}]}})

    async def search(self, *queries):
        settings = SearchSettings(kind="brave", url=self.url, api_key="key")
        tools = Toolbox([search_tool(settings, clock=self.clock)], 60)
        results = await asyncio.gather(*(call(tools, "web_search", query=q) for q in queries))
        return [result.text for result in results]


@pytest.mark.parametrize("gap", [0, 1])
async def test_searches_at_once_all_succeed_and_wait_only_if_they_must(gap):
    async with Brave(gap) as brave:
        assert await brave.search(*"abcd") == [*"abcd"]
    assert bool(brave.clock.sleeps) == bool(gap)


async def test_a_spent_quota_is_named_after_a_few_tries():
    async with Brave(math.inf) as brave:
        await brave.search("a")
        assert "quota is used up" in (await brave.search("b"))[0]
    assert len(brave.requests) == 2 + RETRIES


async def test_blocked_engines_are_an_error_only_when_nothing_was_found():
    blocked = {"unresponsive_engines": [["google", "Suspended: CAPTCHA"], ["bing", "timeout"]]}
    async with FakeSite() as site:
        tools = box(web_search={"kind": "searxng", "url": site.url})
        site.page("/search", json.dumps(blocked | {"results": []}))
        result = await call(tools, "web_search", query="a")
        assert result.is_error and "google: Suspended: CAPTCHA; bing: timeout" in result.text
        site.page("/search", json.dumps(blocked | {"results": [{"title": "A"}]}))
        assert (await call(tools, "web_search", query="a")).text == "A"
