"""The bot's own name on a platform."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Named(Protocol):
    """A channel that knows what people call the bot there. The system prompt gives that name."""

    @property
    def bot_name(self) -> str:
        """Empty until the channel has logged in."""
