"""A loopback Discord, REST and gateway, that refuses what the real one refuses."""

import asyncio
import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from aiohttp import WSMsgType, web

from tests.fakes.waiting import until

_EPOCH_MS = 1_420_070_400_000
_LONG_AGO = "2020-01-01T00:00:00+00:00"
_GUILDS, _GUILD_MESSAGES, _DIRECT_MESSAGES, _MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
_MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8
_VIEW, _READ_HISTORY = 1 << 10, 1 << 16
_SILENT, _VOICE = 1 << 12, 1 << 13
_MAY_READ_CONTENT = 1 << 19  # a flag of the application
_NAME = r"[-_a-z0-9]{1,32}"
_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _INVALID_SESSION, _HELLO, _ACK = 0, 1, 2, 6, 9, 10, 11


@dataclass(frozen=True)
class Sent:
    chat: int
    text: str
    silent: bool
    id: int
    nonce: str | None
    may_ping: bool
    file: tuple[str, bytes] | None = None  # `text` is then its caption
    buttons: tuple[tuple[str, str], ...] = ()  # each one's label and custom id


@dataclass
class Interaction:
    """A press or a slash command. Without an `answer`, Discord would show that it failed."""

    id: int
    token: str
    message: int | None  # the one whose button was pressed
    answer: dict | None = None


@dataclass
class _Fault:
    kind: int | str
    times: float
    retry_after: float


@dataclass
class _Session:
    id: str
    intents: int
    socket: web.WebSocketResponse | None = None
    events: list = field(default_factory=list)  # all of them, for a resume
    written: int = 0
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def add(self, name, data):
        self.events.append({"op": _DISPATCH, "t": name, "s": len(self.events) + 1, "d": data})

    async def flush(self):
        async with self.writing:
            with suppress(ConnectionError):  # what a dead socket missed is there for a resume
                while self.socket is not None and self.written < len(self.events):
                    self.written += 1
                    await self.socket.send_json(self.events[self.written - 1])


def _json(body, status=200, **headers):
    # discord.py parses a body only if its type has no charset, and trusts a 429 only with Via.
    headers |= {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _may_ping(body):
    return "allowed_mentions" not in body or any(body["allowed_mentions"].values())


def _buttons(body):
    rows = body.get("components", ())
    return tuple((b["label"], b["custom_id"]) for row in rows for b in row["components"])


def _flaw(body, *, needs_text=True):
    """The code and the words with which Discord refuses this message, if it does."""
    text, rows, buttons = body.get("content") or "", body.get("components", ()), _buttons(body)
    if needs_text and not text.strip():
        return 50006, "Cannot send an empty message"
    flaws = {
        "content is over 2000 in length": _units(text) > 2000,
        "nonce is over 25 in length": len(str(body.get("nonce"))) > 25,
        "over 5 rows": len(rows) > 5,
        "a row is not of 1 to 5": any(not 1 <= len(row["components"]) <= 5 for row in rows),
        "a label is not 1 to 80 in length": any(not 1 <= _units(b[0]) <= 80 for b in buttons),
        "a custom id is not 1 to 100 in length": any(not 1 <= len(b[1]) <= 100 for b in buttons),
        "a custom id is duplicated": len({b[1] for b in buttons}) < len(buttons),
    }
    return next(((50035, f"Invalid Form Body: {f}") for f, found in flaws.items() if found), None)


class FakeDiscord:
    """One server with two channels, a thread under the first, a forum, and the bot's own role."""

    bot_id = 900_000_000_000_000_001
    bot_role = 900_000_000_000_000_002
    guild = 800_000_000_000_000_001
    channel = 800_000_000_000_000_002
    other_channel = 800_000_000_000_000_003
    thread = 800_000_000_000_000_004
    forum = 800_000_000_000_000_005
    mention = f"<@{bot_id}>"

    def __init__(self, *, message_content=True):
        self.token = "fake.discord.token"
        self.message_content = message_content  # the switch in the Developer Portal
        self.upload_limit = 10 * 2**20
        self.now = time.time  # message ids hold the time
        self.latency = 0.0  # seconds between doing a send and answering it
        self.joined_at = _LONG_AGO
        self.threads = {self.thread: self.channel}  # the active ones, and their parents
        self.hidden = set()  # channels that the bot may not view
        self.no_history = set()  # channels where it lacks Read Message History
        self.members = {}  # each person's roles, as of their last message
        self.history = defaultdict(list)
        self.reads = []  # the channel of each request for history
        self.sent = []  # every message as it was first posted, previews too
        self.edits = []  # each as its message then was
        self.deleted = []  # ids
        self.typing = []  # channels
        self.commands = {}  # the slash menu, by name
        self.registrations = 0
        self.peers = set()  # one for each connection
        self.downloads = []  # the names of the files served
        self.said = None  # the id of the newest message by a person
        self._visible = {}
        self._interactions = {}
        self._titles = {}
        self._files = {}
        self._signature = 0
        self.refused = []  # the client's mistakes; injected faults are not listed
        self.identifies = 0
        self.resumes = 0
        self._dms = set()
        self._roles = set()
        self._faults = {}
        self._by_nonce = {}
        self._last_id = 0
        self._session = None
        self._transports = set()
        self.dm(2001)

    async def __aenter__(self):
        app = web.Application(middlewares=[self._guard], client_max_size=2 * self.upload_limit)
        app.router.add_get("/api/v10/users/@me", self._get_me, name="login")
        app.router.add_get("/api/v10/oauth2/applications/@me", self._get_application)
        app.router.add_post(r"/api/v10/channels/{id:\d+}/messages", self._create, name="send")
        app.router.add_get(r"/api/v10/channels/{id:\d+}/messages", self._list, name="history")
        app.router.add_get(r"/api/v10/guilds/{guild}/members/{id}", self._get_member, name="member")
        app.router.add_post("/api/v10/users/@me/channels", self._open_dm, name="dm")
        app.router.add_get("/api/v10/applications/@me", self._get_application)
        app.router.add_get("/api/v10/users/@me/guilds", self._get_guilds)
        one = r"/api/v10/channels/{id:\d+}/messages/{message:\d+}"
        app.router.add_get(one, self._get_message, name="message")
        app.router.add_patch(one, self._edit, name="edit")
        app.router.add_delete(one, self._delete, name="delete")
        app.router.add_post(r"/api/v10/channels/{id:\d+}/typing", self._type, name="typing")
        app.router.add_put("/api/v10/applications/{id}/commands", self._register, name="commands")
        callback = r"/api/v10/interactions/{id:\d+}/{token}/callback"
        app.router.add_post(callback, self._acknowledge, name="callback")
        app.router.add_get("/cdn/{id}", self._download, name="cdn")
        app.router.add_get("/gateway", self._gateway, name="gateway")
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = self._host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.settings = {
            "token": self.token,
            "api_base_url": f"http://{host}/api/v10",
            "gateway_url": f"ws://{host}/gateway",
        }
        return self

    async def __aexit__(self, *exc_info):
        self.disconnect()
        await self._runner.cleanup()

    @property
    def connected(self):
        return self._session is not None and self._session.socket is not None

    def texts(self, chat):
        return [sent.text for sent in self.sent if sent.chat == chat]

    def visible(self, chat):
        """The bot's messages as they stand now, after its edits and deletions."""
        return [sent for sent in self._visible.values() if sent.chat == chat]

    def dm(self, user):
        channel = 700_000_000_000_000_000 + user
        self._dms.add(channel)
        return channel

    async def say(
        self,
        text,
        user=2001,
        channel=None,
        roles=(),
        *,
        name=None,
        reply_to=None,
        wait=True,
        files=(),
        voice=False,
        **raw,
    ):
        """Post a message and return its channel's id.

        `reply_to` is one of `sent`, or an id such as `said`. `files` are (name, bytes, media type).
        `raw` are fields of the message, and win. With `wait=False`
        it is said even if no client is connected, for a resume or the history to deliver.
        """
        if wait:
            await until(lambda: self.connected)
        channel = self.dm(user) if channel is None else channel
        direct = channel in self._dms
        message = self._message(channel, self._user(user, name), text)
        message["mentions"] = self._mentions(text)
        mentioned = [int(user["id"]) for user in message["mentions"]]
        message["attachments"] = [self._attach(*file, voice=voice) for file in files]
        message["flags"] = _VOICE * voice
        if not direct:
            self.members[user] = roles
            message["member"] = self._member(roles)
            message["mention_roles"] = re.findall(r"<@&(\d+)>", text)
            message["mention_everyone"] = "@everyone" in text
            await self._create_roles([*roles, *message["mention_roles"]])
        if reply_to:
            number = getattr(reply_to, "id", reply_to)
            message |= {
                "type": 19,
                "message_reference": {"message_id": str(number), "channel_id": str(channel)},
                "referenced_message": self._find(number),
            }
        self._keep(channel, message | raw)
        self.said = int((message | raw)["id"])
        intents = self._session.intents if self._session else 0
        if not (direct or intents & _MESSAGE_CONTENT or self.bot_id in mentioned):
            message |= {"content": "", "attachments": []}
        if intents & (_DIRECT_MESSAGES if direct else _GUILD_MESSAGES):
            await self.push("MESSAGE_CREATE", message | raw)
        return channel

    async def forward(self, text, *, files=(), **where):
        """Pass on a message. Discord does not say whose it was."""
        inner = {"type": 0, "content": text, "timestamp": _LONG_AGO, "edited_timestamp": None}
        inner |= {"embeds": [], "attachments": [self._attach(*file) for file in files]}
        inner["mentions"] = self._mentions(text)
        source = {"type": 1, "message_id": "1", "channel_id": str(self.other_channel)}
        snapshots = [{"message": inner}]
        return await self.say("", message_reference=source, message_snapshots=snapshots, **where)

    async def post(self, title, text, *, wait=True, **who):
        """Start a post in the forum, and return its id."""
        if wait:
            await until(lambda: self.connected)
        post = self._next_id()
        self.threads[post], self._titles[post] = self.forum, title
        created = {"guild_id": str(self.guild), "newly_created": True}
        await self.push("THREAD_CREATE", self._thread(post, self.forum) | created)
        return await self.say(text, channel=post, wait=wait, id=str(post), **who)

    async def edit(self, text, message=None):
        """Edit a person's message, by default the newest."""
        self._last_id = (self._next_id() >> 22) + 1 << 22  # an edit's time is in milliseconds
        at = datetime.fromtimestamp(((self._last_id >> 22) + _EPOCH_MS) / 1000, UTC)
        exact = (at + timedelta(microseconds=700)).isoformat()  # only its first report has those
        kept = self._find(message or self.said)
        changes = {"content": text, "mentions": self._mentions(text), "edited_timestamp": exact}
        await self.update(message, **changes)
        kept["edited_timestamp"] = at.isoformat()

    async def update(self, message=None, **fields):
        """Change a message in any way, such as `pinned=True`."""
        kept = self._find(message or self.said)
        kept |= fields
        if int(kept["channel_id"]) not in self._dms:
            member = self._member(self.members.get(int(kept["author"]["id"]), ()))
            kept = kept | {"guild_id": str(self.guild), "member": member}
        await self.push("MESSAGE_UPDATE", dict(kept))

    async def press(self, label, user=2001, roles=()):
        """Press the newest visible button with this label, once there is one."""

        def newest():
            shown = reversed(self._visible.values())
            return next(((s, b[1]) for s in shown for b in s.buttons if b[0] == label), None)

        sent, custom_id = await until(newest)
        data = {"component_type": 2, "custom_id": custom_id}
        return await self._interact(3, data, user, sent.chat, roles, sent.id)

    async def slash(self, name, words="", user=2001, channel=None, roles=()):
        """Use a command of the slash menu, once it is there."""
        command = await until(lambda: self.commands.get(name))
        data = {"id": "1", "type": 1, "name": name}
        if words:
            [option] = command["options"]
            data["options"] = [{"type": 3, "name": option["name"], "value": words}]
            data["resolved"] = {"users": {user["id"]: user for user in self._mentions(words)}}
        return await self._interact(2, data, user, channel or self.dm(user), roles)

    def expire_links(self):
        """Void every attachment's link, as a day does. A message read again has new ones."""
        self._signature += 1
        for message in (message for kept in self.history.values() for message in kept):
            inner = [snapshot["message"] for snapshot in message.get("message_snapshots", ())]
            for file in (file for m in (message, *inner) for file in m.get("attachments", ())):
                file["url"] = self._link(file["id"])

    async def _interact(self, kind, data, user, channel, roles, message=None):
        await until(lambda: self.connected)
        await self._create_roles(roles)
        number = self._next_id()
        made = self._interactions[number] = Interaction(number, f"token-{number}", message)
        event = {"id": str(number), "application_id": str(self.bot_id), "token": made.token}
        event |= {"type": kind, "data": data, "channel_id": str(channel), "version": 1}
        if channel in self._dms:
            event |= {"user": self._user(user), "channel": {"id": str(channel), "type": 1}}
        else:
            parent = self.threads.get(channel)
            event["channel"] = (
                self._thread(channel, parent) if parent else self._channel(channel, "")
            )
            event["member"] = self._member(roles) | {"user": self._user(user)}
            event["guild_id"] = str(self.guild)
        if message:
            event["message"] = dict(self._find(message))
        await self.push("INTERACTION_CREATE", event)
        return made

    async def _create_roles(self, roles):
        for role in {*map(int, roles)} - self._roles - {self.bot_role}:
            self._roles.add(role)
            created = {"guild_id": str(self.guild), "role": self._role(role)}
            await self.push("GUILD_ROLE_CREATE", created)

    async def push(self, event, data):
        """Dispatch a raw event, parsable or not."""
        if self._session:
            self._session.add(event, data)
            await self._session.flush()

    def fail(self, kind, times=1, *, on="send", retry_after=60):
        """Fail the next calls of `on`: "send", "login", "gateway", "history", "member", "dm",
        "edit", "delete", "typing", "message", "commands", "callback" or "cdn".

        `times` may be `math.inf`.

        `kind` is a status, "blocked", "page" (a proxy's 403), "banned" (a proxy's 429),
        "drop" (hang up first) or "lost" (do the work, then hang up). discord.py really sleeps
        through 500, 502, 504 and a 429 of up to 30 seconds, so quick tests use 503.
        """
        self._faults[on] = _Fault(kind, times, retry_after)

    def heal(self):
        self._faults.clear()

    def disconnect(self, *, resumable=True):
        """Cut the gateway connection."""
        if self._session:
            self._session.socket = None
        if not resumable:
            self._session = None
        for transport in self._transports:
            transport.abort()

    def _keep(self, channel, message):
        """REST leaves out the two fields that the gateway adds."""
        kept = {key: message[key] for key in message.keys() - {"member", "guild_id"}}
        self.history[channel].append(kept)

    def _find(self, number, channel=None):
        channels = [self.history[channel]] if channel else self.history.values()
        return next(
            (m for kept in channels for m in reversed(kept) if m["id"] == str(number)), None
        )

    def _mentions(self, text):
        return [self._user(int(number)) for number in re.findall(r"<@!?(\d+)>", text)]

    def _link(self, file):
        return f"http://{self._host}/cdn/{file}?hm=signature{self._signature}"

    def _attach(self, name, data, media_type=None, *, voice=False):
        number = str(self._next_id())
        self._files[number] = name, data
        file = {"id": number, "filename": name, "size": len(data), "url": self._link(number)}
        file |= {"proxy_url": ""} | ({"content_type": media_type} if media_type else {})
        return file | ({"duration_secs": 1.0, "waveform": "AAAA"} if voice else {})

    def _next_id(self):
        self._last_id = max(self._last_id + 1, (int(self.now() * 1000) - _EPOCH_MS) << 22)
        return self._last_id

    def _newest(self, channel):
        return self.history[channel][-1]["id"] if self.history[channel] else None

    def _exists(self, channel):
        return channel in {self.channel, self.other_channel, *self.threads, *self._dms}

    def _user(self, user, name=None):
        is_bot = user == self.bot_id
        name = name or ("Longthread" if is_bot else f"User{user}")
        return {"id": str(user), "username": name, "discriminator": "0", "avatar": None} | (
            {"bot": True} if is_bot else {}
        )

    def _member(self, roles):
        return {"roles": [str(role) for role in roles], "joined_at": _LONG_AGO, "flags": 0}

    def _role(self, role):
        if role == self.bot_role:
            tags = {"bot_id": str(self.bot_id)}
            return {"id": str(role), "name": "Longthread", "managed": True, "tags": tags}
        if role == self.guild:
            return {"id": str(role), "name": "@everyone", "permissions": str(_VIEW | _READ_HISTORY)}
        return {"id": str(role), "name": f"Role{role}"}

    def _channel(self, channel, name):
        deny = _VIEW * (channel in self.hidden) | _READ_HISTORY * (channel in self.no_history)
        everyone = {"id": str(self.guild), "type": 0, "allow": "0", "deny": str(deny)}
        state = {"last_message_id": self._newest(channel), "permission_overwrites": [everyone]}
        return {"id": str(channel), "type": 0, "name": name, "position": 0} | state

    def _message(self, channel, author, text):
        place = {} if channel in self._dms else {"guild_id": str(self.guild)}
        ids = {"id": str(self._next_id()), "channel_id": str(channel)}
        nobody = {"mentions": [], "mention_roles": [], "mention_everyone": False}
        return ids | place | nobody | {"type": 0, "author": author, "content": text}

    def _thread(self, thread, parent):
        return {
            "id": str(thread),
            "parent_id": str(parent),
            "last_message_id": self._newest(thread),
            "owner_id": "2001",
            "name": self._titles.get(thread, "thread"),
            "type": 11,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": {
                "archived": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": _LONG_AGO,
            },
        }

    def _guild(self):
        channels = {self.channel: "general", self.other_channel: "other"}
        me = {"user": self._user(self.bot_id), "joined_at": self.joined_at}
        return {
            "id": str(self.guild),
            "name": "Server",
            "unavailable": False,
            "roles": [self._role(role) for role in (self.guild, self.bot_role, *self._roles)],
            "members": [self._member([self.bot_role]) | me],
            "channels": [self._channel(*named) for named in channels.items()]
            + [self._channel(self.forum, "forum") | {"type": 15}],
            "threads": [self._thread(*placed) for placed in self.threads.items()],
        }

    def _refuse(self, status, code, message):
        self.refused.append(message)
        return _json({"code": code, "message": message}, status)

    @web.middleware
    async def _guard(self, request, handler):
        route = request.match_info.route.name
        self.peers.add(request.protocol)
        token = request.headers.get("Authorization")
        if route == "cdn" and token:
            return self._refuse(400, 0, "The bot's token was sent to the CDN")
        if route not in ("gateway", "cdn", "callback") and token != f"Bot {self.token}":
            return self._refuse(401, 0, "401: Unauthorized")
        fault = self._faults.get(route)
        if not fault or fault.times <= 0:
            return await handler(request)
        fault.times -= 1
        match fault.kind:
            case "drop" | "lost":
                if fault.kind == "lost":
                    await handler(request)
                if request.transport:  # the client may have been killed meanwhile
                    request.transport.abort()
                return web.Response()
            case "blocked":
                return _json({"code": 50007, "message": "Cannot send messages to this user"}, 403)
            case "page":
                return web.Response(status=403, text="<h1>Access denied</h1>")
            case 200:
                return web.Response(text="<h1>Down for maintenance</h1>")
            case "banned":
                return web.Response(status=429, headers={"Retry-After": str(fault.retry_after)})
            case 429:
                body = {"message": "You are being rate limited.", "global": False}
                return _json(body | {"retry_after": fault.retry_after}, 429)
        return _json({"code": 0, "message": HTTPStatus(fault.kind).phrase}, fault.kind)

    async def _get_me(self, request):
        return _json(self._user(self.bot_id))

    async def _get_application(self, request):
        blank = dict.fromkeys(("description", "icon", "verify_key"), "")
        off = dict.fromkeys(("bot_public", "bot_require_code_grant"), False)
        named = {"id": str(self.bot_id), "name": "Longthread", "owner": self._user(2001)}
        return _json(blank | off | named | {"flags": _MAY_READ_CONTENT * self.message_content})

    async def _get_guilds(self, request):
        return _json([{"id": str(self.guild), "name": "Server"}])

    def _asked_for(self, request):
        return self._find(request.match_info["message"], int(request.match_info["id"]))

    async def _get_message(self, request):
        if int(request.match_info["id"]) in self.hidden | self.no_history:
            return self._refuse(403, 50001, "Missing Access")
        message = self._asked_for(request)
        return _json(message) if message else self._refuse(404, 10008, "Unknown Message")

    async def _edit(self, request):
        body = await request.json()
        if not (message := self._asked_for(request)):
            return self._refuse(404, 10008, "Unknown Message")
        if int(message["id"]) not in self._visible:
            return self._refuse(403, 50005, "Cannot edit a message authored by another user")
        if flaw := _flaw(body, needs_text="content" in body):
            return self._refuse(400, *flaw)
        await self._change(int(message["id"]), body)
        return _json(message)

    async def _change(self, number, body):
        old = self._visible[number]
        text = body.get("content", old.text)
        buttons = _buttons(body) if "components" in body else old.buttons
        self._visible[number] = replace(old, text=text, buttons=buttons, may_ping=_may_ping(body))
        self.edits.append(self._visible[number])
        await self.edit(text, number)

    async def _delete(self, request):
        if not (message := self._asked_for(request)):
            return self._refuse(404, 10008, "Unknown Message")
        if not self._visible.pop(int(message["id"]), None):
            return self._refuse(403, 50013, "Missing Permissions")
        self.history[int(message["channel_id"])].remove(message)
        self.deleted.append(int(message["id"]))
        await self.push("MESSAGE_DELETE", {key: message[key] for key in ("id", "channel_id")})
        return web.Response(status=204)

    async def _type(self, request):
        if not self._exists(channel := int(request.match_info["id"])):
            return self._refuse(404, 10003, "Unknown Channel")
        self.typing.append(channel)
        return web.Response(status=204)

    async def _register(self, request):
        commands = await request.json()
        if request.match_info["id"] != str(self.bot_id):
            return self._refuse(404, 10002, "Unknown Application")
        for part in (*commands, *(o for command in commands for o in command.get("options", ()))):
            if not (re.fullmatch(_NAME, part["name"]) and 1 <= len(part["description"]) <= 100):
                return self._refuse(400, 50035, f"Invalid Form Body: {part['name']}")
        self.commands = {command["name"]: command for command in commands}
        self.registrations += 1
        return _json(commands)

    async def _acknowledge(self, request):
        body, asked = await request.json(), self._interactions.get(int(request.match_info["id"]))
        if not asked or asked.token != request.match_info["token"]:
            return self._refuse(404, 10062, "Unknown interaction")
        if asked.answer:
            return self._refuse(400, 40060, "Interaction has already been acknowledged")
        if body["type"] not in ((4, 5, 6, 7) if asked.message else (4, 5)):
            return self._refuse(400, 50035, "Invalid Form Body: type")
        if flaw := _flaw(body.get("data", {}), needs_text=body["type"] == 4):
            return self._refuse(400, *flaw)
        if body["type"] == 7:
            await self._change(asked.message, body["data"])
        asked.answer = body
        return web.Response(status=204)

    async def _download(self, request):
        """In chunks and with no length, so that only counting can hold a client to its limit."""
        file = self._files.get(request.match_info["id"])
        if not file or request.query.get("hm") != f"signature{self._signature}":
            return web.Response(status=404, text="This content is no longer available.")
        self.downloads.append(file[0])
        response = web.StreamResponse()
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(file[1])
        return response

    async def _list(self, request):
        channel, limit = int(request.match_info["id"]), int(request.query.get("limit", 50))
        self.reads.append(channel)
        if not self._exists(channel):
            return self._refuse(404, 10003, "Unknown Channel")
        if channel in self.hidden:
            return self._refuse(403, 50001, "Missing Access")
        if not 1 <= limit <= 100:
            return self._refuse(400, 50035, "Invalid Form Body: limit is not from 1 to 100")
        after = int(request.query["after"])
        later = [message for message in self.history[channel] if int(message["id"]) > after]
        return _json([] if channel in self.no_history else later[:limit][::-1])

    async def _get_member(self, request):
        user = int(request.match_info["id"])
        if user not in self.members or int(request.match_info["guild"]) != self.guild:
            return self._refuse(404, 10007, "Unknown Member")
        return _json(self._member(self.members[user]) | {"user": self._user(user)})

    async def _open_dm(self, request):
        user = int((await request.json())["recipient_id"])
        if user < 1000:  # people's ids have four digits or more here
            return self._refuse(400, 50033, "Invalid Recipient(s)")
        return _json({"id": str(self.dm(user)), "type": 1, "recipients": [self._user(user)]})

    async def _create(self, request):
        channel, file = int(request.match_info["id"]), None
        if request.content_type == "multipart/form-data":
            form = await request.post()
            body = json.loads(form["payload_json"])
            with form["files[0]"].file as upload:
                file = form["files[0]"].filename, upload.read()
            if len(file[1]) > self.upload_limit:
                return self._refuse(413, 40005, "Request entity too large")
        else:
            body = await request.json()
        text, nonce = body.get("content") or "", body.get("nonce")
        if not self._exists(channel):
            return self._refuse(404, 10003, "Unknown Channel")
        if flaw := _flaw(body, needs_text=not file):
            return self._refuse(400, *flaw)
        if nonce is not None and body.get("enforce_nonce") and nonce in self._by_nonce:
            return _json(self._by_nonce[nonce])
        message = self._by_nonce[nonce] = self._message(channel, self._user(self.bot_id), text)
        silent = bool(body.get("flags", 0) & _SILENT)
        number = int(message["id"])
        sent = Sent(channel, text, silent, number, nonce, _may_ping(body), file, _buttons(body))
        self.sent.append(sent)
        self._visible[number] = sent
        self._keep(channel, message)
        await self.push("MESSAGE_CREATE", message)  # a bot hears its own messages
        if self.latency:
            await asyncio.sleep(self.latency)
        return _json(message)

    async def _gateway(self, request):
        socket, transport = web.WebSocketResponse(), request.transport
        await socket.prepare(request)
        self._transports.add(transport)
        try:
            with suppress(ConnectionError):
                await socket.send_json({"op": _HELLO, "d": {"heartbeat_interval": 41250}})
                async for frame in socket:
                    if frame.type is WSMsgType.TEXT:
                        await self._answer(socket, frame.json())
        finally:
            self._transports.discard(transport)
            if self._session and self._session.socket is socket:
                self._session.socket = None
                if socket.close_code in (1000, 1001):
                    self._session = None
        return socket

    async def _answer(self, socket, frame):
        op, data = frame["op"], frame["d"]
        if op == _HEARTBEAT:
            await socket.send_json({"op": _ACK})
        elif op not in (_IDENTIFY, _RESUME):
            await self._hang_up(socket, 4001, "Unknown opcode")
        elif data["token"] != self.token:
            await self._hang_up(socket, 4004, "Authentication failed")
        elif op == _IDENTIFY:
            await self._identify(socket, data["intents"])
        elif self._session and self._session.id == data["session_id"]:
            self.resumes += 1
            self._session.socket, self._session.written = socket, data["seq"]
            await self.push("RESUMED", {})
        else:
            await socket.send_json({"op": _INVALID_SESSION, "d": False})

    async def _identify(self, socket, intents):
        if intents & (_MEMBERS_AND_PRESENCES | (0 if self.message_content else _MESSAGE_CONTENT)):
            await self._hang_up(socket, 4014, "Disallowed intent(s)")
            return
        self.identifies += 1
        session = self._session = _Session(f"session-{self.identifies}", intents, socket)
        ready = {
            "user": self._user(self.bot_id),
            "guilds": [{"id": str(self.guild), "unavailable": True}],
            "session_id": session.id,
            "resume_gateway_url": self.settings["gateway_url"],
        }
        session.add("READY", ready)
        if intents & _GUILDS:
            session.add("GUILD_CREATE", self._guild())
        await session.flush()

    async def _hang_up(self, socket, code, reason):
        self.refused.append(reason)
        await socket.close(code=code, message=reason.encode())
