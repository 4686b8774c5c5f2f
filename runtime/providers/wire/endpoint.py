"""One model server over HTTP: requests out; stream events or a classified fault back."""

import asyncio
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import aiohttp
from multidict import CIMultiDict
from pydantic import SecretStr
from pydantic_core import from_json, to_json

from runtime.providers.base import Fault, OnText, ProviderError
from runtime.providers.wire.answer import Ending
from runtime.providers.wire.batching import FULL_BATCH, rest, rest_for
from runtime.providers.wire.faults import classify, masked, retry_delay
from runtime.providers.wire.sse import EventDecoder
from runtime.system.http import read_up_to
from runtime.system.proxy import connector, proxy_from_environment
from runtime.tokens import well_formed

log = logging.getLogger(__name__)

Json = dict[str, Any]

STALL_TIMEOUT = 300.0  # a reasoning model may think for minutes before its first byte
_STALL_SLACK = 1.01  # so that the timer need not be moved for every token
_CONNECT_TIMEOUT = 20.0
_LOOKUP_TIMEOUT = 3.0
_ERROR_BYTES = 64 * 1024
_JSON_BYTES = 4 * 1024 * 1024
_ANSWER_BYTES = 256 * 1024 * 1024  # far above any output limit; stops a stream that never ends
_NOT_STREAMS = ("application/json", "text/html")
_NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_TOOL_FIELDS = ("tool_choice", "parallel_tool_calls")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


class StreamReader(ABC):
    """Gathers one answer from the events of its wire format."""

    def __init__(self, on_text: OnText | None = None) -> None:
        self._on_text = on_text
        self._ending: Ending | None = None

    @property
    def finished(self) -> bool:
        """Whether the server has said why the answer ended."""
        return self._ending is not None

    @property
    def complete(self) -> bool:
        return self._ending is Ending.COMPLETE

    @abstractmethod
    def feed(self, event: Json) -> None: ...

    @abstractmethod
    def is_progress(self, event: Json) -> bool:
        """Whether the event shows a model at work, and not just a connection that is kept open."""

    @abstractmethod
    def close(self) -> None:
        """The server has said that no more follows, which is as good as a finish reason."""


class Endpoint:
    """A provider's HTTP client for one server.

    It holds the session, the headers and the timeouts.
    """

    def __init__(
        self,
        address: str,
        headers: Mapping[str, str],
        secret: str | Sequence[str] | None,
        stall_timeout: float | None = None,
        *,
        keep_alive: bool = True,
        proxy: SecretStr | None = None,
        extra_body: Mapping[str, object] | None = None,
    ) -> None:
        self._address = address
        self._headers = CIMultiDict({"User-Agent": "longthread"})
        for name, value in headers.items():  # a later one wins, in any letter case
            self._headers[name] = value
        self._extra_body = extra_body or {}
        self._secret = secret
        self.stall_timeout = stall_timeout or STALL_TIMEOUT
        self._keep_alive = keep_alive
        self._proxy = proxy
        self._session: aiohttp.ClientSession | None = None
        self._streams = 0  # being read now

    async def stop_reusing_connections(self) -> None:
        self._keep_alive = False
        await self.close()
        self._session = None

    async def look_up(
        self, path: str, patience: float = _LOOKUP_TIMEOUT, body: Json | None = None
    ) -> Any:
        """Fetch an optional fact about the server; `None` if it does not answer promptly."""
        method, url = "POST" if body else "GET", self._address + path
        try:
            async with (
                asyncio.timeout(patience),
                self._open().request(
                    method, url, json=body, headers=self._headers, allow_redirects=False
                ) as response,
            ):
                return json.loads(await response.read()) if response.status == 200 else None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            log.debug("%s: %s", url, type(error).__name__)
            return None

    async def stream(self, path: str, body: Json, reader: StreamReader) -> None:
        """Post `body` and feed `reader` until it has a whole answer, or raise `ProviderError`."""
        data = _encoded(_merged(body, _applicable_extras(self._extra_body, body)))
        problem = "the stream ended before its finish reason"
        try:
            async with (
                asyncio.timeout(self.stall_timeout) as stall,
                self._open().post(
                    self._address + path,
                    data=data,
                    headers={**self._headers, "Content-Type": "application/json"},
                    allow_redirects=False,  # a redirect would carry the key along
                ) as response,
            ):
                await self._check(response)
                self._streams += 1
                try:
                    await self._read(response, reader, stall)
                finally:
                    self._streams -= 1
        except _NETWORK_ERRORS as error:
            if type(error) is TimeoutError:  # the stall timeout; aiohttp raises subclasses
                problem = f"nothing arrived for {self.stall_timeout:g} s"
            else:
                problem = f"{type(error).__name__}: {error}"
        # A break after the finish reason loses the usage figures at most.
        if not reader.finished:
            raise self._unavailable(problem)

    async def upload(self, path: str, form: aiohttp.FormData) -> Any:
        """Post a form. Returns the answer, or `None` if it is not JSON. Raises `ProviderError`."""
        return await self._post(path, form)

    async def post(self, path: str, body: Json) -> Any:
        """Like `upload`, with a JSON body."""
        return await self._post(path, aiohttp.JsonPayload(body))

    async def _post(self, path: str, data: aiohttp.FormData | aiohttp.Payload) -> Any:
        try:
            async with self._open().post(
                self._address + path, data=data, headers=self._headers, allow_redirects=False
            ) as response:
                if response.status != 200:
                    await self._check(response)
                return json.loads(await read_up_to(response, _JSON_BYTES))
        except _NETWORK_ERRORS as error:
            raise self._unavailable(f"{type(error).__name__}: {error}") from None
        except (ValueError, RecursionError):
            return None

    async def download(self, path: str, body: Json, limit: int) -> bytes:
        """Post `body`, and return up to `limit` bytes of the answer. Raises `ProviderError`."""
        try:
            async with self._open().post(
                self._address + path, json=body, headers=self._headers, allow_redirects=False
            ) as response:
                if response.status != 200:
                    await self._check(response)
                return await read_up_to(response, limit)
        except _NETWORK_ERRORS as error:
            raise self._unavailable(f"{type(error).__name__}: {error}") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    def _unavailable(self, problem: str) -> ProviderError:
        return ProviderError(Fault.UNAVAILABLE, f"{self._address}: {masked(problem, self._secret)}")

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                # aiohttp's defaults would queue the 101st chat and cut an answer at 300 s.
                connector=connector(self._proxy, limit=0, force_close=not self._keep_alive),
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=None if self._proxy else proxy_from_environment(self._address),
            )
        return self._session

    async def _check(self, response: aiohttp.ClientResponse) -> None:
        if 300 <= response.status < 400:
            detail = f"HTTP {response.status}: redirects are not followed; correct base_url"
            raise ProviderError(Fault.REJECTED, detail)
        if response.status == 200 and response.content_type not in _NOT_STREAMS:
            return
        body = (await read_up_to(response, _ERROR_BYTES)).decode(errors="replace")
        if response.status == 200 and not (body.lstrip()[:1] in "{[" and '"error"' in body):
            detail = f"{self._address} sent {response.content_type}, not a stream; check base_url"
            raise ProviderError(Fault.REJECTED, detail)
        status = None if response.status == 200 else response.status
        raise classify(status, body, self._secret, retry_delay(response.headers))

    async def _read(
        self, response: aiohttp.ClientResponse, reader: StreamReader, stall: asyncio.Timeout
    ) -> None:
        decoder, loop = EventDecoder(), asyncio.get_running_loop()
        began = None  # when the model first wrote
        while response.content.total_bytes < _ANSWER_BYTES:
            chunk = await response.content.readany()
            progress = False
            for data in decoder.feed(chunk) if chunk else decoder.finish():
                if (event := self._deliver(data, reader)) is None:
                    reader.close()
                    # The connection is reused only once the body has been read to its end.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(0.25):
                            await response.content.wait_eof()
                    return
                progress = progress or reader.is_progress(event)
            if not chunk:
                return
            if progress:
                now = loop.time()
                began = began or now
                seconds = rest_for(self._streams, now - began)
                if (stall.when() or 0) < now + seconds + self.stall_timeout:
                    stall.reschedule(now + seconds + self.stall_timeout * _STALL_SLACK)
                if seconds and not reader.finished and len(chunk) < FULL_BATCH:
                    await rest(response, seconds)

    def _deliver(self, data: str, reader: StreamReader) -> Json | None:
        """Hand one event to the reader. None once the server has said that no more follow."""
        if data == "[DONE]":
            return None
        try:
            event: Json = _decoded(data)
            kind = event.get("type")
            if event.get("error") or "error" in (event.get("object"), kind):
                if reader.complete:
                    return None
                raise classify(None, data, self._secret)
            if kind == "response.failed":
                # Not the whole event: it repeats the prompt, whose words are not the error's.
                failure = json.dumps({"error": event["response"].get("error")})
                raise classify(None, failure, self._secret)
            reader.feed(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            if reader.finished:
                return None
            detail = f"{self._address} sent an event that cannot be read ({type(error).__name__})"
            raise ProviderError(Fault.UNAVAILABLE, detail) from None
        return None if kind in _LAST_EVENTS else event


def _applicable_extras(extra: Mapping[str, object], body: Json) -> Mapping[str, object]:
    """`extra`, less its tool fields if the request has no tools or must be answered in text.

    Servers refuse tool fields in a request without tools.
    """
    may_call = "tools" in body and "tool_choice" not in body
    return {key: value for key, value in extra.items() if may_call or key not in _TOOL_FIELDS}


def _merged(body: Json, extra: Mapping[str, object]) -> Json:
    """Tables are merged key by key. Any other value of `extra` replaces ours."""
    merged = dict(body)
    for key, value in extra.items():
        if isinstance(value, dict) and isinstance(body.get(key), dict):
            value = _merged(body[key], value)
        merged[key] = value
    return merged


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # several times faster than `json`, and every call sends the view
    except ValueError:  # half a surrogate pair
        return well_formed(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()


def _decoded(data: str) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:  # half a surrogate pair, whose other half is in the next event
        return json.loads(data)


def count(value: object) -> int:
    """A token count from a server, which may send null or nonsense instead."""
    return value if type(value) is int and 0 < value < 2**31 else 0


def totals(usage: Json, input_key: str, output_key: str) -> tuple[int, int]:
    """The tokens read and written. xAI and Gemini count reasoning in `total_tokens` alone."""
    read, written = count(usage.get(input_key)), count(usage.get(output_key))
    return read, max(written, count(usage.get("total_tokens")) - read) if read else written
