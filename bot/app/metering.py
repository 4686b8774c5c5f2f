"""The spend meter as the configuration has it."""

from collections.abc import Callable
from contextlib import nullcontext

from bot import texts
from bot.auth.people import admin_chats
from bot.config.settings import Settings
from channels.base import InLanguageOf
from runtime.agents.spend import Gauge, Meter
from runtime.messages import Outbound
from runtime.store.base import Store
from runtime.system.clock import Clock


def build_meter(
    settings: Settings,
    store: Store,
    clock: Clock,
    *,
    warns: bool = False,
    admins: Callable[[], list[str]] | None = None,
    in_language_of: InLanguageOf = nullcontext,
) -> Meter:
    """Only the process that serves the platforms `warns`: no other process's posts are sent.

    `admins` returns the admins' current chats, which a reload may change.
    """

    def told(chat: str, gauge: Gauge) -> Outbound:
        with in_language_of(chat):
            return Outbound(chat, texts.cap_warning(gauge))

    def warning(gauge: Gauge) -> list[Outbound]:
        chats = admins() if admins else admin_chats(settings)
        return [told(chat, gauge) for chat in chats]

    return Meter(settings.limits, store, clock, settings.timezone, warning if warns else None)
