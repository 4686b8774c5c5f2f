"""The HTTP side of the daemon."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from bot.config.settings import GatewaySettings
from runtime.errors import StartError

# Each part's name with its problem, or with None if it is well.
Health = Callable[[], Awaitable[dict[str, str | None]]]


@asynccontextmanager
async def serving(settings: GatewaySettings, health: Health) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        parts = await health()
        well = not any(parts.values())
        body = {"ok": well, "checks": {name: problem or "ok" for name, problem in parts.items()}}
        return web.json_response(body, status=200 if well else 503)

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise StartError(
                f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). "
                "Choose another gateway.host or gateway.port."
            ) from None
        yield
    finally:
        await runner.cleanup()
