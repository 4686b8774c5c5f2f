"""A Telegram and a model on loopback, lean enough for 10,000 chats, and the record of both.

Each message ends in a reference. The model gives the reply prepared for it, and the message
counts as answered only once that whole reply has been posted in its own chat.
"""

import asyncio
import re
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Self

from aiohttp import web

from benchmarks.bench.billing import Bill, blocks, tokens
from benchmarks.bench.completions import at_once, token_by_token
from benchmarks.bench.talk import summaries

TOKEN = "123456:benchmark"
SUMMARY_HELD = 3.0  # seconds
_ME = {"id": 123456, "is_bot": True, "first_name": "Bench", "username": "bench_bot"}
_SUMMARY_REQUESTS = ("Write a summary", "Create a compact replacement checkpoint")
_REFERENCE, _RECEIPT = re.compile(r"\bRef(\d+)\."), re.compile(r"\bAck(\d+)\.")
_WORD = re.compile(r"\w+")


@dataclass(slots=True)
class Exchange:
    number: int
    chat: int
    text: str
    reply: str
    answered: asyncio.Future[float]  # with the moment
    tokens_a_second: float = 0  # 0: the model answers at once

    def is_whole_in(self, text: str) -> bool:
        """Each program renders Markdown in its own way, so only the words are compared."""
        words = iter(_WORD.findall(text))
        return self.reply in text or all(word in words for word in _WORD.findall(self.reply))


class Stage:
    """With `billed`, requests are charged, and each summary is held to see who waits for it."""

    def __init__(self, *, billed: bool = False) -> None:
        self.bill = Bill() if billed else None
        self.open: dict[int, Exchange] = {}
        self.answered = self.calls = self.summaries = self.waited = 0
        self.summary_turns = 1  # how many later messages are answered before a summary arrives
        self.shown = Counter[int]()  # by chat: messages, edits and drafts
        self.photo = b""  # what every download gives
        self.most_images = 0  # in one request
        self.polled = asyncio.Event()
        self._update_ids = count(1)
        self._numbers = count(1)
        self._message_ids = count(1)
        self._updates: deque[dict[str, Any]] = deque()
        self._news = asyncio.Event()
        self._progress = asyncio.Event()
        self._newest_asked = self._newest_answered = 0
        self._summaries = summaries()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", f"/bot{TOKEN}/{{method}}", self._telegram)
        app.router.add_get(f"/file/bot{TOKEN}/photo.jpg", self._download)
        app.router.add_post("/v1/chat/completions", self._complete)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._runner.cleanup()

    @property
    def activity(self) -> int:
        """It grows for as long as the program gets anything done."""
        return self.answered + self.calls + self.shown.total()

    def prepare(self, chat: int, text: str, reply: str) -> Exchange:
        self._newest_asked = n = next(self._numbers)
        answered = asyncio.get_running_loop().create_future()
        self.open[n] = Exchange(n, chat, f"{text} Ref{n}.", f"{reply} Ack{n}.", answered)
        return self.open[n]

    def say(self, chat: int, /, **content: object) -> None:
        person = {"id": chat, "is_bot": False, "first_name": "Sam"}
        message = self._message(chat, person) | content
        self._updates.append({"update_id": next(self._update_ids), "message": message})
        self._news.set()

    async def ask(
        self, chat: int, text: str, reply: str, *, tokens_a_second: float = 0, photos: int = 0
    ) -> float:
        """Say something in a private chat. Returns the seconds until its reply was posted."""
        exchange = self.prepare(chat, text, reply)
        exchange.tokens_a_second = tokens_a_second
        for number in range(photos):
            name = f"{exchange.number}-{number}"
            size = {"file_id": name, "file_unique_id": name, "width": 1600, "height": 1200}
            caption = {} if number else {"caption": exchange.text}
            self.say(chat, photo=[size], media_group_id=str(exchange.number), **caption)
        if not photos:
            self.say(chat, text=exchange.text)
        began = time.perf_counter()
        return await exchange.answered - began

    def posted(self, chat: int, text: str) -> None:
        for number in _RECEIPT.findall(text):
            exchange = self.open.get(int(number))
            if exchange and exchange.chat == chat and exchange.is_whole_in(text):
                del self.open[exchange.number]
                self.answered += 1
                self._newest_answered = exchange.number
                self._progress.set()
                if not exchange.answered.done():
                    exchange.answered.set_result(time.perf_counter())

    def forget_poller(self) -> None:
        """Between two processes. The first may have ended before it confirmed its last update."""
        self._updates.clear()
        self.polled.clear()

    def _message(self, chat: int, author: dict[str, Any]) -> dict[str, Any]:
        place = {"id": chat, "type": "private", "first_name": "Sam"}
        ids = {"message_id": next(self._message_ids), "date": int(time.time())}
        return ids | {"chat": place, "from": author}

    async def _download(self, request: web.Request) -> web.Response:
        return web.Response(body=self.photo)

    async def _telegram(self, request: web.Request) -> web.Response:
        is_json = request.content_type == "application/json" and request.can_read_body
        given = await request.json() if is_json else await request.post()
        result: object = True
        match request.match_info["method"].lower():
            case "getupdates":
                result = await self._poll(given)
            case "sendmessage" | "editmessagetext":
                chat, text = int(given["chat_id"]), given["text"]
                self.posted(chat, text)
                self.shown[chat] += 1
                result = self._message(chat, _ME) | {"text": text}
            case "sendmessagedraft":
                self.shown[int(given["chat_id"])] += 1
            case "getfile":
                result = {"file_path": "photo.jpg"}
            case "getme":
                result = _ME
            case "getwebhookinfo":
                result = {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
        return web.json_response({"ok": True, "result": result})

    async def _poll(self, given: Any) -> list[dict[str, Any]]:
        self.polled.set()
        offset = int(given.get("offset") or 0)
        while self._updates and self._updates[0]["update_id"] < offset:
            self._updates.popleft()
        if not self._updates:
            self._news.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(float(given.get("timeout") or 0)):
                    await self._news.wait()
        return list(islice(self._updates, int(given.get("limit") or 100)))

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        prompt = blocks(body)
        self.calls += 1
        if self.photo:
            self.most_images = max(self.most_images, _images_in(body))
        exchange = None
        read = self.bill.charge(prompt) if self.bill else 0
        if prompt[-1][1].startswith(_SUMMARY_REQUESTS):
            text = await self._summarise()
        else:
            # The highest, because recalled passages bring older references along.
            asked = (_REFERENCE.findall(text) for role, text in prompt[::-1] if role == "user")
            exchange = self.open.get(max(map(int, next(filter(None, asked), ["0"]))))
            text = exchange.reply if exchange else "I have answered that."
        size = sum(tokens(text) for _, text in prompt)
        usage = {
            "prompt_tokens": size,
            "completion_tokens": tokens(text),
            "total_tokens": size + tokens(text),
            "prompt_tokens_details": {"cached_tokens": read},
        }
        if exchange and exchange.tokens_a_second and body.get("stream"):
            return await token_by_token(request, text, usage, exchange.tokens_a_second)
        return at_once(text, usage, streamed=body.get("stream", False))

    async def _summarise(self) -> str:
        self.summaries += 1
        if self.bill:
            last = self._newest_asked + self.summary_turns
            try:
                while self._newest_answered < last:
                    self._progress.clear()
                    async with asyncio.timeout(SUMMARY_HELD):
                        await self._progress.wait()
            except TimeoutError:
                self.waited += len(self.open)
        return next(self._summaries)


def _images_in(body: dict[str, Any]) -> int:
    lists = (m["content"] for m in body["messages"] if isinstance(m.get("content"), list))
    return sum("image_url" in part for parts in lists for part in parts)
