"""What is known of a person: their rights, their direct chats, their time zone and language."""

import json
import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from zoneinfo import ZoneInfo

from bot.auth.access import is_admin, people_in
from bot.auth.claim import Claims
from bot.auth.languages import ChatLanguages
from bot.auth.parents import MEMBERSHIP, ChatParents
from bot.auth.roster import Roster
from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.texts.language import speaking
from channels.base import Channel, Incoming, SendLater, SendRefused
from channels.membership import KnowsMembers, Membership
from channels.settings import EVERYONE, BaseChannelSettings, DiscordSettings, TelegramSettings
from channels.telegram.migrations import ChatMigrations
from runtime.address import Address, PersonId
from runtime.store.base import Store
from runtime.system.clock import Clock, SystemClock
from runtime.tools.base import Caller

log = logging.getLogger(__name__)

_ZONE = "zone:"
# The prefix of stored facts that only messages reveal: whose direct chat a Discord channel or the
# topic of a Telegram channel is, and a Discord member's places and roles in a channel.
_SEEN = "seen:"


def _person_mark(session_id: str) -> str:
    return f"{_SEEN}person:{session_id}"


def _membership_mark(session_id: str, person: str) -> str:
    return f"{MEMBERSHIP}{session_id} {person}"


class People(Configured):
    """Answers who someone is for commands, tools and jobs, which may have no message in hand."""

    def __init__(
        self,
        settings: Settings | Config,
        store: Store,
        channels: Sequence[Channel] = (),
        *,
        clock: Clock | None = None,
    ) -> None:
        super().__init__(settings)
        self._store = store
        self._channels = channels
        self._zones: dict[str, ZoneInfo] = {}
        self._seen: dict[str, str] = {}
        self.roster = Roster(self._config, store)
        self.claims = Claims(self._config, store, clock or SystemClock(), self.roster)
        self.parents = ChatParents(self._config, store)
        self.languages = ChatLanguages(self._config, store, channels, self._owner_of)

    async def load(self) -> None:
        marks = await self._store.marks(_ZONE)
        self._zones = {mark.removeprefix(_ZONE): ZoneInfo(name) for mark, name in marks.items()}
        self._seen = await self._store.marks(_SEEN)
        await self.roster.load()
        await self.parents.load()
        await self.languages.load()

    async def note(self, incoming: Incoming) -> None:
        """Keep what an admitted message shows of its sender."""
        await self.parents.note(incoming.message.session_id, incoming.places)
        await self._note_place(incoming)
        await self.languages.note(incoming)

    async def _note_place(self, incoming: Incoming) -> None:
        message = incoming.message
        hides_person = not message.in_group and message.address.whole_chat != message.sender
        if not (hides_person or message.address.platform == "discord"):
            return
        if message.in_group:
            mark = _membership_mark(message.session_id, message.sender)
            value = json.dumps([incoming.places, sorted(incoming.roles)])
            # Only someone who gets answers can make a job.
            answers_all = not self.settings.chat(message.session_id).require_mention
            if not (message.addressed or answers_all or mark in self._seen):
                return
        else:
            mark, value = _person_mark(message.session_id), message.sender
        await self._keep(mark, value)

    def zone_of(self, person: str, session_id: str) -> ZoneInfo:
        return self._zones.get(person) or self.settings.zone_of(session_id)

    def zone_of_chat(self, session_id: str) -> ZoneInfo:
        """A direct chat and its topics have their person's zone; a group has the configured one."""
        return self.zone_of(self._owner_of(session_id), session_id)

    def _owner_of(self, session_id: str) -> str:
        """A direct chat's person, else the group."""
        # A Telegram person's id is also their chat's, and no group has it.
        chat = Address.parse(session_id).whole_chat.replace("discord:@", "discord:")
        return self._seen.get(_person_mark(session_id), chat)

    def language_of(self, session_id: str) -> str:
        """The language of the bot's own sentences in a chat."""
        return self.languages.of(self.session_of(session_id))

    def in_language_of(self, session_id: str) -> AbstractContextManager[None]:
        return speaking(self.language_of(session_id))

    def session_of(self, destination: str) -> str:
        """For `discord:@<user>`, that person's direct chat once they have written in it."""
        address, prefix = Address.parse(destination), _person_mark("")
        if address.platform == "discord" and address.chat.startswith("@"):
            for mark, person in self._seen.items():
                if mark.startswith(prefix) and direct_chat(person) == destination:
                    return mark.removeprefix(prefix)
        return destination

    async def set_zone(self, person: str, zone: ZoneInfo) -> None:
        await self._store.set_marks({_ZONE + person: zone.key})
        self._zones[person] = zone

    def caller(self, session_id: str, person: str, in_group: bool) -> Caller:
        admin, zone = is_admin(person, self.settings), self.zone_of(person, session_id)
        return Caller(session_id, person, admin, zone, in_group)

    @property
    def admin_chats(self) -> list[str]:
        return admin_chats(self.settings)

    @property
    def configured_admins(self) -> frozenset[str]:
        return self._config.as_read.admins

    async def still_allowed(self, caller: Caller, *, look_up: bool = True) -> bool:
        """Whether a person who was once allowed still is, judged without a message from them.

        Without `look_up` the platform is not asked, and their roles are those last seen.
        """
        who = PersonId.parse(caller.person)
        if is_admin(caller.person, self.settings):
            return True
        channel = self.settings.channels.configured().get(who.platform)
        if not channel or self.roster.is_banned(caller.person):
            return False
        levels = self.settings.levels(caller.session_id) if caller.in_group else ()
        listed = people_in([Address.parse(level).chat for level in levels], channel)
        return (
            not listed.isdisjoint((EVERYONE, who.user))
            or await self._store.pairings.is_approved(caller.person)
            or await self._allowed_here(caller, channel, look_up)
        )

    async def _allowed_here(
        self, caller: Caller, channel: BaseChannelSettings, look_up: bool
    ) -> bool:
        address = Address.parse(caller.session_id)
        if isinstance(channel, TelegramSettings):
            moves, chat = ChatMigrations(self._store), int(address.chat)
            await moves.load()
            # The id of a group or a channel is negative, and a channel has direct messages too.
            ids = (str(chat), str(moves.present_id(chat))) if chat < 0 else ()
            return _lists(channel.allow_chats, ids)
        if not isinstance(channel, DiscordSettings):
            return caller.in_group and _lists(channel.allow_chats, [address.chat])
        if not (caller.in_group and (channel.allow_chats or channel.allow_roles)):
            return False
        if (member := await self._membership(caller, look_up)) is None:
            return True  # never seen and not reachable now: an outage must not cost a reminder
        by_place = _lists(channel.allow_chats, member.places)
        return by_place or _lists(channel.allow_roles, member.roles)

    async def _membership(self, caller: Caller, look_up: bool) -> Membership | None:
        """The caller's membership from the platform, else as last seen. None if never seen."""
        mark = _membership_mark(caller.session_id, caller.person)
        for channel in self._channels if look_up else ():
            if channel.owns(caller.session_id) and isinstance(channel, KnowsMembers):
                try:
                    member = await channel.membership(caller.session_id, caller.person)
                except SendRefused:
                    member = Membership()
                except SendLater as error:
                    log.warning("%s: cannot look up %s: %s", channel.name, caller.person, error)
                    break
                await self._keep(mark, json.dumps([member.places, sorted(member.roles)]))
        return Membership(*map(tuple, json.loads(self._seen[mark]))) if mark in self._seen else None

    async def _keep(self, mark: str, value: str) -> None:
        if self._seen.get(mark) != value:
            await self._store.set_marks({mark: value})
            self._seen[mark] = value


def _lists(allowed: frozenset[str], ids: Sequence[str]) -> bool:
    return bool(ids) and not allowed.isdisjoint((EVERYONE, *ids))


def admin_chats(settings: Settings) -> list[str]:
    platforms = settings.channels.configured()
    served = (admin for admin in settings.admins if PersonId.parse(admin).platform in platforms)
    return [direct_chat(admin) for admin in sorted(served)]


def direct_chat(person: str) -> str:
    """A person's id is also their chat's, except on Discord, whose channel looks theirs up."""
    who = PersonId.parse(person)
    return str(Address("discord", f"@{who.user}")) if who.platform == "discord" else person
