"""The `web_fetch` tool."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver
from pydantic import Field
from yarl import URL

from runtime.media import formats, readable
from runtime.media.isolation import convert
from runtime.media.reader import MAX_DOCUMENT_BYTES, Document, read_document
from runtime.media.refusals import ConversionRefused
from runtime.system.http import read_up_to
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError, ToolResult
from runtime.tools.builtin.addresses import may_connect
from runtime.tools.builtin.paging import document_page
from runtime.tools.settings import FetchSettings

MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Longthread)"}
_TEXT = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript|csv)")
# What is declared so, and is no document, is often CSV or HTML.
_UNSURE = re.compile("octet-stream|download|pdf|msword|ms-excel|officedocument|opendocument")
_START = 1024  # bytes


class FetchArguments(Arguments):
    url: str
    offset: int = Field(0, ge=0)


@dataclass(frozen=True, slots=True)
class _Download:
    """A response's body, which is a whole document or the start of a text."""

    url: URL
    body: bytes
    content_type: str
    charset: str | None
    is_document: bool


class Fetcher:
    """Implements `web_fetch`: downloads a page or a document, and has its text extracted."""

    def __init__(self, settings: FetchSettings, resolver: AbstractResolver | None = None) -> None:
        self._settings = settings
        self._resolver = resolver

    def tool(self) -> Tool[FetchArguments]:
        description = "Read a web page or document as text."
        return Tool(
            "web_fetch", description, FetchArguments, self._run, READ_ONLY, times_itself=True
        )

    async def _run(self, arguments: FetchArguments, context: ToolContext) -> ToolResult:
        try:
            async with asyncio.timeout(self._settings.timeout):
                got = await self._fetch(arguments.url.strip())
                page = None if got.is_document else await self._text(got)
            # A document's conversion has the reader's own time limit.
            document = page or await read_document(got.body, got.url.name)
            offset, room = arguments.offset, context.room
            return await document_page(document, got.body, offset, room, "web_fetch")
        except ConversionRefused as refusal:
            raise ToolError(f"That could not be read: {refusal.explanation}.") from None

    async def _fetch(self, target: str) -> _Download:
        try:
            return await self._follow(URL(target if "://" in target else f"https://{target}"))
        except ValueError:
            raise ToolError("That is not a valid URL, or it redirects to none.") from None
        except aiohttp.ClientError as error:
            raise ToolError(f"The page could not be read: {type(error).__name__}.") from None

    async def _follow(self, url: URL) -> _Download:
        cookies = aiohttp.CookieJar()  # for this call only: some sites set a cookie and redirect
        for _ in range(MAX_REDIRECTS + 1):
            async with self._get(url, cookies) as response:
                location = response.headers.get("Location")
                if not (location and 300 <= response.status < 400):
                    return await self._download(response)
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

    async def _download(self, response: aiohttp.ClientResponse) -> _Download:
        """The first bytes say whether it is a document: the declared type is often wrong."""
        kind, limit = response.content_type, self._settings.max_bytes
        if response.status >= 300:
            raise ToolError(f"{response.url.host} answered with HTTP {response.status}.")
        body = await read_up_to(response, _START)
        if is_document := formats.starts_like_document(body):
            limit = max(limit, MAX_DOCUMENT_BYTES)
        elif not (_TEXT.fullmatch(kind) or _UNSURE.search(kind)):
            raise ToolError(f"That is {kind}, not text.")
        too_large = f"The document is larger than {limit} bytes, so it was not read."
        if is_document and (response.content_length or 0) > limit:
            raise ToolError(too_large)
        body += await read_up_to(response, max(0, limit + 1 - len(body)))
        if is_document and len(body) > limit:
            raise ToolError(too_large)
        return _Download(response.url, body, kind, response.charset, is_document)

    async def _text(self, got: _Download) -> Document:
        kind, limit = got.content_type, self._settings.max_bytes
        unsure = bool(_UNSURE.search(kind))
        text = await asyncio.to_thread(readable.decoded, got.body[:limit], got.charset)
        if (got.body and not text) or (unsure and "\0" in text):
            raise ToolError(f"That is not text, and no document that can be read ({kind}).")
        if "html" in kind or (unsure and formats.is_html(text)):
            html, seconds = text.encode(errors="replace"), self._settings.timeout
            most = 4 * limit  # links are spelt out, so the text can be the longer
            text = (
                await convert("html", html, seconds, url=str(got.url), most_chars=most)
            ).decode()
        cut = f"\n[Only the first {limit} bytes were read.]" if len(got.body) > limit else ""
        return Document((text.strip() or "(The page has no text. It may need JavaScript.)") + cut)
