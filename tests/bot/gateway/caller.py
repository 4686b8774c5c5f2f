"""A program that uses the gateway."""

import asyncio
import itertools

from tests.fakes.waiting import until

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SMALL = {"compaction": {"threshold_messages": 8, "recent_keep": 4}}


class Socket:
    def __init__(self, socket):
        self.socket = socket
        self.frames = []
        self.reader = asyncio.create_task(self._read())
        self._ids = itertools.count(1)

    async def _read(self):
        async for frame in self.socket:
            self.frames.append(frame.json())

    async def send(self, method, **params):
        call = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        await self.socket.send_json(call)
        return call["id"]

    async def answer(self, number):
        return await until(lambda: next((f for f in self.frames if f.get("id") == number), None))

    async def result(self, number):
        return (await self.answer(number))["result"]

    async def call(self, method, **params):
        return await self.result(await self.send(method, **params))

    async def refusal(self, method, **params):
        return (await self.answer(await self.send(method, **params)))["error"]

    def updates(self, kind):
        updates = (f["params"] for f in self.frames if f.get("method") == "session/update")
        return [update for update in updates if update["type"] == kind]


class Caller:
    def __init__(self, world, http):
        self.world = world
        self.http = http
        self.origin = f"http://127.0.0.1:{world.port}"
        self.sockets = []

    async def start(self, gateway=None, **options):
        await self.world.start(gateway={"token": TOKEN} | (gateway or {}), **options)

    async def request(self, method, path, headers=BEARER, **options):
        """The response, with its body as `content_bytes`."""
        options |= {"headers": headers, "allow_redirects": False}
        async with self.http.request(method, self.origin + path, **options) as response:
            response.content_bytes = await response.read()
        return response

    async def chat(self, message, session_id="api:test", status=200):
        body = {"message": message} | ({"session_id": session_id} if session_id else {})
        response = await self.request("POST", "/v1/chat", json=body)
        assert response.status == status, response.content_bytes
        return await response.json()

    async def connect(self, headers=BEARER):
        socket = await self.http.ws_connect(f"{self.origin}/rpc", headers=headers)
        self.sockets.append(Socket(socket))
        return self.sockets[-1]
