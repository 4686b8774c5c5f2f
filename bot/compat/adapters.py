"""The released classes that `App` and `Config` have replaced, on top of today's parts."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from bot.app.agents import Agents
from bot.app.app import App
from bot.app.chat_setups import ChatSetups
from bot.app.logs import log_event
from bot.app.wiring import build_previews
from bot.auth.approvals import ToolHost
from bot.auth.decisions import AccessDecisions
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.commands.erasures import Erasures
from bot.config.live import Configured
from bot.config.settings import Settings
from bot.inbox.dispatch import Inbox
from bot.inbox.reception import MessageReceiver
from bot.inbox.routing import Router
from bot.jobs.registry import JobRegistry
from bot.jobs.run import JobRunner
from bot.jobs.scheduler import JobScheduler
from bot.media.attachments import AttachmentReader
from channels.base import Channel
from runtime.agents.agent import Agent
from runtime.agents.spend import Meter
from runtime.chats.services import Services
from runtime.chats.sessions import Sessions
from runtime.events import Occurrence
from runtime.store.base import Store
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock
from runtime.system.tasks import Supervisor


class Parts(Configured):
    """Stands in for an `App` once a `Dispatcher` has added the rest."""

    def __init__(
        self, settings: Settings, store: Store, clock: Clock, channels: Sequence[Channel] = ()
    ) -> None:
        super().__init__(settings)
        self.config, self.clock, self.outbox = self._config, clock, Outbox(store, clock)
        self.people = People(self.config, store, channels)
        self.erasures = Erasures(store, clock)
        self.door = self.pairing = PairingRequests(store, clock)
        self.host = self.approvals = ToolHost(self.people, store, clock)
        self.timetable = self.job_registry = JobRegistry(self.config, store, clock)
        self.intake = self.attachments = AttachmentReader(self.config, channels)
        self.previews = build_previews(settings, channels, store, clock)

    @property
    def access(self) -> AccessDecisions:
        return AccessDecisions(self.people, self.pairing, self.clock)

    def reconfigure(self, settings: Settings) -> None:
        self.config.swap(settings)


class Dispatcher(Inbox):
    def __init__(
        self,
        settings: Settings,
        services: Services,
        sessions: Sessions,
        meter: Meter,
        serves: Callable[[str], bool],
        parts: Parts | None = None,
    ) -> None:
        self.parts = parts or Parts(settings, services.store, services.clock)
        vars(self.parts).update(services=services, sessions=sessions, meter=meter, inbox=self)
        super().__init__(services, sessions, Router(lambda: cast(App, self.parts)), serves)


class Reception(MessageReceiver):
    def __init__(self, settings: Settings, dispatcher: Dispatcher) -> None:
        super().__init__(settings, dispatcher, dispatcher.parts.people, dispatcher.parts.door)


class Setups(ChatSetups):
    def __init__(self, agents: Agents, parts: Parts, serves: Callable[[str], bool]) -> None:
        super().__init__(parts.config, agents, parts.people, serves)


class Jobs(JobScheduler):
    def __init__(
        self,
        settings: Settings,
        agents: Mapping[str, Agent],
        services: Services,
        dispatcher: Dispatcher,
        serves: Callable[[str], bool] = lambda _: True,
        *,
        configured: bool = True,
    ) -> None:
        self._parts = parts = dispatcher.parts
        parts.reconfigure(settings)
        runner, supervisor = JobRunner(agents, services, parts.people), Supervisor(services.clock)
        super().__init__(
            parts.timetable, runner, supervisor, dispatcher.submit, serves, configured=configured
        )

    async def reconfigure(self, settings: Settings) -> None:
        self._parts.reconfigure(settings)
        await self.refresh()


@dataclass(frozen=True)
class Backend:
    """Stands in for an `App` at the gateway."""

    agents: Agents
    services: Services
    sessions: Sessions
    dispatcher: Dispatcher
    jobs: Jobs
    settled: Callable[[str], Awaitable[None]]

    agent = App.agent

    def __getattr__(self, name: str) -> Any:
        return self.jobs if name == "scheduler" else getattr(self.dispatcher.parts, name)


async def log_events(occurrences: AsyncIterator[Occurrence]) -> None:
    async for occurrence in occurrences:
        log_event(occurrence)
