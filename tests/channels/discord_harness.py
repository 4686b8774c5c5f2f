"""A Discord channel on the emulator, with a list in place of the daemon."""

from channels.discord.channel import DiscordChannel
from channels.settings import DiscordSettings
from tests.channels.listener import Listener
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.waiting import until

CHANNEL = f"discord:{FakeDiscord.channel}"


class Harness(Listener):
    def __init__(self, dc, clock, store, admins=(), menu=(), warning="", **settings):
        self.dc = dc
        self.clock = clock
        keys = DiscordSettings(**dc.settings | settings)
        super().__init__(DiscordChannel(keys, clock, store, admins, menu, not_stored_yet=warning))

    @property
    def texts(self):
        return [incoming.message.text for incoming in self.got]

    async def heard(self):
        """All that was passed on of what has been said so far."""
        await self.dc.say("the end")
        await until(lambda: "the end" in self.texts)
        return self.got[:-1]

    async def send(self, session_id=CHANNEL, text="hi", silent=False, key="k", buttons=()):
        await self.channel.send(session_id, text, silent=silent, key=key, buttons=buttons)
