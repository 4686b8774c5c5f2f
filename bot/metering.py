"""The spend meter as the configuration has it."""

from bot import texts
from bot.config.settings import Settings
from runtime.clock import Clock
from runtime.messages import Outbound
from runtime.spend import Gauge, Meter
from runtime.store.base import Store


def build_meter(settings: Settings, store: Store, clock: Clock, *, warns: bool = False) -> Meter:
    """Only the process that serves the platforms `warns`: no other one's posts are sent."""

    def warning(gauge: Gauge) -> list[Outbound]:
        chats = map(direct_chat, sorted(settings.admins))
        platforms = settings.channels.configured()
        text = texts.cap_warning(gauge)
        return [Outbound(chat, text) for chat in chats if chat.partition(":")[0] in platforms]

    return Meter(settings.limits, store, clock, settings.timezone, warning if warns else None)


def direct_chat(person: str) -> str:
    """A Telegram person's id is also their chat's. Discord's channel looks theirs up."""
    return person.replace("discord:", "discord:@")
