"""A loopback Telegram Bot API that refuses what the real one refuses. Privacy mode is off."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

from aiohttp import web

_ENTITY = re.compile(r"(?<![\w/])/\w+(?:@\w+)?|(?<![\w@])@\w{4,}", re.ASCII)
_RIVAL = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)
_WEBHOOK = "Conflict: can't use getUpdates method while webhook is active"
_NAMED_FAULTS = {
    "blocked": (403, "Forbidden: bot was blocked by the user"),
    "webhook": (409, _WEBHOOK),
    409: (409, _RIVAL),
}


@dataclass(frozen=True)
class Sent:
    chat: int
    topic: int | None
    text: str
    silent: bool
    id: int
    file: tuple[str, bytes] | None = None  # `text` is then its caption
    at: float = field(default_factory=time.monotonic, compare=False)


@dataclass
class _Fault:
    kind: int | str
    times: float
    retry_after: int


class _Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


def _units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return web.json_response(
        body | ({"parameters": parameters} if parameters else {}), status=status
    )


class FakeTelegram:
    """User 1001 has started the bot; other chats exist once `say` or `open_chat` names them."""

    username = "longthread_bot"
    mention = f"@{username}"

    def __init__(self, bot_id=7000001):
        self.bot_id = bot_id
        self.token = f"{bot_id}:fake-telegram-token"
        self.me = {"id": bot_id, "is_bot": True, "first_name": "Bot", "username": self.username}
        self.upload_limit = 50_000_000
        self.sent = []
        self.lost = []  # those of `sent` whose answer an injected fault kept from the client
        self.latency = 0.0  # seconds between doing a send and answering it
        self.refused = []  # the client's mistakes; injected faults are not listed
        self.polls = []  # the parameters of each getUpdates
        self.unconfirmed = []
        self.next_update_id = random.randrange(10**8, 10**9)
        self._topics = {1001: set()}
        self._migrated = {}
        self._message_ids = Counter()
        self._faults = {}
        self._allowed_updates = []
        self._open_poll = None  # a future: None wakes the poll, a refusal ends it

    async def __aenter__(self):
        app = web.Application(client_max_size=2 * self.upload_limit)
        app.router.add_route("*", "/bot{token}/{method}", self._handle)
        # No access log: its lines would hold the token, and tests search the log for that.
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.settings = {"token": self.token, "api_base_url": self.url}
        return self

    async def __aexit__(self, *exc_info):
        self._wake()
        await self._runner.cleanup()

    @property
    def polling(self):
        """Whether a long poll is open."""
        return self._open_poll is not None and not self._open_poll.done()

    def texts(self, chat):
        return [sent.text for sent in self.sent if sent.chat == chat]

    def open_chat(self, chat, topic=None):
        self._topics.setdefault(chat, set()).update([topic] if topic else [])

    def migrate(self, old, new):
        """Turn a group into a supergroup."""
        self._migrated[old] = new
        self.open_chat(new)

    def say(self, text, user=1001, chat=None, topic=None, *, name=None, reply_to=None, **fields):
        """Queue a message and return the chat's id.

        `reply_to` is one of `sent`. `fields` are raw fields of the message, and win.
        """
        chat = user if chat is None else chat
        self.open_chat(chat, topic)
        author = {"id": user, "is_bot": False, "first_name": name or f"User{user}"}
        message = self._message(chat, author)
        if text is not None:
            captioned = fields.keys() & {"photo", "video", "document", "voice", "audio"}
            message["caption" if captioned else "text"] = text
            message["caption_entities" if captioned else "entities"] = [
                {
                    "type": "mention" if found[0][0] == "@" else "bot_command",
                    "offset": _units(text[: found.start()]),
                    "length": len(found[0]),
                }
                for found in _ENTITY.finditer(text)
            ]
        quoted = message | {"from": self.me, "text": None, "entities": []}
        if topic:
            # Made by the bot, since that is when it can be mistaken for a reply to the bot.
            created = {"message_id": topic, "forum_topic_created": {"name": "T", "icon_color": 0}}
            message |= {"is_topic_message": True, "message_thread_id": topic}
            message["reply_to_message"] = quoted | created
        if reply_to:
            message["reply_to_message"] = quoted | {
                "message_id": reply_to.id,
                "text": reply_to.text,
            }
            if chat < 0:
                message.setdefault("message_thread_id", reply_to.id)
        self.push(message=message | fields)
        return chat

    def push(self, **update):
        """Queue a raw update, parsable or not."""
        if not self._allowed_updates or update.keys() & set(self._allowed_updates):
            self.unconfirmed.append({"update_id": self.next_update_id} | update)
            self.next_update_id += 1
            self._wake()

    def fail(self, kind, times=1, *, on="send", retry_after=3):
        """Fail the next calls of `on`: "send", "poll" or "login". `times` may be `math.inf`.

        `kind` is a status, "blocked", "webhook", "page" (a proxy's 404, quoting the address),
        "drop" (hang up first) or "lost" (do the work, then hang up).
        """
        self._faults[on] = _Fault(kind, times, retry_after)
        if on == "poll":
            self._wake()

    def heal(self):
        self._faults.clear()

    def _wake(self, refusal=None):
        if self.polling:
            self._open_poll.set_result(refusal)

    def _message(self, chat, author):
        self._message_ids[chat] += 1
        return {
            "message_id": 1000 + self._message_ids[chat],  # clear of the ids tests give to topics
            "date": int(time.time()),
            "chat": {"id": chat, "type": "private" if chat > 0 else "supergroup"},
            "from": author,
        }

    async def _handle(self, request):
        methods = {
            "getme": ("login", self._get_me),
            "getupdates": ("poll", self._get_updates),
            "sendmessage": ("send", self._send_message),
            "senddocument": ("send", self._send_document),
        }
        is_json = request.content_type == "application/json"
        params = {**request.query, **await (request.json() if is_json else request.post())}
        try:
            if request.match_info["token"] != self.token:
                raise _Refusal(401, "Unauthorized")
            if request.match_info["method"].lower() not in methods:
                raise _Refusal(404, "Not Found")
            name, method = methods[request.match_info["method"].lower()]
            fault = self._faults.get(name)
            if fault and fault.times > 0:
                fault.times -= 1
                if fault.kind == "lost":
                    before = len(self.sent)
                    await method(params)
                    self.lost += self.sent[before:]
                return self._inject(fault, request)
            result = await method(params)
            if name == "send" and self.latency:
                await asyncio.sleep(self.latency)
            return web.json_response({"ok": True, "result": result})
        except _Refusal as refusal:
            self.refused.append(refusal.description)
            return _error(refusal.status, refusal.description, **refusal.parameters)

    def _inject(self, fault, request):
        if fault.kind in ("drop", "lost"):
            if request.transport:  # the client may have been killed meanwhile
                request.transport.abort()
            return web.Response()
        if fault.kind == "page":
            return web.Response(status=404, text=f"<h1>{request.path} not found</h1>")
        if fault.kind == 429:
            description = f"Too Many Requests: retry after {fault.retry_after}"
            return _error(429, description, retry_after=fault.retry_after)
        return _error(*_NAMED_FAULTS.get(fault.kind) or (fault.kind, HTTPStatus(fault.kind).phrase))

    async def _get_me(self, params):
        return self.me | {"can_join_groups": True, "can_read_all_group_messages": True}

    async def _get_updates(self, params):
        self.polls.append(params)
        self._wake(_Refusal(409, _RIVAL))
        if (allowed := params.get("allowed_updates")) is not None:
            self._allowed_updates = json.loads(allowed) if isinstance(allowed, str) else allowed
        offset = int(params.get("offset", 0))
        self.unconfirmed = [u for u in self.unconfirmed if u["update_id"] >= offset]
        if not self.unconfirmed and (seconds := int(params.get("timeout", 0))):
            self._open_poll = asyncio.get_running_loop().create_future()
            with suppress(TimeoutError):
                if refusal := await asyncio.wait_for(self._open_poll, seconds):
                    raise refusal
        updates = [u for u in self.unconfirmed if u["update_id"] >= offset]
        return updates[: int(params.get("limit", 100))]

    async def _send_message(self, params):
        text = params.get("text", "")
        if not text.strip():
            raise _Refusal(400, "Bad Request: message text is empty")
        if _units(text) > 4096:
            raise _Refusal(400, "Bad Request: message is too long")
        return self._post(params, text) | {"text": text}

    async def _send_document(self, params):
        document, caption = params.get("document"), params.get("caption", "")
        if not isinstance(document, web.FileField):
            raise _Refusal(400, "Bad Request: there is no document in the request")
        with document.file as upload:
            data = upload.read()
        if not data:
            raise _Refusal(400, "Bad Request: file must be non-empty")
        if len(data) > self.upload_limit:
            raise _Refusal(413, "Request Entity Too Large")
        if _units(caption) > 1024:
            raise _Refusal(400, "Bad Request: message caption is too long")
        stored = {"file_id": "f", "file_unique_id": "u", "file_name": document.filename}
        message = self._post(params, caption, (document.filename, data))
        return message | {"caption": caption, "document": stored}

    def _post(self, params, text, file=None):
        chat = int(params.get("chat_id", 0))
        topic = int(params["message_thread_id"]) if "message_thread_id" in params else None
        if chat in self._migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise _Refusal(400, description, migrate_to_chat_id=self._migrated[chat])
        if chat not in self._topics:
            raise _Refusal(400, "Bad Request: chat not found")
        if topic is not None and (topic == 1 or topic not in self._topics[chat]):
            raise _Refusal(400, "Bad Request: message thread not found")
        if "parse_mode" in params:
            raise _Refusal(400, "Bad Request: can't parse entities: markup is not emulated")
        message = self._message(chat, self.me)
        silent = params.get("disable_notification") in (True, "true")
        self.sent.append(Sent(chat, topic, text, silent, message["message_id"], file))
        return message
