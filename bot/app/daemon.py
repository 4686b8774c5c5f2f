"""Wiring: builds each resource, hands it on, and takes them down in the reverse order."""

import asyncio
import logging
from contextlib import AsyncExitStack

from bot.app.agents import running_agents
from bot.app.channels import build_channels
from bot.app.logs import log_events
from bot.app.metering import build_meter
from bot.app.retention import Retention
from bot.config.reload import reloaded
from bot.config.settings import Settings
from bot.gateway.backend import Backend
from bot.gateway.server import Gateway
from bot.inbox.dispatch import Dispatcher
from bot.inbox.reception import Reception
from bot.jobs.scheduler import Jobs
from bot.jobs.tool import job_tools
from bot.parts import Parts
from bot.setups import Setups
from bot.texts import delivery as texts
from channels.base import Channel, Receive
from channels.console import ConsoleChannel
from channels.outbox.delivery import Delivery, Notices
from runtime.chats.event_stream import EventStream
from runtime.chats.services import Services
from runtime.chats.sessions import Sessions
from runtime.errors import StartError
from runtime.store.lock import exclusive
from runtime.store.runs import RunMarker
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

DEFAULT_CONSOLE = "main"
TURN_GRACE = 5.0
SEND_GRACE = 2.0
UNLIMITED = 2**31


class Daemon:
    """Serves the configured platforms, or the console if there are none.

    With `console_only` it is just that console chat: no platforms, jobs or gateway, so it can
    run beside a daemon on the same data.
    """

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        *,
        console_only: str | None = None,
        grace: float = TURN_GRACE,
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._console_only = console_only
        self._grace = grace
        self._down: dict[str, str] = {}
        self._started = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled, or until the console's input ends."""
        async with AsyncExitStack() as stack:
            await self._open(stack)
            names, tools = self._agent_names(self._settings), job_tools(self._parts.timetable)
            self._agents = agents = await stack.enter_async_context(
                running_agents(self._settings, names, self._meter, tools)
            )
            await self._start_work(stack)
            self._reception = Reception(self._settings, self._dispatcher)
            if self._gateway:
                running = self._services, self._sessions, self._dispatcher, self._jobs
                self._gateway.attach(Backend(agents, *running, self._settled))
                stack.push_async_callback(self._gateway.detach)
            self._started.set()
            await self._listen(self._reception.receive)

    async def reload(self, read: Settings) -> None:
        """Take up a changed configuration, or none of it. A turn under way keeps its agent.

        Raises `ConfigError` or `StartError`.
        """
        await self._started.wait()
        settings, waiting = reloaded(self._settings, read)
        await self._agents.configure(settings, self._agent_names(settings))
        self._settings = self._reception.settings = settings
        self._parts.reconfigure(settings)
        await self._jobs.reconfigure(settings)
        log.info("Reloaded the configuration")
        if waiting:
            log.warning("Some changes to %s take effect only at a restart", ", ".join(waiting))

    async def settled(self) -> None:
        """Wait until every message is answered, every summary written, and all of it sent."""
        await self._dispatcher.idle()
        await self._sessions.settle()
        await self._delivery.lanes.idle()

    async def _settled(self, session_id: str) -> None:
        await self._dispatcher.settled(session_id)
        await self._delivery.lanes.settled(session_id)

    async def _open(self, stack: AsyncExitStack) -> None:
        """What can fail at once comes before the model, which may be a long download."""
        settings, clock = self._settings, self._clock
        on_console = self._console_only or not settings.channels.configured()
        chat = self._console_only or DEFAULT_CONSOLE
        if not self._console_only:
            stack.enter_context(exclusive(settings.data_dir, "daemon"))
        if on_console:
            stack.enter_context(exclusive(settings.data_dir, f"console-{chat}"))
        self._run = RunMarker(settings.data_dir, f"console-{chat}" if on_console else "daemon")
        self._store = await SqliteStore.open(settings.database, clock)
        stack.push_async_callback(self._store.close)
        self._meter = build_meter(
            settings,
            self._store,
            clock,
            warns=not on_console,
            admins=lambda: self._parts.people.admin_chats,
        )
        self._channels: list[Channel] = (
            [ConsoleChannel(chat, clock, self.settled, settings.data_dir / "downloads")]
            if on_console
            else build_channels(settings.channels, clock, self._store, settings.admins)
        )
        for channel in self._channels:
            stack.push_async_callback(channel.close)
            self._down[channel.name] = "starting"
        self._gateway = None if self._console_only else Gateway(settings, clock, self._health)
        self._outlets = [*self._channels, *(self._gateway.channels if self._gateway else ())]
        self._parts = Parts(settings, self._store, clock, self._outlets)
        await self._parts.people.load()
        if self._gateway:
            await stack.enter_async_context(self._gateway.listening())

    def _agent_names(self, settings: Settings) -> set[str]:
        if self._console_only:
            return {settings.agent_of(f"console:{self._console_only}")}
        places = [*settings.chats, *(f"{channel.name}:" for channel in self._channels)]
        return {*map(settings.agent_of, places), *(job.agent for job in settings.all_jobs)}

    def _serves(self, session_id: str) -> bool:
        return any(channel.owns(session_id) for channel in self._outlets)

    def _build_services(self, stack: AsyncExitStack, setups: Setups) -> Services:
        settings, events = self._settings, EventStream()
        logger = asyncio.create_task(log_events(events.subscribe()))
        stack.push_async_callback(asyncio.wait, [logger])
        stack.callback(events.close)
        return Services(
            self._store,
            events,
            self._clock,
            turn_slots=asyncio.Semaphore(settings.limits.max_concurrent_turns or UNLIMITED),
            workspaces=settings.workspaces,
            hooks=settings.hooks,
            workspace_quota=settings.tools.workspace_quota,
            host=self._parts.host,
            caller=self._parts.people.caller,
            refresh=setups.current,
            run=self._run,
        )

    def _build_delivery(self) -> Delivery:
        parts = self._parts
        notices = Notices(
            texts.REPLY_NOT_DELIVERED,
            texts.FILE_NOT_DELIVERED,
            lambda: list(filter(self._serves, parts.people.admin_chats)),
            texts.not_delivered,
            texts.unreachable,
        )
        return Delivery(self._outlets, self._store, self._clock, parts.previews, notices=notices)

    async def _start_work(self, stack: AsyncExitStack) -> None:
        settings, parts, serves = self._settings, self._parts, self._serves
        setups = Setups(self._agents, parts, serves)
        services = self._services = self._build_services(stack, setups)
        stack.push_async_callback(parts.previews.close)
        self._delivery = self._build_delivery()
        stack.push_async_callback(self._delivery.close, min(SEND_GRACE, self._grace))
        sessions = self._sessions = Sessions(services, setups.configured)
        stack.push_async_callback(sessions.close)
        self._dispatcher = Dispatcher(settings, services, sessions, self._meter, serves, parts)
        self._run.begin()
        stack.callback(self._run.end)
        stack.push_async_callback(self._dispatcher.close, self._grace)
        await self._delivery.start()
        stack.push_async_callback(parts.erasures.close)
        await parts.erasures.start(serves)
        await parts.previews.start()
        await self._dispatcher.start()
        is_daemon = not self._console_only
        if (days := settings.limits.retention_days) and is_daemon:
            retention = Retention(days, services, sessions, serves, settings.data_dir)
            sweeper = asyncio.create_task(retention.run())
            stack.push_async_callback(asyncio.wait, [sweeper])
            stack.callback(sweeper.cancel)
        self._jobs = Jobs(
            settings, self._agents, services, self._dispatcher, serves, configured=is_daemon
        )
        self._jobs.start()
        stack.push_async_callback(self._jobs.close)

    async def _listen(self, receive: Receive) -> None:
        """A channel that fails for good leaves the others up. The last one ends the run."""
        failures: list[str] = []

        async def listen(channel: Channel) -> None:
            del self._down[channel.name]
            try:
                await channel.run(receive)
            except StartError as error:
                failures.append(str(error))
                self._down[channel.name] = "stopped; the log says why"
                if len(failures) < len(self._channels):
                    log.error("%s", error)

        async with asyncio.TaskGroup() as group:
            for channel in self._channels:
                group.create_task(listen(channel), name=channel.name)
        if failures:
            raise StartError("\n".join(failures))

    async def _health(self) -> dict[str, str | None]:
        parts = {c.name: self._down.get(c.name) or c.problem for c in self._channels}
        return parts | {"store": None if await self._store.writable() else "cannot be written"}
