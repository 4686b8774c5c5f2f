"""The gateway's life, and its routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from bot.config.settings import Settings
from bot.gateway import Health, control, rpc, serving
from bot.gateway.backend import Backend
from bot.gateway.connection import LARGEST_REQUEST, Connection
from bot.gateway.guard import Guard, add_headers
from bot.gateway.token import announcing, token_of
from bot.gateway.updates import Updates
from channels.base import Channel
from runtime.clock import Clock


class Gateway:
    def __init__(self, settings: Settings, clock: Clock, health: Health) -> None:
        self.channels: list[Channel] = []  # the one that owns `api:` sessions
        self.app = web.Application(client_max_size=LARGEST_REQUEST)
        self._settings = settings
        self._clock = clock
        self._health = health
        self._updates = Updates()
        self._methods: dict[str, rpc.Method] = {}
        self._connections: set[Connection] = set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """From before the models are ready."""
        settings, app = self._settings, self.app
        guard = Guard(token_of(settings, create=True), settings.gateway.origins, self._clock)
        app.middlewares.append(guard.check)
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/rpc", self._rpc)
        async with serving(settings.gateway, self._health, app) as address:
            with announcing(settings.data_dir, address):
                yield

    def attach(self, backend: Backend) -> None:
        """The daemon has started."""
        backend.services.events.watch(self._updates.publish)
        self._methods = {
            "jobs/run": partial(control.run_job, backend),
            "pairing/approve": partial(control.approve, backend),
            "pairing/revoke": partial(control.revoke, backend),
        }

    async def detach(self) -> None:
        """The daemon is about to stop."""
        await asyncio.gather(*(connection.close() for connection in self._connections))

    async def _rpc(self, request: web.Request) -> web.StreamResponse:
        self._connections.add(connection := Connection(request, self._methods, self._updates))
        try:
            return await connection.serve()
        finally:
            self._connections.remove(connection)
