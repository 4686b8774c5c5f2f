"""The pairings of one batch of messages, in a few trips to the store however many strangers."""

import asyncio
from collections.abc import Set

from bot.auth.pairing import PairingRequests
from runtime.messages import Inbound
from runtime.store.pairings import Pairing


class BatchPairings:
    """Stands in for `PairingRequests` while the receiver screens one batch."""

    def __init__(self, requests: PairingRequests) -> None:
        self._requests = requests
        self._approved: dict[str, bool] = {}
        self._with_place: set[str] | None = None  # known once no place is left for a request

    async def look_up(self, people: Set[str]) -> None:
        """All at once, which the store makes one transaction."""
        new = list(people - self._approved.keys())
        answers = await asyncio.gather(*map(self._requests.is_approved, new))
        self._approved.update(zip(new, answers, strict=True))

    async def is_approved(self, person: str) -> bool:
        await self.look_up({person})
        return self._approved[person]

    async def open(self, message: Inbound) -> Pairing | None:
        if self._with_place is not None and message.sender not in self._with_place:
            return None
        if not (request := await self._requests.open(message)):
            self._with_place = {pairing.person for pairing in await self._requests.all()}
        return request
