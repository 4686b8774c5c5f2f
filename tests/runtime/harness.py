"""One chat on the real dispatcher, sessions and store, with no platform in front of it."""

import asyncio
import itertools

from bot.app.metering import build_meter
from bot.config.load import settings_from
from bot.inbox.dispatch import Dispatcher
from bot.texts.narrator import ChatNarrator
from runtime.agents.agent import Agent
from runtime.agents.model import Cache, Model
from runtime.chats.event_stream import EventStream
from runtime.chats.services import ChatSetup, Services
from runtime.chats.sessions import Sessions
from runtime.context.profile import Profile
from runtime.messages import Inbound
from runtime.providers import build_provider
from runtime.providers.base import ModelInfo
from runtime.providers.settings import ProviderSettings
from runtime.store.sql.store import SqliteStore
from runtime.tools import default_tools
from tests.fakes.clock import FakeClock

SESSION = "console:test"


def provider_for(fake, name="main", **more):
    keys = {"model": fake.model, "base_url": fake.base_url, "api_key": fake.api_key}
    return build_provider(name, ProviderSettings(kind=fake.kind, **keys, **more), None)


class Harness:
    def __init__(self, folder, provider, tools=None):
        self.folder = folder
        self.provider = provider
        self.tools = tools or default_tools()
        self.clock = FakeClock()
        self.replies = []
        self._keys = itertools.count()

    async def start(self, **profile):
        settings = settings_from({})
        self.store = await SqliteStore.open(self.folder / "test.db", self.clock)
        self.store.watch_outbox(lambda queued: self.replies.append(queued.message.text))
        services = Services(self.store, EventStream(), self.clock, asyncio.Semaphore(), self.folder)
        info, cache = ModelInfo("m", None, None), Cache(300, prunes_by_default=True)
        model = Model("main", self.provider, info, self.clock, cache)
        agent = Agent("Be brief.", model, Profile.model_validate(profile), self.tools)
        setup = ChatSetup(agent, ChatNarrator(True, settings.timezone), settings.timezone)
        self.sessions = Sessions(services, lambda _: setup)
        meter = build_meter(settings, self.store, self.clock)
        self.dispatcher = Dispatcher(settings, services, self.sessions, meter, lambda _: True)
        await self.dispatcher.start()

    async def stop(self):
        await self.dispatcher.close(0)
        await self.sessions.close()
        await self.store.close()

    async def post(self, text, **more):
        key, now = str(next(self._keys)), self.clock.now()
        await self.dispatcher.accept([Inbound(key, SESSION, SESSION, "", text, now, **more)], [])

    async def say(self, text, **more):
        await self.post(text, **more)
        await self.dispatcher.idle()
