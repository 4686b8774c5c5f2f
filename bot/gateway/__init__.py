"""The HTTP side of the daemon."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from bot.auth.client import ROLE_HEADER
from bot.config.gateway import GatewaySettings
from runtime.errors import StartError

STANDING_BY = "This daemon is standing by. The one that leads has the dashboard and the API."
# Each part's name with its problem, or with None if it is well.
Health = Callable[[], Awaitable[dict[str, str | None]]]


@asynccontextmanager
async def serving(
    settings: GatewaySettings, health: Health, app: web.Application | None = None, *, role: str = ""
) -> AsyncIterator[str]:
    """Serve /healthz, and the routes of `app`. It yields the address, as seen from this machine.

    Only daemons that share a database have a `role`.
    """

    async def healthz(_: web.Request) -> web.Response:
        parts = await health()
        well = not any(parts.values())
        body = {"ok": well, "checks": {name: problem or "ok" for name, problem in parts.items()}}
        return web.json_response(
            body | ({"role": role} if role else {}), status=200 if well else 503
        )

    app = web.Application() if app is None else app
    app.router.add_get("/healthz", healthz)
    log = logging.getLogger(__name__ + ".http")
    log.addFilter(_omit_malformed_requests)
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise StartError(
                f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). "
                "Choose another gateway.host or gateway.port."
            ) from None
        yield address_of(*runner.addresses[0][:2])
    finally:
        await runner.cleanup()


@asynccontextmanager
async def standing_by(settings: GatewaySettings, health: Health) -> AsyncIterator[None]:
    """Serve /healthz alone, for a daemon that waits for the lead."""

    @web.middleware
    async def refuse(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/healthz":
            return await handler(request)
        return web.json_response(
            {"error": STANDING_BY}, status=503, headers={ROLE_HEADER: "standby"}
        )

    async with serving(settings, health, web.Application(middlewares=[refuse]), role="standby"):
        yield


def address_of(host: str, port: int) -> str:
    """Where this machine reaches a gateway that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _omit_malformed_requests(record: logging.LogRecord) -> bool:
    """The report of a malformed request quotes the bad line, which may hold the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
