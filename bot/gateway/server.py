"""The gateway's start and stop, and its routes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from aiohttp import web

from bot.auth.token import announcing, token_file, token_of
from bot.config.settings import Settings
from bot.gateway import Health, access, conditions, control, names, reading, rpc, serving, triggers
from bot.gateway.auth import OWN_SECRET, STATIC, Authenticator, add_headers
from bot.gateway.channel import ApiChannel, kept_file
from bot.gateway.chats import Prompts, api_session
from bot.gateway.completions.errors import UNSERVED, refuse_unserved
from bot.gateway.completions.routes import Completions
from bot.gateway.connection import LARGEST_REQUEST, Connection
from bot.gateway.metrics import CONTENT_TYPE, Metrics
from bot.gateway.signouts import SignOuts
from bot.gateway.spend import SpendReports
from bot.gateway.updates import UpdateFeed
from bot.texts.gateway import NOT_READY
from channels.base import Channel
from runtime.store.base import StoreError
from runtime.store.ledger import Payer, Purpose
from runtime.system.clock import Clock

if TYPE_CHECKING:
    from bot.app.app import App

log = logging.getLogger(__name__)

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_METHODS: dict[str, Callable[..., Awaitable[object]]] = {
    "session/list": reading.sessions,
    "session/view": reading.view,
    "session/sizes": reading.sizes,
    "session/transcript": reading.transcript,
    "session/messages": reading.messages,
    "jobs/list": control.jobs,
    "jobs/run": control.run_job,
    "jobs/pause": control.pause_job,
    "jobs/resume": control.resume_job,
    **access.METHODS,
    "pairing/list": control.pairings,
    "pairing/approve": control.approve,
    "pairing/revoke": control.revoke,
    "names/of": names.names_of,
    "names/find": names.find_people,
    "usage/days": control.usage,
}


class Gateway:
    """The daemon's HTTP server: dashboard, API and metrics. `open_app` builds and attaches it."""

    def __init__(self, settings: Settings, clock: Clock, health: Health) -> None:
        self.app = web.Application(client_max_size=LARGEST_REQUEST)
        self._settings = settings
        self._clock = clock
        self._health = health
        self._updates = UpdateFeed()
        self._metrics = Metrics()
        self._channel = ApiChannel(self._updates, clock)
        self._running: tuple[App, Prompts] | None = None
        self._completions: Completions | None = None
        self._connections: set[Connection] = set()
        self.channels: list[Channel] = [self._channel]

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        """Serve HTTP, even before the models are ready. The API answers 503 until `attach`."""
        settings, app = self._settings, self.app
        token, sign_outs = (
            token_of(settings, create=True),
            SignOuts(settings.data_dir / "gateway.signed-out"),
        )
        auth = Authenticator(token, settings.gateway.origins, self._clock, sign_outs=sign_outs)
        app.middlewares.append(auth.check)
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/", _static)
        app.router.add_get(r"/static/{name:[a-z-]+\.(css|js|svg)}", _static)
        app.router.add_post("/sign-in", auth.sign_in)
        app.router.add_post("/sign-out", partial(self._sign_out, auth))
        app.router.add_get("/metrics", self._scrape)
        app.router.add_get("/rpc", partial(self._rpc, auth))
        app.router.add_post("/v1/chat", self._chat)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/models/{name:.+}", self._models)
        for path in UNSERVED:
            app.router.add_post(path, refuse_unserved)
        # Without the last slash and GET, such a slip would be asked for the gateway's token.
        trigger = app.router.add_resource("/v1/triggers/{name:[^/]+/?}", name=OWN_SECRET)
        for method in ("POST", "GET"):
            trigger.add_route(method, self._trigger)
        app.router.add_get("/v1/files/{session_id}/{name}", self._file)
        role = "leader" if settings.store.url else ""
        async with serving(settings.gateway, self._health, app, role=role) as address:
            with announcing(settings.data_dir, address):
                kept = "gateway.token" if settings.gateway.token else token_file(settings)
                log.info("The dashboard is at %s, and its token is in %s", address, kept)
                yield

    def attach(self, backend: "App") -> None:
        """Open the API, once the daemon has started."""
        backend.services.events.watch(self._metrics.count)
        backend.services.events.watch(self._updates.publish)
        self._channel.attach(backend.services)
        self._running = backend, Prompts(backend, self._channel, self._updates)
        self._completions = Completions(*self._running)

    async def detach(self) -> None:
        """Close the API and its sockets, before the daemon stops."""
        (_, prompts), self._running = self._ready(), None
        completions, self._completions = self._ready_completions(), None
        await completions.close()
        await prompts.close()
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _ready(self) -> tuple["App", Prompts]:
        if not self._running:
            raise rpc.RpcError(503, NOT_READY)
        return self._running

    def _ready_completions(self) -> Completions:
        if not self._completions:
            raise rpc.RpcError(503, NOT_READY)
        return self._completions

    async def _sign_out(self, auth: Authenticator, request: web.Request) -> web.Response:
        response = await auth.sign_out(request)
        await asyncio.gather(*(one.close() for one in self._connections if not one.admitted()))
        return response

    async def _rpc(self, auth: Authenticator, request: web.Request) -> web.StreamResponse:
        backend, prompts = self._ready()
        methods: dict[str, rpc.Method] = {
            "session/prompt": prompts.prompt,
            "session/cancel": prompts.cancel,
            **{name: partial(method, backend) for name, method in _METHODS.items()},
            "usage/report": SpendReports(backend).report,
            "daemon/status": self._status,
        }
        admitted = partial(auth.still_admits, request)
        connection = Connection(request, methods, self._updates, admitted=admitted)
        self._connections.add(connection)
        try:
            return await connection.serve()
        finally:
            self._connections.remove(connection)

    async def _chat(self, request: web.Request) -> web.Response:
        if not isinstance(body := rpc.decode(await request.read()), dict):
            raise rpc.RpcError(400, 'Send an object, such as {"message": "Hello"}.')
        return web.json_response(await rpc.invoke(self._ready()[1].prompt, body), dumps=rpc.encode)

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        return await self._ready_completions().complete(request)

    async def _models(self, request: web.Request) -> web.Response:
        return web.json_response(self._ready_completions().models(request.match_info.get("name")))

    async def _trigger(self, request: web.Request) -> web.Response:
        return await triggers.receive(self._ready()[0], request)

    async def _file(self, request: web.Request) -> web.StreamResponse:
        """Serve a file as a download: a model wrote it, so it must never run as a page of ours."""
        session_id, name = api_session(request.match_info["session_id"]), request.match_info["name"]
        workspace = self._ready()[0].services.workspace(session_id)
        if (data := await asyncio.to_thread(kept_file, workspace, name)) is None:
            raise rpc.RpcError(404, "There is no such file.")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return web.Response(body=data, content_type="application/octet-stream", headers=headers)

    async def _status(self) -> dict[str, Any]:
        """Each channel and server has its problem, or None. What cannot be read is left empty."""
        channels = await self._health()
        status: dict[str, Any] = {"store": channels.pop("store"), "channels": channels}
        status |= {"mcp_servers": {}, "queues": {}, "today": {}, "providers": [], "caps": []}
        if self._running:
            backend, prompts = self._running
            store, zone = backend.services.store, self._settings.timezone
            status["mcp_servers"] = backend.agents.servers.problems
            status["providers"] = conditions.providers(backend)
            with suppress(StoreError):
                status["caps"] = await conditions.caps(backend)
                inbox, outbox = await store.archive.backlog()
                status["queues"] = {
                    "inbox": inbox,
                    "outbox": outbox,
                    "api": prompts.waiting.total(),
                }
                today = datetime.fromtimestamp(self._clock.now(), zone).date()
                *_, spent = await store.ledger.spent(today, Payer("", Purpose.TURN))
                status["today"] = asdict(spent)
        return status

    async def _scrape(self, _: web.Request) -> web.Response:
        status = await self._status()
        engine = "postgresql" if self._settings.store.url else "sqlite"
        gauges = {
            "channel_up": {name: not problem for name, problem in status["channels"].items()},
            "provider_up": {each["name"]: each["state"] != "down" for each in status["providers"]},
            "mcp_server_up": {name: not problem for name, problem in status["mcp_servers"].items()},
            "store_up": {engine: not status["store"]},
            "queue_depth": status["queues"],
            "spent_today": status["today"],
        }
        return web.Response(
            body=self._metrics.render(gauges), headers={"Content-Type": CONTENT_TYPE}
        )


async def _static(request: web.Request) -> web.StreamResponse:
    path = STATIC / request.match_info.get("name", "index.html")
    if not path.is_file():
        raise rpc.RpcError(404, "There is no such file.")
    return web.FileResponse(path, headers={"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})
