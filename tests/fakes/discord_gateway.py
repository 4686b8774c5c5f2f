"""The loopback Discord's gateway: sessions, intents and resuming."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from aiohttp import WSMsgType, web

from tests.fakes.discord_server import EPOCH_MS, Server

_GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
_MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8
_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _INVALID_SESSION, _HELLO, _ACK = 0, 1, 2, 6, 9, 10, 11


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


class Gateway(Server):
    @property
    def connected(self):
        return self._session is not None and self._session.socket is not None

    async def push(self, event, data):
        """Dispatch a raw event, parsable or not."""
        if self._session:
            self._session.add(event, data)
            await self._session.flush()

    async def edit(self, text, message=None):
        """Edit a person's message, by default the newest."""
        self._last_id = (self._next_id() >> 22) + 1 << 22  # an edit's time is in milliseconds
        at = datetime.fromtimestamp(((self._last_id >> 22) + EPOCH_MS) / 1000, UTC)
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

    def disconnect(self, *, resumable=True):
        """Cut the gateway connection."""
        if self._session:
            self._session.socket = None
        if not resumable:
            self._session = None
        for transport in self._transports:
            transport.abort()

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
        if intents & (_MEMBERS_AND_PRESENCES | (0 if self.message_content else MESSAGE_CONTENT)):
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
