"""The gateway's life."""

from contextlib import AbstractAsyncContextManager

from bot.config.settings import Settings
from bot.gateway import Health, serving
from bot.gateway.backend import Backend
from channels.base import Channel
from runtime.clock import Clock


class Gateway:
    def __init__(self, settings: Settings, clock: Clock, health: Health) -> None:
        self.channels: list[Channel] = []  # the one that owns `api:` sessions
        self._settings = settings
        self._health = health

    def listening(self) -> AbstractAsyncContextManager[None]:
        """From before the models are ready."""
        return serving(self._settings.gateway, self._health)

    def attach(self, backend: Backend) -> None:
        """The daemon has started."""

    async def detach(self) -> None:
        """The daemon is about to stop."""
