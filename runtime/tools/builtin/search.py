"""The `web_search` tool, through SearXNG or Brave."""

import asyncio
from contextlib import suppress

import aiohttp
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from runtime.system.clock import Clock, SystemClock
from runtime.system.http import read_up_to
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError
from runtime.tools.settings import SearchSettings

MAX_ANSWER_BYTES = 2_000_000
RETRIES = 3  # after a 429
PAUSE = 1.1  # seconds; Brave's lowest plan allows one request a second


class WebSearchArguments(Arguments):
    query: str = Field(min_length=1)


class _Hit(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = Field(None, validation_alias=AliasChoices("content", "description"))

    def __str__(self) -> str:
        parts = (" ".join(part.split()) for part in (self.title, self.url, self.content) if part)
        return "\n".join(part[:1000] for part in parts)


class _Answer(BaseModel):
    hits: list[_Hit] = Field(
        [], validation_alias=AliasChoices("results", AliasPath("web", "results"))
    )
    unresponsive_engines: list[list[object]] = []  # SearXNG's, each with its reason

    def shown(self, most: int) -> str:
        """The hits as text. Raises `ToolError` if there are none because search engines failed."""
        if not self.hits and self.unresponsive_engines:
            failed = "; ".join(": ".join(map(str, engine)) for engine in self.unresponsive_engines)
            raise ToolError(
                f"No results came, but these search engines failed: {failed[:500]}. "
                "So there may well be pages on this. Tell the user that the search is impaired."
            )
        return "\n\n".join(map(str, self.hits[:most])) or "Nothing found."


class _RateLimited(Exception):
    """The search service answered 429."""


def search_tool(
    settings: SearchSettings, *, clock: Clock | None = None
) -> Tool[WebSearchArguments]:
    sleep, retrying = (clock or SystemClock()).sleep, asyncio.Lock()
    path, options, headers = "/search", {"format": "json"}, {"Accept": "application/json"}
    hint = " Its settings must list json under search.formats."
    if settings.api_key:  # only Brave has a key
        path, hint = "/res/v1/web/search", ""
        options = {"count": str(settings.results), "text_decorations": "false"}
        headers["X-Subscription-Token"] = settings.api_key.get_secret_value()

    async def run(arguments: WebSearchArguments, _: ToolContext) -> str:
        with suppress(_RateLimited):
            if not retrying.locked():  # otherwise queue behind the searches that are waiting
                return await search(arguments)
        async with retrying:  # searches take turns only after a 429, so a faster plan is not slowed
            for _try in range(RETRIES):
                await sleep(PAUSE)
                with suppress(_RateLimited):
                    return await search(arguments)
        raise ToolError("The search service answered with HTTP 429: its limit or quota is used up.")

    async def search(arguments: WebSearchArguments) -> str:
        url, query = settings.url.removesuffix(path) + path, options | {"q": arguments.query}
        try:
            # A redirect would take the key along to wherever it leads.
            async with aiohttp.request(
                "GET", url, params=query, headers=headers, allow_redirects=False
            ) as response:
                if (status := response.status) == 429:
                    raise _RateLimited
                if status != 200:
                    advice = hint if status == 403 else ""
                    raise ToolError(f"The search service answered with HTTP {status}.{advice}")
                answer = _Answer.model_validate_json(await read_up_to(response, MAX_ANSWER_BYTES))
        except aiohttp.ClientError:
            raise ToolError("The search service cannot be reached.") from None
        except ValidationError:
            raise ToolError("The search service's answer is not a list of results.") from None
        return answer.shown(settings.results)

    return Tool("web_search", "Search the web.", WebSearchArguments, run, READ_ONLY)
