"""The parts of the program that messages and commands reach, beside the sessions."""

from collections.abc import Sequence

from bot import texts
from bot.approvals import ToolHost
from bot.config.settings import Settings
from bot.erasures import Erasures
from bot.jobs.timetable import Timetable
from bot.media.intake import Intake
from bot.pairing import Door
from bot.people import People
from channels.base import Channel
from channels.preview import Previews
from runtime.clock import Clock
from runtime.store.base import Store


class Parts:
    def __init__(
        self, settings: Settings, store: Store, clock: Clock, channels: Sequence[Channel] = ()
    ) -> None:
        self.settings = settings
        self.people = People(settings, store, channels)
        self.erasures = Erasures(store, clock)
        self.door = Door(store, clock)
        self.host = ToolHost(self.people, store, clock)
        self.timetable = Timetable(settings, store, clock)
        self.intake = Intake(settings, channels)
        off = [name for name, keys in settings.channels.configured().items() if not keys.previews]
        self.previews = Previews(channels, store, clock, texts.using, off)

    def reconfigure(self, settings: Settings) -> None:
        self.settings = self.people.settings = settings
        self.timetable.settings = self.intake.settings = settings
