"""The parts of the program that messages and commands reach, beside the sessions."""

from collections.abc import Sequence

from bot import texts
from bot.auth.approvals import ToolHost
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.commands.erasures import Erasures
from bot.config.settings import Settings
from bot.jobs.registry import JobRegistry
from bot.media.attachments import AttachmentReader
from channels.base import Channel
from channels.outbox.previews import Previews
from runtime.store.base import Store
from runtime.system.clock import Clock


class Parts:
    def __init__(
        self, settings: Settings, store: Store, clock: Clock, channels: Sequence[Channel] = ()
    ) -> None:
        self.settings = settings
        self.people = People(settings, store, channels)
        self.erasures = Erasures(store, clock)
        self.door = PairingRequests(store, clock)
        self.host = ToolHost(self.people, store, clock)
        self.timetable = JobRegistry(settings, store, clock)
        self.intake = AttachmentReader(settings, channels)
        off = [name for name, keys in settings.channels.configured().items() if not keys.previews]
        self.previews = Previews(channels, store, clock, texts.using, off)

    def reconfigure(self, settings: Settings) -> None:
        self.settings = self.people.settings = settings
        self.timetable.settings = self.intake.settings = settings
