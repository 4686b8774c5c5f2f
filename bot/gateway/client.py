"""Calling a running daemon, for the commands that change something live."""

from typing import Any

from bot.config.settings import Settings


class NotRunning(Exception):
    """No daemon is serving this data."""


async def call(settings: Settings, method: str, **params: object) -> Any:
    """One JSON-RPC call. Raises `NotRunning`, or `StartError` with the daemon's refusal."""
    raise NotRunning
