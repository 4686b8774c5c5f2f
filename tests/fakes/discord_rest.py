"""The loopback Discord's REST routes and file server, with what they refuse."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus

from aiohttp import web

from tests.fakes.discord_gateway import Gateway

_EPHEMERAL, _SILENT = 1 << 6, 1 << 12
_MAY_READ_CONTENT = 1 << 19  # a flag of the application
_LOCALES = set(
    """
    id da de en-GB en-US es-ES es-419 fr hr it lt hu nl no pl pt-BR ro fi sv-SE vi tr cs el bg ru uk
    hi th zh-CN ja zh-TW ko
    """.split()  # noqa: SIM905 - as a list it would fill a page
)
_NAME = r"[-_a-z0-9]{1,32}"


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
    reply_to: int = 0
    notified: tuple[str, ...] = ()  # the mentions in the text that notify someone


def _json(body, status=200, **headers):
    # discord.py parses a body only if its type has no charset, and trusts a 429 only with Via.
    headers |= {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _may_ping(body):
    return "allowed_mentions" not in body or any(body["allowed_mentions"].values())


def _notified(body):
    allowed = body.get("allowed_mentions", {"parse": ["users", "roles", "everyone"]})
    kinds = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": "@(everyone|here)"}
    return tuple(
        found[0]
        for kind, pattern in kinds.items()
        for found in re.finditer(pattern, body.get("content") or "")
        if kind in allowed.get("parse", ()) or found[1] in allowed.get(kind, ())
    )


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


class Rest(Gateway):
    def _app(self):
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
        return app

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
            local = part.get("description_localizations") or {}
            fits = all(1 <= len(text) <= 100 for text in (part["description"], *local.values()))
            if not (re.fullmatch(_NAME, part["name"]) and fits and local.keys() <= _LOCALES):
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
        if body["type"] == 4:  # the bot hears this too, and a private one without its server
            shown = self._message(asked.chat, self._user(self.bot_id), body["data"]["content"])
            shown["flags"] = body["data"].get("flags", 0)
            if shown["flags"] & _EPHEMERAL:
                shown.pop("guild_id", None)
            await self.push("MESSAGE_CREATE", shown)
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
        if status := self.chokes(body | {"file": file}):
            code = 200000 if status < 500 else 0  # blocked by the server's moderation rules
            return _json({"code": code, "message": HTTPStatus(status).phrase}, status)
        if not self._exists(channel):
            return self._refuse(404, 10003, "Unknown Channel")
        if flaw := _flaw(body, needs_text=not file):
            return self._refuse(400, *flaw)
        question = int(body.get("message_reference", {}).get("message_id", 0))
        if question and not self.may_reply:
            return self._refuse(
                400, 160002, "Cannot reply without permission to read message history"
            )
        if nonce is not None and body.get("enforce_nonce") and nonce in self._by_nonce:
            return _json(self._by_nonce[nonce])
        message = self._by_nonce[nonce] = self._message(channel, self._user(self.bot_id), text)
        silent = bool(body.get("flags", 0) & _SILENT)
        number = int(message["id"])
        sent = Sent(
            channel, text, silent, number, nonce, _may_ping(body), file, _buttons(body), question
        )
        sent = replace(sent, notified=_notified(body))
        self.sent.append(sent)
        self._visible[number] = sent
        self._keep(channel, message)
        await self.push("MESSAGE_CREATE", message)  # a bot hears its own messages
        if self.latency:
            await asyncio.sleep(self.latency)
        return _json(message)
