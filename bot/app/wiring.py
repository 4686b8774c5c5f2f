"""`open_app`: building each part, handing it on, and closing them in the reverse order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from bot import texts
from bot.app.agents import running_agents
from bot.app.app import App
from bot.app.channels import build_channels
from bot.app.chat_setups import ChatSetups
from bot.app.data import opened_engine
from bot.app.listeners import Listeners
from bot.app.logs import log_event
from bot.app.metering import build_meter
from bot.app.plugins import load_plugins
from bot.app.retention import Retention
from bot.app.upkeep import Upkeep
from bot.auth.approvals import ToolHost
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.auth.roster import claimed_admins
from bot.commands.erasures import Erasures
from bot.config.live import Config
from bot.config.settings import Settings
from bot.gateway.server import Gateway
from bot.inbox.dispatch import Inbox
from bot.inbox.reception import MessageReceiver
from bot.inbox.routing import Router
from bot.jobs.registry import JobRegistry
from bot.jobs.run import JobRunner
from bot.jobs.scheduler import JobScheduler
from bot.jobs.tool import job_tools
from bot.knowledge.library import Library
from bot.media.attachments import AttachmentReader
from bot.speech.replies import SpokenReplies
from bot.texts import delivery as delivery_texts
from channels.base import Channel
from channels.console import ConsoleChannel
from channels.outbox.delivery import Delivery, Notices
from channels.outbox.previews import Previews
from channels.settings import ChannelSettings
from runtime.chats.event_stream import EventStream
from runtime.chats.links import Links
from runtime.chats.services import Services
from runtime.chats.sessions import Sessions
from runtime.providers.embeddings import EmbeddingModel
from runtime.search.indexer import VectorIndexer
from runtime.store.base import Store
from runtime.store.lock import DAEMON
from runtime.store.runs import RunMarker, StopMarker
from runtime.store.sql.store import SqlStore
from runtime.system.clock import Clock, SystemClock
from runtime.system.tasks import Supervisor

if TYPE_CHECKING:
    from runtime.store.engines.postgres import Postgres

DEFAULT_CONSOLE = "main"
TURN_GRACE = 5.0
SEND_GRACE = 2.0
UNLIMITED = 2**31


@asynccontextmanager
async def open_app(
    settings: Settings,
    clock: Clock | None = None,
    *,
    console_only: str | None = None,
    serving: bool = True,
    grace: float = TURN_GRACE,
    database: "Postgres | None" = None,
) -> AsyncIterator[App]:
    """A daemon for the configured platforms, or for the console if there are none.

    Two kinds of app can run beside a daemon on the same data. With `console_only` it is just that
    console chat, with no platforms, configured jobs or gateway. Without `serving` it has no
    channels at all and takes up no stored work, which suits a single question.

    `database` is the connection on which a `Daemon` has won the lead.
    """
    load_plugins()
    clock, config = clock or SystemClock(), Config(settings)
    is_daemon = serving and not console_only
    console = console_only or (DEFAULT_CONSOLE if not settings.channels.configured() else None)
    console = console if serving else None
    async with AsyncExitStack() as stack:
        # What can fail at once comes before the models, which may be a long download.
        locks = [DAEMON] * is_daemon + [f"console-{console}"] * bool(console)
        opening = opened_engine(settings, locks, checked=None, connected=database)
        engine = await stack.enter_async_context(opening)
        store = SqlStore(engine, clock)
        supervisor = Supervisor(clock)
        embedder = EmbeddingModel(settings.embeddings, clock) if settings.embeddings else None
        if embedder:
            stack.push_async_callback(embedder.close)
            supervisor.start("embeddings", embedder.watch)
            if serving:
                supervisor.start("indexing", VectorIndexer(store.vectors, embedder, clock).run)
        stack.push_async_callback(supervisor.close)

        sources: list[Channel] = []
        if console:
            downloads = settings.data_dir / "downloads"
            sources = [ConsoleChannel(console, clock, lambda: app.idle(), downloads)]
        elif serving:
            sources = build_channels(
                settings.channels,
                clock,
                store,
                settings.admins.union(await claimed_admins(store)),
                language=settings.language,
                in_language_of=lambda chat: people.in_language_of(chat),
            )
        for channel in sources:
            stack.push_async_callback(channel.close)
        listeners = Listeners(sources, supervisor, console_only and f"console:{console_only}")
        health = partial(_health, listeners, store, supervisor)
        gateway = Gateway(settings, clock, health) if is_daemon else None
        channels = [*sources, *(gateway.channels if gateway else ())]
        people: People = People(config, store, channels, clock=clock)
        await people.load()
        if gateway:
            people.claims.offer()
            await stack.enter_async_context(gateway.listening())

        def serves(session_id: str) -> bool:
            return any(channel.owns(session_id) for channel in channels)

        warns = serving and not console
        meter = build_meter(
            config,
            store,
            clock,
            warns=warns,
            admins=lambda: people.admin_chats,
            in_language_of=people.in_language_of,
        )
        registry = JobRegistry(config, store, clock)
        needed = listeners.agents_needed(settings) if serving else ()
        library = Library(config, clock, embedder, is_daemon=is_daemon, asked_once=not serving)
        agents = await stack.enter_async_context(
            running_agents(config, needed, meter, job_tools(registry), supervisor, library)
        )
        links = Links()
        await links.load(store)
        setups = ChatSetups(config, agents, people, serves, channels, links)
        approvals = ToolHost(people, store, clock)
        marker = StopMarker if settings.store.url else RunMarker
        services = Services(
            store,
            EventStream(),
            clock,
            turn_slots=asyncio.Semaphore(settings.limits.max_concurrent_turns or UNLIMITED),
            workspaces=settings.workspaces,
            hooks=settings.hooks,
            workspace_quota=settings.tools.workspace_quota,
            host=approvals if serving else None,
            caller=people.caller,
            refresh=setups.current if serving else None,
            run=marker(settings.data_dir, locks[-1]) if serving else None,
            embedder=embedder,
            links=links,
        )
        sessions = Sessions(services, setups.configured)
        pairing = PairingRequests(store, clock, people.in_language_of)
        inbox = Inbox(services, sessions, Router(lambda: app), serves)
        previews = build_previews(settings, channels, store, clock)
        runner = JobRunner(agents, services, people)
        delivery = Delivery(
            channels,
            store,
            clock,
            previews,
            notices=_notices(people, serves),
            in_language_of=people.in_language_of,
        )
        listeners.sending_problem = delivery.problem_of
        speech = None
        if keys := settings.media.speech:
            speech = SpokenReplies(keys, channels, delivery, store, clock, people.language_of)
        app: App = App(
            config=config,
            clock=clock,
            store=store,
            supervisor=supervisor,
            meter=meter,
            services=services,
            listeners=listeners,
            gateway=gateway,
            receiver=MessageReceiver(config, inbox, people, pairing),
            inbox=inbox,
            attachments=AttachmentReader(config, channels),
            sessions=sessions,
            agents=agents,
            previews=previews,
            outbox=services.outbox,
            delivery=delivery,
            people=people,
            pairing=pairing,
            approvals=approvals,
            erasures=Erasures(store, clock, people.language_of),
            job_registry=registry,
            scheduler=JobScheduler(
                registry, runner, supervisor, inbox.submit, serves, configured=is_daemon
            ),
            speech=speech,
        )
        if serving:
            # Nothing can be finished without the database.
            await _start_work(app, stack, serves, lambda: 0 if engine.is_lost else grace)
        yield app


async def _start_work(
    app: App, stack: AsyncExitStack, serves: Callable[[str], bool], grace: Callable[[], float]
) -> None:
    """Resume what an earlier run left. At shutdown, the parts that produce work stop first."""
    app.services.events.watch(log_event)
    stack.callback(app.services.events.close)
    stack.push_async_callback(app.previews.close)
    stack.push_async_callback(lambda: app.delivery.close(min(SEND_GRACE, grace())))
    stack.push_async_callback(app.sessions.close)
    if run := app.services.run:
        run.begin()
        stack.callback(run.end)
    stack.push_async_callback(lambda: app.inbox.close(grace()))
    await app.delivery.start()
    if app.speech:
        stack.push_async_callback(app.speech.close)
        app.speech.start()
    stack.push_async_callback(app.erasures.close)
    await app.erasures.start(serves)
    await app.previews.start()
    await app.inbox.start()
    if (days := app.settings.limits.retention_days) and app.gateway:  # only in the daemon
        retention = Retention(days, app.services, app.sessions, serves, app.settings.data_dir)
        app.supervisor.start("retention", retention.run)
        stack.push_async_callback(app.supervisor.stop, "retention")
    if app.gateway:
        upkeep = Upkeep(app.store, app.clock, app.people, app.supervisor.problems)
        app.supervisor.start("upkeep", upkeep.run)
        stack.push_async_callback(app.supervisor.stop, "upkeep")
    app.scheduler.start()
    stack.push_async_callback(app.scheduler.close)
    if app.gateway:
        app.gateway.attach(app)
        stack.push_async_callback(app.gateway.detach)


def build_previews(
    settings: Settings, channels: Sequence[Channel], store: Store, clock: Clock
) -> Previews:
    tables = settings.channels.configured().items()
    off = [name for name, keys in tables if isinstance(keys, ChannelSettings) and not keys.previews]
    return Previews(channels, store, clock, texts.using, off)


def _notices(people: People, serves: Callable[[str], bool]) -> Notices:
    return Notices(
        delivery_texts.REPLY_NOT_DELIVERED,
        delivery_texts.FILE_NOT_DELIVERED,
        lambda: list(filter(serves, people.admin_chats)),
        delivery_texts.not_delivered,
        delivery_texts.unreachable,
    )


async def _health(
    listeners: Listeners, store: Store, supervisor: Supervisor
) -> dict[str, str | None]:
    writable = {"store": None if await store.writable() else "cannot be written"}
    return listeners.problems | writable | supervisor.problems
