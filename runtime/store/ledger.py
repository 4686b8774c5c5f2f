"""The record of what was spent, by day."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Protocol

from runtime.providers.base import Usage

EVERYONE = "everyone"
SMALLEST_COST = 0.0001  # a smaller one is shown as this, since 0.0000 would read as free


class Purpose(StrEnum):
    TURN = "turn"
    COMPACTION = "compaction"
    JOB = "job"


@dataclass(frozen=True, slots=True)
class Payer:
    """The chat and the person that a model call is charged to, and what the call was for."""

    session_id: str
    purpose: Purpose
    person: str = ""  # nobody, for a job or an automatic compaction


@dataclass(frozen=True, slots=True)
class Charge:
    """The usage and the cost of one model call."""

    day: date
    payer: Payer
    provider: str
    usage: Usage
    cost: float | None  # None: the price is unknown


@dataclass(frozen=True, slots=True)
class Spent:
    tokens: int = 0
    cost: float = 0.0  # of the calls whose price is known
    unpriced_calls: int = 0


@dataclass(frozen=True, slots=True)
class UsageLine:
    """A sum of calls. The misses are those that read nothing from the prompt cache."""

    name: str
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: float  # of the calls whose price is known
    cache_misses: int
    cache_miss_tokens: int
    unpriced_calls: int = 0


class Ledger(Protocol):
    """The daily sums of usage and cost, as `Store.ledger`. Spend caps and reports read them."""

    def add(self, charge: Charge) -> None:
        """Queue the charge without waiting, so that it shares the commit that follows a call."""

    async def spent(self, day: date, payer: Payer) -> tuple[Spent, Spent, Spent]:
        """The day's spending by the payer's person, by the payer's chat, and by everyone."""

    async def accounts(self, day: date) -> tuple[dict[str, Spent], ...]:
        """Like `spent`, for every person and every chat that has spent something that day."""

    async def report(self, first: date, last: date) -> dict[str, list[UsageLine]]:
        """The days' sums, split in several ways, largest first."""

    async def daily(self, day: date, most: int) -> dict[str, list[UsageLine]]:
        """One day's sums by provider and by purpose, and its costliest few chats."""
