"""What the gateway reaches of a running daemon."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.app.agents import Agents
from bot.inbox.dispatch import Dispatcher
from bot.jobs.scheduler import Jobs
from runtime.chats.services import Services
from runtime.chats.sessions import Sessions


@dataclass(frozen=True, slots=True)
class Backend:
    agents: Agents
    services: Services
    sessions: Sessions
    dispatcher: Dispatcher  # `dispatcher.parts.settings` is the configuration as it is now
    jobs: Jobs
    settled: Callable[[str], Awaitable[None]]  # a chat's messages are answered, and all is sent
