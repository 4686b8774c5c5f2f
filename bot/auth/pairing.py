"""Letting a stranger in by a code that an admin approves."""

import secrets
import sys
from contextlib import nullcontext

from bot.texts import access
from channels.base import InLanguageOf
from runtime.address import PersonId
from runtime.messages import Inbound, Outbound
from runtime.store.base import Store
from runtime.store.outbox import Outbox
from runtime.store.pairings import Pairing
from runtime.system.clock import Clock

LIFETIME = 3600.0
MOST_PENDING = 5
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # no look-alikes, such as 0 and O


def new_code(length: int = 6) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


class PairingRequests:
    """Opens, approves and revokes pairings, for the receiver, commands, gateway and command line.

    It keeps nothing in memory, so the command line and the daemon always agree.
    """

    def __init__(
        self, store: Store, clock: Clock, in_language_of: InLanguageOf = nullcontext
    ) -> None:
        self._in_language_of = in_language_of
        self._store = store
        self._clock = clock

    async def all(self) -> list[Pairing]:
        return await self._store.pairings.all(self._clock.now() - LIFETIME)

    async def is_approved(self, person: str) -> bool:
        return await self._store.pairings.is_approved(person)

    async def open(self, message: Inbound) -> Pairing | None:
        """The sender's request, unless too many others are pending."""
        now = self._clock.now()
        name = " ".join(message.speaker.split())[:64]
        request = Pairing(message.sender, name, message.session_id, new_code(), now)
        return await self._store.pairings.ask(request, now - LIFETIME, MOST_PENDING)

    async def approve(self, code: str) -> Pairing | None:
        """Approve the request and tell its person. None if no such request is pending."""
        now = self._clock.now()
        if paired := await self._store.pairings.approve(code.strip().upper(), now - LIFETIME, now):
            with self._in_language_of(paired.session_id):
                welcome = Outbound(paired.session_id, str(access.WELCOME))
            await Outbox(self._store, self._clock).post(welcome)
        return paired

    async def admit(self, person: str, chat: str) -> bool:
        """Pair someone whether or not they have asked. False if they were paired already."""
        now = self._clock.now()
        made = Pairing(person, "", chat, new_code(), now, approved_at=now)
        stored = await self._store.pairings.ask(made, now - LIFETIME, sys.maxsize)
        if stored and not stored.approved_at:  # only someone who has written can be told
            return bool(await self.approve(stored.code))
        return stored == made

    async def withdraw(self, person: str) -> None:
        """Drop the person's request, if one waits."""
        if not await self.is_approved(person):
            await self._store.pairings.remove(person)

    async def waiting(self, code: str) -> Pairing | None:
        code = code.strip().upper()
        return next((p for p in await self.all() if not p.approved_at and p.code == code), None)

    async def approved_under(self, code: str) -> Pairing | None:
        """The pairing that this code was for, if it was approved."""
        code = code.strip().upper()
        return next((p for p in await self.all() if p.approved_at and p.code == code), None)

    async def revoke(self, person_or_code: str) -> Pairing | None:
        """Remove a person's pairing or request. A code names only a request that still waits.

        A bare id will do, as for /allow, unless two platforms have it.
        """
        who = PersonId.parse(person_or_code.strip())
        name = str(PersonId(who.platform.lower(), who.user)) if who.platform else who.user.upper()
        if gone := await self._store.pairings.remove(name):
            return gone
        people = [p.person for p in await self.all() if PersonId.parse(p.person).user == name]
        return await self._store.pairings.remove(people[0]) if len(people) == 1 else None
