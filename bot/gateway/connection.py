"""One WebSocket: its calls, its subscriptions, and what waits to be written to it."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

from bot.gateway import rpc
from bot.gateway.updates import Update, UpdateFeed

LARGEST_REQUEST = 4 * 2**20
LARGEST_BACKLOG = 8 * 2**20
MOST_CALLS = 128  # under way; beyond that the socket is not read
MOST_SUBSCRIPTIONS = 1000


async def _ping() -> object:
    """A page cannot see the WebSocket's own pings, so it asks this to learn that we are alive."""
    return {}


class Connection:
    """Serves JSON-RPC on one WebSocket. `Gateway` makes one for each client of /rpc."""

    def __init__(
        self,
        request: web.Request,
        methods: Mapping[str, rpc.Method],
        updates: UpdateFeed,
        *,
        admitted: Callable[[], bool] = lambda: True,
    ) -> None:
        self.admitted = admitted
        self._request = request
        self._socket = web.WebSocketResponse(
            timeout=1, heartbeat=30, compress=False, max_msg_size=LARGEST_REQUEST
        )
        own: dict[str, rpc.Method] = {
            "session/subscribe": self._subscribe,
            "session/unsubscribe": self._unsubscribe,
            "daemon/ping": _ping,
        }
        self._methods = {**methods, **own}
        self._updates = updates
        self._subscribed: set[str] = set()
        self._outgoing: asyncio.Queue[str] = asyncio.Queue()
        self._backlog = 0
        self._call_slots = asyncio.Semaphore(MOST_CALLS)

    async def serve(self) -> web.WebSocketResponse:
        """The calls under way outlive the socket, so that a prompt that was sent is answered."""
        await self._socket.prepare(self._request)
        try:
            async with asyncio.TaskGroup() as tasks:
                writer = tasks.create_task(self._write())
                async for frame in self._socket:
                    if not self.admitted():
                        await self.close()
                    elif frame.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                        await self._call_slots.acquire()
                        tasks.create_task(self._answer(frame.data))
                writer.cancel()
        finally:
            for session_id in self._subscribed:
                self._updates.remove(session_id, self._notify)
        return self._socket

    async def close(self) -> None:
        if self._socket.prepared:
            await self._socket.close(code=WSCloseCode.GOING_AWAY, drain=False)

    async def _answer(self, text: str | bytes) -> None:
        if answer := await rpc.answer(text, self._methods):
            self._send(answer)
        self._call_slots.release()

    async def _subscribe(self, session_id: str) -> object:
        if len(self._subscribed) >= MOST_SUBSCRIPTIONS:
            raise rpc.RpcError(429, 'That is too many subscriptions. Subscribe to "*".')
        if session_id != "*" and not (":" in session_id and len(session_id) <= 200):
            raise rpc.RpcError(400, 'session_id must be "*" or an id such as "api:notes".')
        self._subscribed.add(session_id)
        self._updates.add(session_id, self._notify)
        return {"session_id": session_id}

    async def _unsubscribe(self, session_id: str) -> object:
        self._subscribed.discard(session_id)
        self._updates.remove(session_id, self._notify)
        return {"session_id": session_id}

    def _notify(self, update: Update) -> None:
        self._send(rpc.notification("session/update", update))

    def _send(self, text: str) -> None:
        """Queue the text. A client that falls behind is disconnected, so it knows of the gap."""
        if self._backlog <= LARGEST_BACKLOG:
            self._backlog += len(text)
            self._outgoing.put_nowait(text)
        elif transport := self._request.transport:
            transport.abort()

    async def _write(self) -> None:
        with suppress(ConnectionError):
            while True:
                text = await self._outgoing.get()
                self._backlog -= len(text)
                await (self._socket.send_str(text) if self.admitted() else self.close())
