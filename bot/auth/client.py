"""Calling a running daemon, for the commands that change something live."""

from typing import Any

import aiohttp

from bot.auth.token import held, token_of
from bot.config.settings import Settings
from bot.texts.gateway import NOT_READY
from runtime.errors import StartError
from runtime.store.lock import DAEMON, has_leader

LEADS_ELSEWHERE = (
    "The daemon that leads is on another machine or in another container. Do this there."
)
ROLE_HEADER = "Longthread-Role"  # on a standby's refusals


class NotRunning(Exception):
    """No daemon is serving this data."""


async def call(settings: Settings, method: str, **params: object) -> Any:
    """One JSON-RPC call. Raises `NotRunning`, or `StartError` with the daemon's refusal."""
    # The address comes from data_dir, since the configured port may be another program's.
    if held(settings.data_dir, DAEMON) is None:
        if (url := settings.store.url) and await has_leader(url.get_secret_value()):
            raise StartError(LEADS_ELSEWHERE)
        raise NotRunning
    if not (address := held(settings.data_dir, "gateway")):
        raise StartError(NOT_READY)
    headers = {"Authorization": f"Bearer {token_of(settings)}"}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as http,
            http.ws_connect(f"{address}/rpc", headers=headers) as socket,
        ):
            await socket.send_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            answer = await socket.receive()
    except (aiohttp.ClientError, TimeoutError) as error:
        if ROLE_HEADER in (getattr(error, "headers", None) or ()):  # two containers share data_dir
            raise StartError(LEADS_ELSEWHERE) from None
        if (status := getattr(error, "status", 0)) == 503:
            raise StartError(NOT_READY) from None
        if status == 401:
            raise StartError(
                "The daemon refused the gateway's token. If that was changed, restart the daemon."
            ) from None
        raise StartError(f"The daemon is running, but does not answer at {address}.") from None
    if answer.type is not aiohttp.WSMsgType.TEXT:
        raise StartError("The daemon stopped before it had answered.")
    if "error" in (body := answer.json()):
        raise StartError(body["error"]["message"])
    return body["result"]
