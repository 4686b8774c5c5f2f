"""Which jobs there are."""

from bot.config.settings import Settings
from bot.people import People
from runtime.clock import Clock
from runtime.store.base import Store


class Timetable:
    def __init__(self, settings: Settings, people: People, store: Store, clock: Clock) -> None:
        self.settings = settings
