"""What is known of a person: their rights, and their time zone."""

from zoneinfo import ZoneInfo

from bot.access import is_admin
from bot.config.settings import Settings
from bot.metering import admin_chats
from channels.settings import EVERYONE, DiscordSettings
from channels.telegram.moves import Moves
from runtime.store.base import Store
from runtime.tools.base import Caller

_ZONE = "zone:"


class People:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self._store = store
        self._zones: dict[str, ZoneInfo] = {}

    async def load(self) -> None:
        marks = await self._store.marks(_ZONE)
        self._zones = {mark.removeprefix(_ZONE): ZoneInfo(name) for mark, name in marks.items()}

    def zone_of(self, person: str, session_id: str) -> ZoneInfo:
        return self._zones.get(person) or self.settings.zone_of(session_id)

    async def set_zone(self, person: str, zone: ZoneInfo) -> None:
        await self._store.set_marks({_ZONE + person: zone.key})
        self._zones[person] = zone

    def caller(self, session_id: str, person: str, in_group: bool) -> Caller:
        admin, zone = is_admin(person, self.settings), self.zone_of(person, session_id)
        return Caller(session_id, person, admin, zone, in_group)

    @property
    def admin_chats(self) -> list[str]:
        return admin_chats(self.settings)

    async def still_allowed(self, caller: Caller) -> bool:
        """Whether someone who was let in once would be now, with no message to judge by.

        Only a message shows a Discord member's roles and server, so any such grant counts.
        """
        platform, _, user = caller.person.partition(":")
        if is_admin(caller.person, self.settings):
            return True
        if not (channel := self.settings.channels.configured().get(platform)):
            return False
        if isinstance(channel, DiscordSettings):
            by_place = bool(channel.allow_chats or channel.allow_roles)
        else:
            moves, chat = Moves(self._store), int(caller.session_id.split(":")[1])
            await moves.load()
            ids = EVERYONE, str(chat), str(moves.present_id(chat))
            by_place = not channel.allow_chats.isdisjoint(ids)
        return (
            not channel.allow_from.isdisjoint((EVERYONE, user))
            or (caller.in_group and by_place)
            or await self._store.pairings.is_approved(caller.person)
        )
