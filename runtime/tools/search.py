"""The `web_search` tool, through SearXNG or Brave."""

import aiohttp
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from runtime.body import read_up_to
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError
from runtime.tools.settings import SearchSettings

MAX_ANSWER_BYTES = 2_000_000


class Search(Arguments):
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


def search_tool(settings: SearchSettings) -> Tool[Search]:
    path, options, headers = "/search", {"format": "json"}, {"Accept": "application/json"}
    hint = " Its settings must list json under search.formats."
    if settings.api_key:  # only Brave has one
        path, hint = "/res/v1/web/search", ""
        options = {"count": str(settings.results), "text_decorations": "false"}
        headers["X-Subscription-Token"] = settings.api_key.get_secret_value()

    async def run(arguments: Search, _: ToolContext) -> str:
        url, query = settings.url.removesuffix(path) + path, options | {"q": arguments.query}
        try:
            # A redirect would take the key along to wherever it leads.
            async with aiohttp.request(
                "GET", url, params=query, headers=headers, allow_redirects=False
            ) as response:
                if (status := response.status) != 200:
                    advice = hint if status == 403 else ""
                    raise ToolError(f"The search service answered with HTTP {status}.{advice}")
                answer = _Answer.model_validate_json(await read_up_to(response, MAX_ANSWER_BYTES))
        except aiohttp.ClientError:
            raise ToolError("The search service cannot be reached.") from None
        except ValidationError:
            raise ToolError("The search service's answer is not a list of results.") from None
        return "\n\n".join(map(str, answer.hits[: settings.results])) or "Nothing found."

    return Tool("web_search", "Search the web.", Search, run, READ_ONLY)
