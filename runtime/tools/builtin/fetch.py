"""The `web_fetch` tool."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from runtime.media import readable
from runtime.media.isolation import convert
from runtime.media.refusals import ConversionRefused
from runtime.system.http import read_up_to
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError
from runtime.tools.builtin.addresses import may_connect
from runtime.tools.settings import FetchSettings

MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Longthread)"}
_UNTYPED = "application/octet-stream"
_TEXT = re.compile(rf"text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript)|{_UNTYPED}")


class FetchArguments(Arguments):
    url: str


class Fetcher:
    """Implements `web_fetch`: downloads a page, and extracts HTML's text in a child process."""

    def __init__(self, settings: FetchSettings, resolver: AbstractResolver | None = None) -> None:
        self._settings = settings
        self._resolver = resolver

    def tool(self) -> Tool[FetchArguments]:
        description = "Read a web page as text."
        return Tool(
            "web_fetch", description, FetchArguments, self._run, READ_ONLY, times_itself=True
        )

    async def _run(self, arguments: FetchArguments, _: ToolContext) -> str:
        target = arguments.url.strip()
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await self._follow(URL(target if "://" in target else f"https://{target}"))
        except ValueError:
            raise ToolError("That is not a valid URL, or it redirects to none.") from None
        except aiohttp.ClientError as error:
            raise ToolError(f"The page could not be read: {type(error).__name__}.") from None

    async def _follow(self, url: URL) -> str:
        cookies = aiohttp.CookieJar()  # for this call only: some sites set a cookie and redirect
        for _ in range(MAX_REDIRECTS + 1):
            async with self._get(url, cookies) as response:
                location = response.headers.get("Location")
                if not (location and 300 <= response.status < 400):
                    return await self._read(response)
                url = url.join(URL(location))
        raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")

    @asynccontextmanager
    async def _get(
        self, url: URL, cookies: aiohttp.CookieJar
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Each socket's address is checked, so no URL spelling or later DNS answer gets past."""
        if url.scheme not in ("http", "https") or not (host := url.raw_host):
            raise ToolError("Only http and https URLs can be read.")
        admitted = False

        def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
            nonlocal admitted
            if not may_connect(host, str(info[4][0]), self._settings.allow_private):
                raise PermissionError("not public")  # the host's next address is tried
            admitted = True
            return socket.socket(*info[:3])

        connector = aiohttp.TCPConnector(resolver=self._resolver, socket_factory=checked_socket)
        try:
            async with (
                aiohttp.ClientSession(connector=connector, cookie_jar=cookies) as http,
                http.get(url, headers=_HEADERS, allow_redirects=False) as response,
            ):
                yield response
        except aiohttp.ClientConnectorDNSError:
            raise ToolError(f"The host {host} was not found.") from None
        except aiohttp.ClientSSLError:
            raise ToolError(f"{host} has no valid certificate, or does not speak https.") from None
        except aiohttp.ClientConnectorError:
            why = "cannot be reached" if admitted else "is not a public address, so it is refused"
            raise ToolError(f"{host} {why}.") from None

    async def _read(self, response: aiohttp.ClientResponse) -> str:
        kind, limit = response.content_type, self._settings.max_bytes
        if response.status >= 300:
            raise ToolError(f"{response.url.host} answered with HTTP {response.status}.")
        body = await read_up_to(response, limit + 1) if _TEXT.fullmatch(kind) else None
        if body is None or (kind == _UNTYPED and b"\0" in body):
            raise ToolError(f"That is {kind}, not text.")
        text = await asyncio.to_thread(readable.decoded, body[:limit], response.charset)
        if "html" in kind or (kind == _UNTYPED and "<html" in text[:1000].lower()):
            text = await self._main_text(text, response.url)
        cut = f"\n[Only the first {limit} bytes were read.]" if len(body) > limit else ""
        return (text.strip() or "(The page has no text. It may need JavaScript.)") + cut

    async def _main_text(self, html: str, url: URL) -> str:
        most = 4 * self._settings.max_bytes  # links are spelt out, so the text can be the longer
        data, seconds = html.encode(errors="replace"), self._settings.timeout
        try:
            return (await convert("html", data, seconds, url=str(url), most_chars=most)).decode()
        except ConversionRefused:
            raise ToolError("The page's markup could not be read.") from None
