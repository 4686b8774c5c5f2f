"""python-telegram-bot's transport on aiohttp, and the only place that knows the token."""

import io
import json
from typing import Any
from urllib.parse import quote

import aiohttp
from telegram import Bot
from telegram.error import BadRequest, InvalidToken, NetworkError, TelegramError, TimedOut
from telegram.request import BaseRequest, RequestData
from yarl import URL

from channels.base import FetchFailed
from channels.files import read_capped
from channels.settings import TelegramSettings
from runtime.system.masking import mask
from runtime.system.proxy import connector

TOKEN_REJECTED = (
    "Telegram rejected the bot's token. Copy it again from @BotFather into "
    "TELEGRAM_BOT_TOKEN or channels.telegram.token."
)
_TIMEOUT = 30.0
_DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=_TIMEOUT, sock_read=_TIMEOUT)
_SLOWEST_UPLOAD = 50_000  # bytes a second; an upload that times out is retried for ever


class FloodWait(TelegramError):
    """A 429. The library's own `RetryAfter` emits a deprecation warning whenever it is raised."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"too many requests; Telegram asks for a wait of {seconds:g} s")
        self.seconds = seconds


class NoSuchMethod(InvalidToken):
    """A 404: the server lacks the method, or the token is not even shaped like one."""


def retry_after(error: Exception) -> float:
    return error.seconds if isinstance(error, FloodWait) else 0


class AiohttpRequest(BaseRequest):
    """Makes the HTTP requests of the library's `Bot`. It adds the token, and masks it in errors."""

    def __init__(self, settings: TelegramSettings) -> None:
        token = settings.token.get_secret_value()
        self._base = f"{settings.api_base_url}/bot{quote(token, safe=':')}"
        self._files = f"{settings.api_base_url}/file/bot{quote(token, safe=':')}"
        self._proxy = settings.proxy
        self._token = token
        self._session: aiohttp.ClientSession | None = None

    def bot(self) -> Bot:
        # The library writes its token into debug logs and error texts, so it gets a stand-in.
        return Bot("hidden", request=self, get_updates_request=self)

    @property
    def read_timeout(self) -> float:
        return _TIMEOUT

    async def initialize(self) -> None:
        """The session opens on first use, since a send may come before the first poll."""

    async def shutdown(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        seconds = read_timeout if isinstance(read_timeout, int | float) else _TIMEOUT
        uploads = request_data.multipart_data.values() if request_data else ()
        size = sum(len(data) for _, data, _ in uploads if isinstance(data, bytes))
        seconds += size // _SLOWEST_UPLOAD
        try:
            async with self._http().request(
                method,
                f"{self._base}/{url.rpartition('/')[2]}",
                data=_form(request_data) if request_data else None,
                timeout=aiohttp.ClientTimeout(total=seconds),
                allow_redirects=False,
            ) as response:
                payload = await response.read()
        except TimeoutError:
            raise TimedOut(f"no answer within {seconds:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            # `from None`: aiohttp's errors carry the address, and the token is part of it.
            raise NetworkError(self._masked(f"{type(error).__name__}: {error}")) from None
        if response.status == 413:  # from the web server in front of the API, and final
            raise BadRequest("the file is too large")
        body = _envelope(response.status, payload)
        if body["ok"]:
            return response.status, payload
        if response.status == 429:
            raise FloodWait(_wait_asked_in(body))
        body["description"] = self._masked(str(body.get("description", "")))
        if response.status == 404:
            raise NoSuchMethod(body["description"])
        # The library goes by the status alone, so a failure must not reach it as a 200.
        return max(response.status, 300), json.dumps(body).encode()

    async def download(self, path: str, limit: int) -> bytes:
        """No error quotes the path or the address."""
        if any(part in ("", "..") for part in path.split("/")):  # a path on the server's own disk
            raise FetchFailed("the Bot API server does not serve its files; run it without --local")
        try:
            async with self._http().get(
                f"{self._files}/{quote(path, errors='replace')}",
                timeout=_DOWNLOAD_TIMEOUT,
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    raise FetchFailed(f"Telegram answered the download with HTTP {response.status}")
                return await read_capped(response.content.iter_any(), limit)
        except (aiohttp.ClientError, OSError) as error:
            raise FetchFailed(f"the download failed: {type(error).__name__}") from None

    def _http(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(connector=connector(self._proxy))
        return self._session

    def _masked(self, text: str) -> str:
        return mask(text, [self._token], "<token>", shortest=1)


def _form(request: RequestData) -> aiohttp.FormData | aiohttp.Payload:
    if not request.contains_files:  # `FormData` would quote the text in Python, a byte at a time
        fields = URL.build(query=request.json_parameters).raw_query_string.encode()
        return aiohttp.BytesPayload(fields, content_type="application/x-www-form-urlencoded")
    # Unquoted, or Telegram would show a name's spaces and accents as percent escapes.
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, data, media_type) in request.multipart_data.items():
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        form.add_field(field, stream, filename=name, content_type=media_type)
    return form


def _envelope(status: int, payload: bytes) -> dict[str, Any]:
    """Parse an answer. A proxy's 403 or 404 page says nothing about the chat or the token."""
    try:
        body = json.loads(payload.decode("utf-8", "replace"))
    except ValueError:
        body = None
    if isinstance(body, dict) and "ok" in body and (not body["ok"] or "result" in body):
        return body
    raise NetworkError(f"HTTP {status} from something other than the Bot API")


def _wait_asked_in(body: dict[str, Any]) -> float:
    match body:
        case {"parameters": {"retry_after": int(seconds) | float(seconds)}}:
            return float(seconds)
    return 5.0
