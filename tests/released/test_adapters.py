"""A program that wires the parts itself, as the first release's daemon did."""

import asyncio
from contextlib import AsyncExitStack

from bot.agents import running_agents
from bot.dispatch import Dispatcher
from bot.gateway.backend import Backend
from bot.metering import build_meter
from bot.parts import Parts
from bot.reception import Reception
from bot.setups import Setups
from runtime.services import Services
from runtime.sessions import Sessions
from runtime.store.sqlite import SqliteStore
from runtime.stream import EventStream

from bot.config.load import settings_from
from bot.gateway import control
from bot.jobs.scheduler import Jobs
from channels.base import Incoming
from runtime import edits
from runtime.messages import Inbound
from tests.bot.jobs.harness import HOURLY
from tests.world import ADMIN

CHAT = f"telegram:{ADMIN}"


async def test_it_still_answers_messages_commands_and_jobs(world):
    settings, clock, posts = settings_from(world.config(jobs=[HOURLY])), world.clock, []
    async with AsyncExitStack() as stack:
        store = await SqliteStore.open(settings.database, clock)
        stack.push_async_callback(store.close)
        store.watch_outbox(lambda queued: posts.append(queued.message.text))
        meter, parts = build_meter(settings, store, clock), Parts(settings, store, clock)
        agents = await stack.enter_async_context(running_agents(settings, ["default"], meter))
        setups = Setups(agents, parts, lambda _: True)
        services = Services(store, EventStream(), clock, asyncio.Semaphore(), settings.workspaces)
        sessions = Sessions(services, setups.configured)
        dispatcher = Dispatcher(settings, services, sessions, meter, lambda _: True, parts)
        stack.push_async_callback(dispatcher.close, 0)
        jobs = Jobs(settings, agents, services, dispatcher)
        stack.push_async_callback(jobs.close)
        backend = Backend(agents, services, sessions, dispatcher, jobs, dispatcher.settled)
        reception = Reception(settings, dispatcher)

        for text in ("hello", "/jobs"):
            await reception.receive([Incoming(Inbound(text, CHAT, CHAT, "", text, clock.now()))])
            await dispatcher.idle()
        await control.run_job(backend, "digest")
        await dispatcher.idle()
        with sessions.use(CHAT) as session:
            assert edits.set_pins(await session.chat(), ("a pin",))

    assert (posts[0], posts[2]) == ("re: hello", "re: news")
    assert "digest" in posts[1]
