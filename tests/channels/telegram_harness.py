"""A Telegram channel on its emulator, and the fixtures that make them."""

import pytest

from channels.settings import TelegramSettings
from channels.telegram.channel import TelegramChannel
from tests.channels.listener import Listener
from tests.fakes.clock import FakeClock
from tests.fakes.telegram_api import FakeTelegram
from tests.fakes.waiting import until


class Harness(Listener):
    def __init__(self, tg, store=None, menu=(), **settings):
        self.tg = tg
        self.clock = FakeClock()
        settings = TelegramSettings(**tg.settings | settings)
        super().__init__(TelegramChannel(settings, self.clock, store, menu))

    async def heard(self):
        """Run until everything said so far is confirmed, and return what was passed on."""
        async with self.running():
            await until(lambda: not self.tg.unconfirmed)
        return self.got

    async def send(self, session_id="telegram:1001", text="hi", silent=False, **more):
        await self.channel.send(session_id, text, silent=silent, key="k", **more)


@pytest.fixture
async def tg():
    async with FakeTelegram() as fake:
        yield fake


@pytest.fixture
async def start(tg):
    made = []

    def make(server=tg, **settings):
        made.append(Harness(server, **settings))
        return made[-1]

    yield make
    for harness in made:
        await harness.channel.close()


@pytest.fixture
async def bot(start):
    return start()
