"""Which agent, time zone, notices and links each chat has, as the configuration now stands."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bot.app.agents import Agents
from bot.auth.people import People
from bot.config.live import Config
from bot.texts.narrator import ChatNarrator
from channels.base import Channel
from channels.named import Named
from runtime.address import Address
from runtime.agents.prompt import Identity
from runtime.chats.links import Links
from runtime.chats.services import ChatSetup
from runtime.errors import StartError
from runtime.store.base import StoreError

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ChatSetups:
    """Builds each chat's `ChatSetup`. Sessions call `current` before each turn, to see reloads."""

    config: Config
    agents: Agents
    people: People
    serves: Callable[[str], bool]
    channels: Sequence[Channel] = ()
    links: Links = field(default_factory=Links)

    def configured(self, session_id: str) -> ChatSetup:
        settings, agents = self.config.settings, self.agents
        zone = self.people.zone_of_chat(session_id)
        language = partial(self.people.language_of, session_id)
        narrator = ChatNarrator(settings.chat(session_id).notices, zone, language)
        # Retention also opens chats that are not served, whose agent may not be running.
        agent = agents.get(settings.agent_of(session_id)) or next(iter(agents.values()))
        return ChatSetup(agent, narrator, zone, self._identity(session_id))

    async def current(self, session_id: str, provider: str) -> ChatSetup:
        """The setup with the provider that /model chose, if that is still offered and can start."""
        if not self.serves(session_id):
            return self.configured(session_id)
        settings = self.config.settings
        name = settings.agent_of(session_id)
        await self.agents.start(settings, name)
        setup = self.configured(session_id)
        if revoked := await self._revoked(session_id):
            setup = replace(setup, revoked=revoked)
        if provider and provider in settings.choices_of(session_id):
            try:
                return replace(setup, agent=await self.agents.on_provider(name, provider))
            except StartError as error:
                log.error("%s: going on without the provider %s: %s", session_id, provider, error)
        return setup

    def _identity(self, session_id: str) -> Identity | None:
        settings = self.config.settings
        keys = settings.agents.get(settings.agent_of(session_id))
        if keys is None or keys.system_prompt is not None:
            return None
        named = (c for c in self.channels if c.owns(session_id) and isinstance(c, Named))
        return Identity(Address.parse(session_id).platform, next((c.bot_name for c in named), ""))

    async def _revoked(self, session_id: str) -> frozenset[str]:
        """The linked chats whose person may no longer talk to the bot, or cannot be looked up."""
        allowed, others = set(), self.links.others(session_id)
        for chat in others:
            with suppress(StoreError):
                caller = self.people.caller(chat.session_id, chat.person, False)
                if await self.people.still_allowed(caller):
                    allowed.add(chat.session_id)
        return frozenset(chat.session_id for chat in others) - allowed
