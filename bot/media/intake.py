"""Opening a message's attachments."""

from collections.abc import Sequence

from bot.config.settings import Settings
from channels.base import Channel
from runtime.chat import Chat
from runtime.messages import Inbound


class Intake:
    def __init__(self, settings: Settings, channels: Sequence[Channel]) -> None:
        self.settings = settings

    async def prepare(self, message: Inbound, chat: Chat) -> Inbound:
        """The message as the model gets it. Raises `Unreadable` if nothing of it is left."""
        return message

    async def close(self) -> None: ...
