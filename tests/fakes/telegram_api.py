"""A loopback Telegram Bot API that refuses what the real one refuses."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus

import aiohttp
from aiohttp import web

from tests.fakes import telegram_rules as rules
from tests.fakes.telegram_rules import Refusal as _Refusal
from tests.fakes.telegram_rules import units as _units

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
    entities: tuple[dict, ...] = ()  # as the Bot API spells them
    buttons: tuple[tuple[str, str], ...] = ()  # label and data
    photo: bool = False  # `file` went as one
    reply_to: int | None = None
    voice: bool = False  # `file` went as a voice note


@dataclass
class _Fault:
    kind: int | str
    times: float
    retry_after: int


def _error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return web.json_response(
        body | ({"parameters": parameters} if parameters else {}), status=status
    )


def _person(user, name):
    return {"id": user, "is_bot": False, "first_name": name or f"User{user}"}


def _written(text, message):
    captioned = message.keys() & {"photo", "video", "document", "voice", "audio"}
    entities = [
        {
            "type": "mention" if found[0][0] == "@" else "bot_command",
            "offset": _units(text[: found.start()]),
            "length": len(found[0]),
        }
        for found in _ENTITY.finditer(text)
    ]
    if captioned:
        return {"caption": text, "caption_entities": entities}
    return {"text": text, "entities": entities}


class FakeTelegram:
    """User 1001 has started the bot; other chats exist once `say` or `open_chat` names them.

    `sent` holds every message as it was first sent, and `visible` what is left of them now.
    """

    username = "longthread_bot"
    mention = f"@{username}"

    def __init__(self, bot_id=7000001):
        self.bot_id = bot_id
        self.token = f"{bot_id}:fake-telegram-token"
        self.me = {"id": bot_id, "is_bot": True, "first_name": "Bot", "username": self.username}
        self.no_voice = set()  # chats whose settings forbid voice notes
        self.upload_limit = 50_000_000
        self.download_limit = 20_000_000
        self.now = time.time
        self.privacy = False  # on, it hides a group's talk, as Telegram does
        self.forums = set()  # groups with topics
        self.direct_chats = set()  # where people write to a channel, each in a topic
        self.missing = set()  # methods that this server is too old for, such as "sendMessageDraft"
        self.calls = []  # the name of every method called, getUpdates aside
        self.sent = []
        self.said = []  # people's messages, raw; one can be a `reply_to`, or be edited
        self.edits = []  # each a `Sent`, as it was after the edit
        self.drafts = []  # each a `Sent`, whose id is the draft's
        self.deleted = []
        self.typing = []  # chat and topic
        self.answered = []  # ids of presses
        self.toasts = []  # the texts that came with those answers
        self.commands = []  # the menu: name and description
        self.menus = {}  # those for one chat or one language, by chat and language code
        self.languages = {}  # by person, the language code of their app
        self.files = {}  # by file id
        self.downloads = []  # file ids
        self.before_download = None  # awaited with the file's bytes, to hold a download back
        self.webhook = None  # the parameters of setWebhook
        self.webhook_error = None
        self.lost = []  # those of `sent` whose answer an injected fault kept from the client
        self.chokes = lambda params: None  # the status with which to fail a send, by its content
        self.latency = 0.0  # seconds between doing a send and answering it
        self.refused = []  # the client's mistakes; injected faults are not listed
        self.polls = []  # the parameters of each getUpdates
        self.unconfirmed = []
        self.next_update_id = random.randrange(10**8, 10**9)
        self._topics = {1001: set()}
        self._migrated = {}
        self._shown = {}  # by chat and message id
        self._presses = set()
        self._message_ids = Counter()
        self._faults = {}
        self._allowed_updates = []
        self._open_poll = None  # a future: None wakes the poll, a refusal ends it

    async def __aenter__(self):
        app = web.Application(client_max_size=2 * self.upload_limit)
        app.router.add_route("*", "/bot{token}/{method}", self._handle)
        app.router.add_get("/file/bot{token}/files/{id}", self._download)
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

    def visible(self, chat):
        """The bot's messages that a member sees now. A draft, which fades, is not among them."""
        return [sent for sent in self._shown.values() if sent.chat == chat]

    def open_chat(self, chat, topic=None):
        self._topics.setdefault(chat, set()).update([topic] if topic else [])

    def migrate(self, old, new, announce=()):
        """Turn a group into a supergroup, with a service message in each chat of `announce`."""
        self._migrated[old] = new
        self.open_chat(new)
        for chat in announce:
            news = {"migrate_to_chat_id": new} if chat == old else {"migrate_from_chat_id": old}
            self.say(None, chat=chat, **news)

    def say(self, text, user=1001, chat=None, topic=None, *, name=None, reply_to=None, **fields):
        """Queue a message and return the chat's id.

        `reply_to` is one of `sent` or `said`. `fields` are raw fields of the message, and win,
        but for these: `photo=bytes`, `voice=bytes`, `document=(name, bytes, mime)`, `audio` like
        it, `album="id"` and `forward_from="Name"`.
        """
        chat = user if chat is None else chat
        self.open_chat(chat, topic)
        message = self._message(chat, self._from(user, name))
        fields = self._spelled_out(fields)
        if text is not None:
            message |= _written(text, fields)
        quoted = message | {"from": self.me, "text": None, "caption": None, "entities": []}
        if topic:
            # Made by the bot, since that is when it can be mistaken for a reply to the bot.
            created = {"message_id": topic, "forum_topic_created": {"name": "T", "icon_color": 0}}
            message |= {"is_topic_message": True, "message_thread_id": topic}
            message["reply_to_message"] = quoted | created
        if reply_to:
            quoted = self._raw(reply_to) if isinstance(reply_to, Sent) else reply_to
            message["reply_to_message"] = quoted | {"reply_to_message": None}
            if chat < 0:
                message.setdefault("message_thread_id", quoted["message_id"])
        self.said.append(message | fields)
        if not self.privacy or chat > 0 or rules.passes_privacy(self.said[-1], self.me):
            self.push(message=self.said[-1])
        return chat

    def write_to_channel(self, text, user, chat, *, to=None, **fields):
        """A person's direct message to a channel or, with `to`, an admin's answer to them."""
        self.direct_chats.add(chat)
        self.open_chat(chat, to or user)
        return self.say(text, user, chat, **self._in_topic(chat, to or user), **fields)

    def edit(self, text, message=None, *, after=5, **fields):
        """Edit one of `said`, by default the last, `after` seconds after it was sent."""
        message = message or self.said[-1]
        changes = _written(text, message) if text is not None else {}
        edited = {"edit_date": message["date"] + after}
        self.push(edited_message=message | changes | edited | fields)

    def press(self, label, user=1001, *, under=None, data=None, name=None):
        """Press the newest visible button with this label, and return the press's id."""
        shown = reversed(self._shown.values())
        under = under or next(sent for sent in shown if label in dict(sent.buttons))
        press = {
            "id": str(random.randrange(10**18)),
            "from": self._from(user, name),
            "chat_instance": str(under.chat),
            "message": self._raw(under),
            "data": data or dict(under.buttons)[label],
        }
        self._presses.add(press["id"])
        self.push(callback_query=press)
        return press["id"]

    async def deliver(self):
        """Post what is queued to the webhook, up to the first failure, and return the statuses."""
        statuses = []
        headers = {"X-Telegram-Bot-Api-Secret-Token": self.webhook.get("secret_token", "")}
        async with aiohttp.ClientSession(headers=headers) as http:
            for update in list(self.unconfirmed):
                async with http.post(self.webhook["url"], json=update) as response:
                    statuses.append(response.status)
                if not response.ok:
                    self.webhook_error = f"Wrong response from the webhook: {response.status}"
                    break
                self.unconfirmed.remove(update)
        return statuses

    def push(self, **update):
        """Queue a raw update, parsable or not."""
        if not self._allowed_updates or update.keys() & set(self._allowed_updates):
            self.unconfirmed.append({"update_id": self.next_update_id} | update)
            self.next_update_id += 1
            self._wake()

    def fail(self, kind, times=1, *, on="send", retry_after=3):
        """Fail the next calls of `on`: "send", "poll", "login", "edit", "draft", "typing",
        "delete", "answer", "menu", "webhook", "file" or "download". `times` may be `math.inf`.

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
            "date": int(self.now()),
            "chat": self._chat(chat),
            "from": author,
        }

    def _chat(self, chat):
        kinds = {"is_forum": self.forums, "is_direct_messages": self.direct_chats}
        flags = {flag: True for flag, chats in kinds.items() if chat in chats}
        kind = {"type": "private"} if chat > 0 else {"type": "supergroup", "title": "Book Club"}
        return {"id": chat} | kind | flags

    def _in_topic(self, chat, topic):
        if chat in self.direct_chats:
            return {"direct_messages_topic": {"topic_id": topic, "user": _person(topic, None)}}
        return {"is_topic_message": True, "message_thread_id": topic} if topic else {}

    def _raw(self, sent):
        chat, topic = self._chat(sent.chat), self._in_topic(sent.chat, sent.topic)
        known = {"message_id": sent.id, "date": int(self.now()), "chat": chat, "from": self.me}
        return known | topic | {"text": sent.text, "entities": list(sent.entities)}

    def _keep(self, data, **more):
        file_id = f"file{len(self.files)}"
        self.files[file_id] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)} | more

    def _spelled_out(self, fields):
        if isinstance(photo := fields.get("photo"), bytes):
            thumbnail = self._keep(b"thumbnail", width=90, height=60)
            fields["photo"] = [thumbnail, self._keep(photo, width=1280, height=853)]
        if isinstance(voice := fields.get("voice"), bytes):
            fields["voice"] = self._keep(voice, duration=3, mime_type="audio/ogg")
        for kind, more in (("document", {}), ("audio", {"duration": 3})):
            if isinstance(fields.get(kind), tuple):
                name, data, mime = fields[kind]
                fields[kind] = self._keep(data, file_name=name, mime_type=mime, **more)
        if album := fields.pop("album", None):
            fields["media_group_id"] = album
        if author := fields.pop("forward_from", None):
            origin = {"type": "user", "date": 1_700_000_000, "sender_user": _person(4242, author)}
            fields["forward_origin"] = origin
        return fields

    def _due_fault(self, name):
        fault = self._faults.get(name)
        if fault and fault.times > 0:
            fault.times -= 1
            return fault
        return None

    async def _handle(self, request):
        methods = {
            "getme": ("login", self._get_me),
            "getupdates": ("poll", self._get_updates),
            "sendmessage": ("send", self._send_message),
            "senddocument": ("send", self._send_document),
            "sendphoto": ("send", self._send_photo),
            "sendvoice": ("send", self._send_voice),
            "sendmessagedraft": ("draft", self._send_draft),
            "sendchataction": ("typing", self._send_action),
            "editmessagetext": ("edit", self._edit_text),
            "editmessagereplymarkup": ("edit", self._edit_buttons),
            "deletemessage": ("delete", self._delete),
            "answercallbackquery": ("answer", self._answer_press),
            "setmycommands": ("menu", self._set_commands),
            "deletemycommands": ("menu", self._delete_commands),
            "getfile": ("file", self._get_file),
            "setwebhook": ("webhook", self._set_webhook),
            "deletewebhook": ("webhook", self._delete_webhook),
            "getwebhookinfo": ("webhook", self._webhook_info),
        }
        called = request.match_info["method"]
        if called.lower() != "getupdates":
            self.calls.append(called)
        is_json = request.content_type == "application/json"
        params = {**request.query, **await (request.json() if is_json else request.post())}
        try:
            if request.match_info["token"] != self.token:
                raise _Refusal(401, "Unauthorized")
            if called.lower() not in methods or called in self.missing:
                raise _Refusal(404, "Not Found")
            name, method = methods[called.lower()]
            if fault := self._due_fault(name):
                if fault.kind == "lost":
                    before = len(self.sent)
                    await method(params)
                    self.lost += self.sent[before:]
                return self._inject(fault, request)
            if name == "send" and (status := self.chokes(params)):
                return _error(status, HTTPStatus(status).phrase)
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
        return self.me | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy}

    async def _get_updates(self, params):
        self.polls.append(params)
        if self.webhook:
            raise _Refusal(409, _WEBHOOK)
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
        text = rules.text(params)
        return self._post(params, text) | {"text": text}

    async def _send_document(self, params):
        name, data, caption = rules.upload(params, "document", self.upload_limit)
        message = self._post(params, caption, (name, data))
        stored = {"file_id": "f", "file_unique_id": "u", "file_name": name}
        return message | {"caption": caption, "document": stored}

    async def _send_photo(self, params):
        name, data, caption = rules.upload(params, "photo", self.upload_limit)
        rules.photo(data)
        message = self._post(params, caption, (name, data), photo=True)
        return message | {"caption": caption, "photo": [self._keep(data, width=1, height=1)]}

    async def _send_voice(self, params):
        name, data, caption = rules.upload(params, "voice", self.upload_limit)
        if int(params["chat_id"]) in self.no_voice:
            raise _Refusal(400, "Bad Request: VOICE_MESSAGES_FORBIDDEN")
        voice = rules.is_voice(data)  # Telegram shows any other format as a document
        message = self._post(params, caption, (name, data), voice=voice)
        kept = self._keep(data, duration=int(params.get("duration", 0)))
        return message | {"caption": caption, "voice" if voice else "document": kept}

    async def _send_draft(self, params):
        chat, topic = self._place(params)
        if chat < 0:
            raise _Refusal(400, "Bad Request: TEXTDRAFT_PEER_INVALID")
        if not (draft_id := int(params.get("draft_id", 0))):
            raise _Refusal(400, "Bad Request: RANDOM_ID_INVALID")
        text = rules.text(params) if params.get("text") else ""
        self.drafts.append(Sent(chat, topic, text, True, draft_id, entities=rules.entities(params)))
        return True

    async def _send_action(self, params):
        if params.get("action") != "typing":
            raise _Refusal(400, "Bad Request: wrong parameter action in request")
        chat, topic = int(params.get("chat_id", 0)), int(params.get("message_thread_id", 0))
        if chat in self.direct_chats:
            raise _Refusal(400, "Bad Request: chat actions can't be sent to this chat")
        general = chat in self.forums and topic == 1  # only this method takes General's id
        self.typing.append((chat, topic) if general else self._place(params))
        return True

    async def _edit_text(self, params):
        return self._change(params, text=rules.text(params), entities=rules.entities(params))

    async def _edit_buttons(self, params):
        return self._change(params)

    async def _delete(self, params):
        sent = self._find(params, "delete")
        self.deleted.append(self._shown.pop((sent.chat, sent.id)))
        return True

    async def _answer_press(self, params):
        press = params.get("callback_query_id")
        if press not in self._presses or press in self.answered:
            raise _Refusal(400, "Bad Request: query is too old or query ID is invalid")
        self.answered.append(press)
        self.toasts += filter(None, [params.get("text")])
        return True

    async def _set_commands(self, params):
        if any(audience := rules.audience(params)):
            self.menus[audience] = rules.commands(params)
        else:
            self.commands = rules.commands(params)
        return True

    async def _delete_commands(self, params):
        self.menus.pop(rules.audience(params), None)
        return True

    def menu_of(self, user, chat=None):
        """The descriptions that this person sees there, by Telegram's order of scopes."""
        chat, code = chat or user, self.languages.get(user, "")[:2]
        audiences = [(chat, code), (chat, ""), (None, code)]
        return dict(next(filter(None, map(self.menus.get, audiences)), self.commands))

    def _from(self, user, name):
        code = self.languages.get(user)
        return _person(user, name) | ({"language_code": code} if code else {})

    async def _get_file(self, params):
        if (file_id := params.get("file_id")) not in self.files:
            raise _Refusal(400, "Bad Request: invalid file_id")
        if len(self.files[file_id]) > self.download_limit:
            raise _Refusal(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"files/{file_id}"}

    async def _download(self, request):
        file_id = request.match_info["id"]
        if request.match_info["token"] != self.token or file_id not in self.files:
            return _error(404, "Not Found")
        if fault := self._due_fault("download"):
            return self._inject(fault, request)
        self.downloads.append(file_id)
        if self.before_download:
            await self.before_download(self.files[file_id])
        return web.Response(body=self.files[file_id])

    async def _set_webhook(self, params):
        rules.webhook(params)
        self._allowed_updates = rules.nested(params, "allowed_updates", self._allowed_updates)
        self.webhook, self.webhook_error = params, None
        self._wake(_Refusal(409, "Conflict: terminated by setWebhook request"))
        return True

    async def _delete_webhook(self, params):
        if params.get("drop_pending_updates") in (True, "true"):
            self.unconfirmed = []
        self.webhook = None
        return True

    async def _webhook_info(self, params):
        info = {"url": self.webhook["url"] if self.webhook else "", "has_custom_certificate": False}
        if self.webhook and self.webhook_error:
            info |= {"last_error_date": int(self.now()), "last_error_message": self.webhook_error}
        return info | {"pending_update_count": len(self.unconfirmed)}

    def _place(self, params):
        chat = int(params.get("chat_id", 0))
        topic = int(params["message_thread_id"]) if "message_thread_id" in params else None
        if chat in self._migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise _Refusal(400, description, migrate_to_chat_id=self._migrated[chat])
        if chat not in self._topics:
            raise _Refusal(400, "Bad Request: chat not found")
        if topic is not None and (topic == 1 or topic not in self._topics[chat]):
            raise _Refusal(400, "Bad Request: message thread not found")
        return chat, topic

    def _find(self, params, verb):
        key = self._place(params)[0], int(params.get("message_id", 0))
        if key not in self._shown:
            raise _Refusal(400, f"Bad Request: message to {verb} not found")
        return self._shown[key]

    def _change(self, params, **changes):
        before = self._find(params, "edit")
        after = replace(before, buttons=rules.buttons(params), at=time.monotonic(), **changes)
        if after == before:
            raise _Refusal(400, "Bad Request: message is not modified")
        self._shown[after.chat, after.id] = after
        self.edits.append(after)
        return self._raw(after)

    def _destination(self, params):
        chat, direct = int(params.get("chat_id", 0)), params.get("direct_messages_topic_id")
        if chat not in self.direct_chats:
            if direct:
                raise _Refusal(400, "Bad Request: chat is not a channel direct messages chat")
            return self._place(params)
        if not direct:
            raise _Refusal(400, "Bad Request: channel direct messages topic must be specified")
        if "message_thread_id" in params or int(direct) not in self._topics[chat]:
            raise _Refusal(400, "Bad Request: message thread not found")
        return chat, int(direct)

    def _post(self, params, text, file=None, **how):
        chat, topic = self._destination(params)
        more = {"entities": rules.entities(params), "buttons": rules.buttons(params)}
        if question := params.get("reply_parameters"):
            question = json.loads(question) if isinstance(question, str) else question
            if (chat, question["message_id"]) in (
                (m["chat"]["id"], m["message_id"]) for m in self.said
            ):
                more["reply_to"] = question["message_id"]
            elif not question.get("allow_sending_without_reply"):
                raise _Refusal(400, "Bad Request: message to be replied not found")
        message = self._message(chat, self.me)
        silent = params.get("disable_notification") in (True, "true")
        sent = Sent(chat, topic, text, silent, message["message_id"], file, **how, **more)
        self.sent.append(sent)
        self._shown[chat, sent.id] = sent
        return message
