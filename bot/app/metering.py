"""The spend meter as the configuration has it."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from bot import texts
from bot.auth.people import admin_chats
from bot.config.live import Config
from bot.config.settings import Settings
from bot.texts import outages
from channels.base import InLanguageOf
from runtime.agents.health import ProviderHealth
from runtime.agents.spend import Meter
from runtime.messages import Outbound
from runtime.store.base import Store
from runtime.system.clock import Clock
from runtime.system.masking import mask

T = TypeVar("T")


def build_meter(
    settings: Settings | Config,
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
    config = Config.of(settings)
    settings = config.settings

    def masked(text: str) -> str:
        return mask(text, config.settings.secrets())

    def to_admins(word: Callable[[T], str], subject: T) -> list[Outbound]:
        posts = []
        for chat in admins() if admins else admin_chats(settings):
            with in_language_of(chat):
                posts.append(Outbound(chat, word(subject)))
        return posts

    outage = partial(to_admins, outages.changed) if warns else None
    warning = partial(to_admins, texts.cap_warning) if warns else None
    health = ProviderHealth(store, clock, masked, outage)
    return Meter(settings.limits, store, clock, settings.timezone, warning, health)
