"""`App`: every long-lived part of the program."""

import logging
from dataclasses import dataclass

from bot.app.agents import Agents
from bot.app.listeners import Listeners
from bot.auth.approvals import ToolHost
from bot.auth.decisions import AccessDecisions
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.commands.erasures import Erasures
from bot.config.live import Config
from bot.config.reload import reloaded
from bot.config.settings import Settings
from bot.gateway.server import Gateway
from bot.inbox.dispatch import Inbox
from bot.inbox.reception import MessageReceiver
from bot.jobs.registry import JobRegistry
from bot.jobs.scheduler import JobScheduler
from bot.media.attachments import AttachmentReader
from bot.speech.replies import SpokenReplies
from channels.outbox.delivery import Delivery
from channels.outbox.previews import Previews
from runtime.agents.agent import Agent
from runtime.agents.spend import Meter
from runtime.chats.services import Services
from runtime.chats.sessions import Sessions
from runtime.store.base import Store
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock
from runtime.system.tasks import Supervisor

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class App:
    """Holds the parts that `open_app` built. Chat commands and the gateway reach them here."""

    config: Config
    clock: Clock
    store: Store
    supervisor: Supervisor
    meter: Meter
    services: Services  # the subset that the runtime sees

    # In the order in which a message passes through them.
    listeners: Listeners
    gateway: Gateway | None
    receiver: MessageReceiver
    inbox: Inbox
    attachments: AttachmentReader
    sessions: Sessions
    agents: Agents
    previews: Previews
    outbox: Outbox
    delivery: Delivery

    people: People
    pairing: PairingRequests
    approvals: ToolHost
    erasures: Erasures
    job_registry: JobRegistry
    scheduler: JobScheduler
    speech: SpokenReplies | None = None  # with `[media.speech]`

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def access(self) -> AccessDecisions:
        stops = self.inbox.stop_turns_of, self.scheduler.stop_runs_of
        return AccessDecisions(self.people, self.pairing, self.clock, stops)

    async def listen(self) -> None:
        """Take messages until cancelled, or until the console's input or every channel ends."""
        await self.listeners.run(self.receiver.receive)

    async def agent(self, name: str) -> Agent:
        """The named agent, started now if no chat has needed it yet. Raises `StartError`."""
        await self.agents.start(self.settings, name)
        await self.agents.ready()
        return self.agents[name]

    async def reload(self, read: Settings) -> None:
        """Apply a changed configuration, or none of it. A turn under way keeps its agent.

        Raises `ConfigError` or `StartError`.
        """
        settings, waiting = reloaded(self.settings, read)
        await self.agents.configure(settings, self.listeners.agents_needed(settings))
        await self.scheduler.refresh()
        log.info("Reloaded the configuration")
        self.people.claims.offer()
        if waiting:
            log.warning("Some changes to %s take effect only at a restart", ", ".join(waiting))

    async def settled(self, session_id: str) -> None:
        """Wait until this chat's messages are answered, and all its replies are sent."""
        await self.inbox.settled(session_id)
        await self.delivery.settled(session_id)

    async def idle(self) -> None:
        """Wait until every message is answered, every summary written, and all of it sent."""
        await self.inbox.idle()
        await self.sessions.settle()
        if self.speech:
            await self.speech.workers.idle()
        await self.delivery.workers.idle()
