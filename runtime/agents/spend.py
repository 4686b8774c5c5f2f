"""Counting what every model call costs, and refusing calls past a daily cap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from enum import StrEnum

from runtime.agents.health import ProviderHealth
from runtime.messages import Outbound
from runtime.providers.base import Usage
from runtime.store.base import Store, retry_until_stored
from runtime.store.ledger import EVERYONE, Charge, Payer, Spent
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock
from runtime.system.section import Amount, Count, Section

WARN_AT = 0.8


class Caps(Section):
    """The daily caps of `[limits]`; 0 is no cap. Money is in the currency of `prices`."""

    daily_tokens_per_user: Count = 0
    daily_tokens_per_chat: Count = 0
    daily_tokens: Count = 0
    daily_cost_per_user: Amount = 0
    daily_cost_per_chat: Amount = 0
    daily_cost: Amount = 0


class CapScope(StrEnum):
    """Whose spend a cap limits. The value is the suffix of the cap's key in `Caps`."""

    PERSON = "_per_user"
    CHAT = "_per_chat"
    ALL = ""


@dataclass(frozen=True, slots=True)
class Gauge:
    """Today's spend of one account, against one cap."""

    scope: CapScope
    account: str
    unit: str  # "tokens" or "cost"
    spent: float
    cap: float
    resets_at: datetime
    unpriced_calls: int = 0  # the account's calls that a cost leaves out

    @property
    def key(self) -> str:
        """The setting that holds the cap."""
        return f"daily_{self.unit}{self.scope}"


class CapReached(Exception):
    def __init__(self, gauge: Gauge) -> None:
        super().__init__(f"{gauge.account} has reached limits.{gauge.key}")
        self.gauge = gauge


@dataclass(frozen=True, slots=True)
class Meter:
    """Records each call's usage and enforces the caps. `Model` calls it around every call.

    Totals are read from the store, because `ask` and `chat` spend from other processes.
    """

    caps: Caps
    store: Store
    clock: Clock
    zone: tzinfo  # a day ends at midnight in this zone
    warning: Callable[[Gauge], Sequence[Outbound]] | None  # None: this process cannot post
    health: ProviderHealth | None = None  # where the calls' outcomes are noted

    @property
    def today(self) -> date:
        return datetime.fromtimestamp(self.clock.now(), self.zone).date()

    async def gauges(self, payer: Payer) -> list[Gauge]:
        """For each account of the payer, its tokens and its cost, capped or not."""
        accounts = {
            CapScope.PERSON: payer.person,
            CapScope.CHAT: payer.session_id,
            CapScope.ALL: EVERYONE,
        }
        today = self.today
        spent = await retry_until_stored(lambda: self.store.ledger.spent(today, payer), self.clock)
        return [
            gauge
            for (scope, account), totals in zip(accounts.items(), spent, strict=True)
            for gauge in self._gauges_of(scope, account, totals, today)
        ]

    async def reached(self) -> list[Gauge]:
        """Every cap that blocks someone now, the widest first. Raises `StoreError`."""
        if not self._has_caps:
            return []
        today = self.today
        people, chats, everyone = await self.store.ledger.accounts(today)
        scopes = {CapScope.ALL: everyone, CapScope.CHAT: chats, CapScope.PERSON: people}
        return [
            gauge
            for scope, accounts in scopes.items()
            for account, totals in accounts.items()
            for gauge in self._gauges_of(scope, account, totals, today)
            if 0 < gauge.cap <= gauge.spent
        ]

    def _gauges_of(self, scope: CapScope, account: str, totals: Spent, day: date) -> list[Gauge]:
        midnight = datetime.combine(day + timedelta(days=1), time(), self.zone)
        return [
            Gauge(
                scope,
                account,
                unit,
                amount,
                getattr(self.caps, f"daily_{unit}{scope}"),
                midnight,
                totals.unpriced_calls,
            )
            for unit, amount in (("tokens", totals.tokens), ("cost", totals.cost))
            if account
        ]

    @property
    def _has_caps(self) -> bool:
        return any(getattr(self.caps, name) for name in Caps.model_fields)

    async def check(self, payer: Payer) -> None:
        """Raises `CapReached`."""
        for gauge in await self.review(payer):
            if gauge.spent >= gauge.cap:
                raise CapReached(gauge)

    async def review(self, payer: Payer) -> list[Gauge]:
        """The gauges that are near their cap. The admins hear of each once a day."""
        if not self._has_caps:
            return []
        near = [g for g in await self.gauges(payer) if g.cap and g.spent >= WARN_AT * g.cap]
        if self.warning:
            for gauge in near:
                mark, posts = f"warned:{gauge.key}:{gauge.account}", self.warning(gauge)
                await Outbox(self.store, self.clock).post_once(mark, str(self.today), posts)
        return near

    def charge(self, payer: Payer, provider: str, usage: Usage, cost: float | None) -> None:
        self.store.ledger.add(Charge(self.today, payer, provider, usage, cost))
