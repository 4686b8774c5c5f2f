"""An admin's decisions on a person: allow, ban and unban."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.auth.access import lists_with
from bot.auth.ids import AccessRefused, person_named
from bot.auth.pairing import PairingRequests
from bot.auth.people import People, admin_chats, direct_chat
from bot.auth.roster import RosterEntry
from bot.texts import bans as texts
from runtime.address import PersonId
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

_IN_SOME_GROUPS = ("allow_chats", "allow_roles")


@dataclass(frozen=True, slots=True)
class Decision:
    """Where a person stands after a decision, and a sentence that says so."""

    person: str
    name: str
    changed: bool
    banned: bool
    admitted_by: Sequence[str]
    message: str


@dataclass(frozen=True, slots=True)
class AccessDecisions:
    """Carries out the decisions for the chat commands, the gateway and the command line.

    Each takes the person as an admin typed them, and who decides. It raises `AccessRefused`.
    """

    people: People
    pairing: PairingRequests
    clock: Clock
    on_ban: Sequence[Callable[[str], None]] = ()  # each stops some of the person's running work

    async def allow(self, words: str, by: str) -> Decision:
        """Pair the person without a code, and lift their ban."""
        person = self._person(words, by)
        if _is_chat(person):
            raise AccessRefused(texts.is_a_group(person))
        paired = await self.pairing.admit(person, direct_chat(person))
        lifted = await self.people.roster.unban(person)
        log.info("%s has allowed %s", by, person)
        return await self._decision(person, paired or lifted, texts.allowed)

    async def ban(self, words: str, by: str) -> Decision:
        person, roster = self._person(words, by), self.people.roster
        if person in self.people.configured_admins:
            raise AccessRefused(texts.is_configured_admin(person))
        if person in roster.claimed and admin_chats(self.people.settings) == [direct_chat(person)]:
            raise AccessRefused(texts.is_last_admin(person))
        if is_new := person not in roster.bans:
            await roster.ban(RosterEntry(person, await self._name(person), by, self.clock.now()))
            log.info("%s has banned %s", by, person)
        for stop in self.on_ban:
            stop(person)
        await self.pairing.withdraw(person)
        word = texts.banned_chat if _is_chat(person) else texts.banned
        return await self._decision(person, is_new, word)

    async def unban(self, words: str, by: str) -> Decision:
        """The person gets back what they had before the ban, and no more."""
        person = self._person(words, by)
        if not await self.people.roster.unban(person):
            return await self._decision(person, False, texts.was_not_banned)
        log.info("%s has unbanned %s", by, person)
        admitted = set(await self.admitted_by(person)).difference(
            _IN_SOME_GROUPS, ["group_allow_from"]
        )
        return await self._decision(person, True, texts.allowed if admitted else texts.unbanned)

    async def admitted_by(self, person: str) -> list[str]:
        """What lets the person in. `allow_chats` and `allow_roles` may, in some groups."""
        settings, who = self.people.settings, PersonId.parse(person)
        keys = settings.channels.configured().get(who.platform)
        if not keys or self.people.roster.is_banned(person):
            return []
        grounds = {
            "admins": person in settings.admins,
            **dict.fromkeys(lists_with(person, settings), True),
            "pairing": await self.pairing.is_approved(person),
            **{key: bool(getattr(keys, key, ())) for key in _IN_SOME_GROUPS},
        }
        return [ground for ground, holds in grounds.items() if holds]

    def _person(self, words: str, by: str) -> str:
        platforms = self.people.settings.channels.configured()
        here = PersonId.parse(by).platform
        return person_named(words, platforms, here if here in platforms else "")

    async def _name(self, person: str) -> str:
        roster = self.people.roster
        if entry := roster.bans.get(person) or roster.claimed.get(person):
            return entry.name
        return next((each.name for each in await self.pairing.all() if each.person == person), "")

    async def _decision(self, person: str, changed: bool, word: Callable[[str], str]) -> Decision:
        name, grounds = await self._name(person), await self.admitted_by(person)
        banned = self.people.roster.is_banned(person)
        return Decision(person, name, changed, banned, grounds, word(person))


def _is_chat(person: str) -> bool:
    """On Telegram a group or a channel can be a message's sender."""
    return person.startswith("telegram:-")
