"""Running the channels that messages come from."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial

from bot.config.settings import Settings
from channels.base import Channel, Receive
from channels.console import ConsoleChannel
from runtime.errors import StartError
from runtime.system.tasks import Supervisor

log = logging.getLogger(__name__)


class Listeners:
    """Runs the platforms' channels, or the console's. The supervisor restarts a crashed channel."""

    def __init__(
        self, channels: Sequence[Channel], supervisor: Supervisor, only_chat: str | None = None
    ) -> None:
        """`only_chat`: the one session that `longthread chat` serves."""
        self.channels = channels
        self._supervisor = supervisor
        self._only_chat = only_chat
        self._down = {channel.name: "starting" for channel in channels}
        # `Delivery.problem_of`, once that is built: /healthz is served before it.
        self.sending_problem: Callable[[str], str | None] = lambda _: None

    @property
    def problems(self) -> dict[str, str | None]:
        return {
            c.name: self._down.get(c.name) or c.problem or self.sending_problem(c.name)
            for c in self.channels
        }

    def agents_needed(self, settings: Settings) -> set[str]:
        if self._only_chat:
            return {settings.agent_of(self._only_chat)}
        places = [*settings.chats, *(f"{channel.name}:" for channel in self.channels)]
        return {*map(settings.agent_of, places), *(job.agent for job in settings.all_jobs)}

    async def run(self, receive: Receive) -> None:
        """Run until all channels have ended. A channel that fails for good leaves the others up."""
        failures: list[str] = []

        async def listen(channel: Channel) -> None:
            self._down.pop(channel.name, None)
            try:
                await channel.run(receive)
            except StartError as error:
                failures.append(str(error))
                self._down[channel.name] = "stopped; the log says why"
                if len(failures) < len(self.channels):
                    log.error("%s", error)
            else:
                self._down[channel.name] = "stopped by itself"

        match self.channels:
            case [ConsoleChannel() as console]:  # a terminal that is gone does not come back
                await listen(console)
            case _:
                tasks = [self._supervisor.start(c.name, partial(listen, c)) for c in self.channels]
                try:
                    await asyncio.wait(tasks)
                finally:
                    await self._supervisor.stop(*(channel.name for channel in self.channels))
        if failures:
            raise StartError("\n".join(failures))
