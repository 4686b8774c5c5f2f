"""The admins and the bans that were made while the bot ran, and so are not in its configuration."""

import json
from dataclasses import asdict, dataclass

from bot.config.live import Config
from runtime.store.base import Store

_ADMIN, _BANNED = "access:admin:", "access:banned:"  # a mark for each person


@dataclass(frozen=True, slots=True)
class RosterEntry:
    """A person, and who put them on the list at what time."""

    person: str
    name: str
    by: str
    at: float


class Roster:
    """Keeps both lists in memory, since every message is checked. `People` owns it.

    A claimed admin joins `Settings.admins`, so no other part tells them from a configured one.
    """

    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self.claimed: dict[str, RosterEntry] = {}
        self.bans: dict[str, RosterEntry] = {}

    async def load(self) -> None:
        self.claimed = await claimed_admins(self._store)
        self.bans = await _entries(self._store, _BANNED)
        self._config.appoint(self.claimed)

    def is_banned(self, person: str) -> bool:
        """`admins` wins over a ban, so whoever has the configuration can always get back in."""
        return person in self.bans and person not in self._config.settings.admins

    async def appoint(self, admin: RosterEntry) -> None:
        await self._store.set_marks({_ADMIN + admin.person: json.dumps(asdict(admin))})
        self.claimed[admin.person] = admin
        self._config.appoint(self.claimed)

    async def ban(self, ban: RosterEntry) -> None:
        """A claimed admin loses that right for good."""
        person = ban.person
        await self._store.set_marks(
            {_BANNED + person: json.dumps(asdict(ban)), _ADMIN + person: ""}
        )
        self.bans[person] = ban
        self.claimed.pop(person, None)
        self._config.appoint(self.claimed)

    async def unban(self, person: str) -> bool:
        """False if there was no ban."""
        if person in self.bans:
            await self._store.set_marks({_BANNED + person: ""})
        return self.bans.pop(person, None) is not None


async def claimed_admins(store: Store) -> dict[str, RosterEntry]:
    return await _entries(store, _ADMIN)


async def _entries(store: Store, prefix: str) -> dict[str, RosterEntry]:
    stored = filter(None, (await store.marks(prefix)).values())
    return {entry.person: entry for entry in (RosterEntry(**json.loads(each)) for each in stored)}
